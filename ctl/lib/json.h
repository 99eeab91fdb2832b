/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Helpers for the json-c objects that every program prints. Text is escaped when it is added,
 * and a value that does not apply is null. Running out of memory here ends the program.
 */
#ifndef CTL_LIB_JSON_H
#define CTL_LIB_JSON_H

#include <json.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

#include "address.h"
#include "util.h"

struct json_object *json_new_object(void);
struct json_object *json_new_array(void);
struct json_object *json_new_text(const char *raw); /* null for NULL or "" */

/* These take over @value, and return it. @key must outlive the object. */
struct json_object *json_set(struct json_object *object, const char *key,
			     struct json_object *value);
struct json_object *json_append(struct json_object *array, struct json_object *value);

void json_set_text(struct json_object *object, const char *key, const char *raw);
void json_set_vformat(struct json_object *object, const char *key, const char *format, va_list args)
	__attribute__((format(printf, 3, 0)));
void json_set_number(struct json_object *object, const char *key, uint64_t number);
void json_set_number_if(struct json_object *object, const char *key, uint64_t number, bool applies);
void json_set_flag(struct json_object *object, const char *key, bool flag);
void json_set_interface(struct json_object *object, const char *key, unsigned int ifindex);
/* As UTC in ISO 8601, with milliseconds. */
void json_set_time(struct json_object *object, const char *key, uint64_t unix_msec);
/* As { "address": ..., "port": ... }. */
void json_set_address(struct json_object *object, const char *key,
		      const struct smbrdma_address *address);

/* @path is keys joined by '/'. What is missing reads as NULL, "", 0 or no elements. */
struct json_object *json_get(struct json_object *object, const char *path);
const char *json_get_text(struct json_object *object, const char *path);
uint64_t json_get_number(struct json_object *object, const char *path);
size_t json_length(struct json_object *array);

#define json_for_each(element, array)                                               \
	for (size_t index_##element = 0;                                            \
	     index_##element < json_length(array) &&                                \
	     ((element) = json_object_array_get_idx(array, index_##element), true); \
	     index_##element++)

#endif
