// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "json.h"
#include "escape.h"

void *checked(void *allocated)
{
	if (!allocated)
		errx(EXIT_FAILURE, "out of memory");
	return allocated;
}

struct json_object *data_object(void)
{
	return checked(json_object_new_object());
}

struct json_object *data_array(void)
{
	return checked(json_object_new_array());
}

struct json_object *data_text(const char *raw)
{
	struct json_object *text;
	size_t size;
	char *safe;

	if (!raw || !*raw)
		return NULL;
	size = strlen(raw) * strlen("\\xNN") + 1;
	safe = checked(malloc(size));
	text = checked(json_object_new_string(escape(raw, safe, size)));
	free(safe);
	return text;
}

struct json_object *data_put(struct json_object *object, const char *key, struct json_object *value)
{
	if (json_object_object_add_ex(object, key, value, JSON_C_OBJECT_KEY_IS_CONSTANT))
		checked(NULL);
	return value;
}

struct json_object *data_append(struct json_object *array, struct json_object *value)
{
	if (json_object_array_add(array, value))
		checked(NULL);
	return value;
}

void data_put_text(struct json_object *object, const char *key, const char *raw)
{
	data_put(object, key, data_text(raw));
}

void data_put_number(struct json_object *object, const char *key, uint64_t number)
{
	data_put(object, key, checked(json_object_new_uint64(number)));
}

void data_put_number_if(struct json_object *object, const char *key, uint64_t number, bool applies)
{
	if (applies)
		data_put_number(object, key, number);
	else
		data_put(object, key, NULL);
}

void data_put_flag(struct json_object *object, const char *key, bool flag)
{
	data_put(object, key, checked(json_object_new_boolean(flag)));
}

void data_put_interface(struct json_object *object, const char *key, unsigned int ifindex)
{
	char name[IFNAMSIZ] = "";

	if (ifindex && !if_indextoname(ifindex, name))
		snprintf(name, sizeof(name), "if%u", ifindex);
	data_put_text(object, key, name);
}

void data_put_address(struct json_object *object, const char *key,
		      const struct smbrdma_address *address)
{
	struct json_object *pair = data_put(object, key, address->family ? data_object() : NULL);

	if (!pair)
		return;
	data_put_text(pair, "address", address_host_text(address));
	data_put_number_if(pair, "port", address->port, address->port);
}

struct json_object *data_get(struct json_object *object, const char *path)
{
	while (object && *path) {
		int length = strcspn(path, "/");
		char key[64];

		snprintf(key, sizeof(key), "%.*s", length, path);
		object = json_object_object_get(object, key);
		path += length + !!path[length];
	}
	return object;
}

const char *data_get_text(struct json_object *object, const char *path)
{
	return json_object_get_string(data_get(object, path)) ?: "";
}

uint64_t data_get_number(struct json_object *object, const char *path)
{
	return json_object_get_uint64(data_get(object, path));
}

size_t data_length(struct json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}
