// SPDX-License-Identifier: GPL-2.0
/* Builds and reads json-c objects, escaping text on the way in. */
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "escape.h"
#include "json.h"

struct json_object *json_new_object(void)
{
	return checked(json_object_new_object());
}

struct json_object *json_new_array(void)
{
	return checked(json_object_new_array());
}

struct json_object *json_new_text(const char *raw)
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

struct json_object *json_set(struct json_object *object, const char *key, struct json_object *value)
{
	if (json_object_object_add_ex(object, key, value, JSON_C_OBJECT_KEY_IS_CONSTANT))
		checked(NULL);
	return value;
}

struct json_object *json_append(struct json_object *array, struct json_object *value)
{
	if (json_object_array_add(array, value))
		checked(NULL);
	return value;
}

void json_set_text(struct json_object *object, const char *key, const char *raw)
{
	json_set(object, key, json_new_text(raw));
}

void json_set_vformat(struct json_object *object, const char *key, const char *format, va_list args)
{
	char *text = text_vformat(format, args);

	json_set_text(object, key, text);
	free(text);
}

void json_set_number(struct json_object *object, const char *key, uint64_t number)
{
	json_set(object, key, checked(json_object_new_uint64(number)));
}

void json_set_number_if(struct json_object *object, const char *key, uint64_t number, bool applies)
{
	if (applies)
		json_set_number(object, key, number);
	else
		json_set(object, key, NULL);
}

void json_set_flag(struct json_object *object, const char *key, bool flag)
{
	json_set(object, key, checked(json_object_new_boolean(flag)));
}

void json_set_interface(struct json_object *object, const char *key, unsigned int ifindex)
{
	char name[IFNAMSIZ] = "";

	if (ifindex && !if_indextoname(ifindex, name))
		snprintf(name, sizeof(name), "if%u", ifindex);
	json_set_text(object, key, name);
}

void json_set_time(struct json_object *object, const char *key, uint64_t unix_msec)
{
	time_t seconds = unix_msec / 1000;
	char text[48];
	size_t length = strftime(text, sizeof(text), "%FT%T", gmtime_r(&seconds, &(struct tm){}));

	snprintf(text + length, sizeof(text) - length, ".%03uZ", (unsigned int)(unix_msec % 1000));
	json_set_text(object, key, text);
}

void json_set_address(struct json_object *object, const char *key,
		      const struct smbrdma_address *address)
{
	struct json_object *pair = json_set(object, key,
					    address->family ? json_new_object() : NULL);

	if (!pair)
		return;
	json_set_text(pair, "address", address_host_text(address));
	json_set_number_if(pair, "port", address->port, address->port);
}

struct json_object *json_get(struct json_object *object, const char *path)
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

const char *json_get_text(struct json_object *object, const char *path)
{
	return json_object_get_string(json_get(object, path)) ?: "";
}

uint64_t json_get_number(struct json_object *object, const char *path)
{
	return json_object_get_uint64(json_get(object, path));
}

size_t json_length(struct json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}
