// SPDX-License-Identifier: GPL-2.0
/* Describes a configuration as JSON, and compares two by their descriptions. */
#include <stdlib.h>
#include <string.h>

#include "meaning.h"

struct json_object *config_describe_lines(const struct config_lines *lines)
{
	struct json_object *array = json_new_array();

	for (size_t i = 0; i < lines->count; i++)
		json_append(array, json_new_text(lines->lines[i]));
	return array;
}

struct json_object *config_describe_settings(const struct settings *settings)
{
	struct json_object *object = json_new_object();

	for (int id = 1; id < SMBRDMA_NR_SETTINGS; id++)
		if (settings->present[id])
			json_set_number_if(object, setting_specs[id].name, settings->value[id],
					   setting_specs[id].unit != SMBRDMA_UNIT_GROUP ||
						   settings->value[id] != SMBRDMA_NO_GROUP);
	return object;
}

static void set_address_text(struct json_object *object, const char *key,
			     const struct smbrdma_address *address)
{
	json_set_text(object, key, address->family ? address_text(address) : NULL);
}

static struct json_object *describe_listener(const struct listener_config *listener)
{
	struct json_object *object = config_describe_settings(&listener->settings), *list;

	json_set_text(object, "name", listener->name);
	list = json_set(object, "allow", listener->allow_count ? json_new_array() : NULL);
	for (size_t i = 0; i < listener->allow_count; i++)
		json_append(list, json_new_text(network_text(&listener->allow[i])));
	list = json_set(object, "address", listener->address_count ? json_new_array() : NULL);
	for (size_t i = 0; i < listener->address_count; i++)
		json_append(list, json_new_text(address_text(&listener->addresses[i])));
	json_set_text(object, "interface", listener->interface);
	json_set_text(object, "device", listener->device);
	json_set_number_if(object, "port", listener->port, listener->port);
	set_address_text(object, "forward", &listener->forward);
	json_set_flag(object, "preserve-address", listener->preserve_address);
	json_set_text(object, "hand-off", hand_off_names[listener->hand_off]);
	return object;
}

static struct json_object *describe_connector(const struct connector_config *connector)
{
	struct json_object *object = json_new_object();

	json_set_text(object, "name", connector->name);
	set_address_text(object, "accept", &connector->accept);
	json_set_text(object, "server", connector_server_text(connector));
	json_set_text(object, "fallback", connector->fallback ? "tcp" : "no");
	return object;
}

void config_describe(struct json_object *object, const struct config *config)
{
	struct json_object *array;

	json_set(object, "defaults", config_describe_settings(&config->defaults));
	array = json_set(object, "listeners", json_new_array());
	for (size_t i = 0; i < config->listener_count; i++)
		json_append(array, describe_listener(&config->listeners[i]));
	array = json_set(object, "connectors", json_new_array());
	for (size_t i = 0; i < config->connector_count; i++)
		json_append(array, describe_connector(&config->connectors[i]));
	set_address_text(json_set(object, "metrics", json_new_object()), "listen",
			 &config->metrics);
}

static char *join(struct json_object *list)
{
	struct json_object *item;
	char *text = NULL, *longer;

	json_for_each(item, list) {
		longer = text_format("%s%s%s", text ?: "", text ? ", " : "",
				     json_object_get_string(item));
		free(text);
		text = longer;
	}
	return text;
}

/* The value of @key as a file would give it, for the caller to free; NULL if it has none. */
static char *value_text(struct json_object *section, const char *key)
{
	struct json_object *value;
	struct error ignored;
	int id = setting_find(key, &ignored);

	if (!json_object_object_get_ex(section, key, &value))
		return NULL;
	if (id == SMBRDMA_SETTING_ALLOWED_GROUP && !value)
		return text_format("none");
	if (!value)
		return strcmp(key, "allow") ? NULL : text_format("any");
	if (id > 0)
		return text_format("%s", setting_text(id, json_object_get_uint64(value)));
	if (json_object_is_type(value, json_type_array))
		return join(value);
	if (json_object_is_type(value, json_type_boolean))
		return text_format("%s", json_object_get_boolean(value) ? "yes" : "no");
	return text_format("%s", json_object_get_string(value));
}

static void add_change(struct json_object *changes, const char *title, const char *what,
		       const char *key, const char *old, const char *new)
{
	struct json_object *change = json_append(changes, json_new_object());

	json_set_text(change, "section", title);
	json_set_text(change, "change", what);
	json_set_text(change, "key", key);
	json_set_text(change, "old", old);
	json_set_text(change, "new", new);
}

static void compare_key(struct json_object *changes, const char *title, const char *key,
			struct json_object *old, struct json_object *new)
{
	char *before = value_text(old, key), *after = value_text(new, key);

	if (strcmp(before ?: "", after ?: ""))
		add_change(changes, title, "changed", key, before, after);
	free(before);
	free(after);
}

static void compare_keys(struct json_object *changes, const char *title, struct json_object *old,
			 struct json_object *new)
{
	struct json_object_iter entry;

	json_object_object_foreachC(new, entry) compare_key(changes, title, entry.key, old, new);
	json_object_object_foreachC(old,
				    entry) if (!json_object_object_get_ex(new, entry.key, NULL))
		compare_key(changes, title, entry.key, old, new);
}

static struct json_object *find_namesake(struct json_object *sections, struct json_object *wanted)
{
	struct json_object *section;

	json_for_each(section, sections)
		if (!strcmp(json_get_text(section, "name"), json_get_text(wanted, "name")))
			return section;
	return NULL;
}

static void compare_sections(struct json_object *changes, const char *kind, struct json_object *old,
			     struct json_object *new)
{
	struct json_object *section;
	char *title;

	json_for_each(section, old) {
		struct json_object *kept = find_namesake(new, section);

		title = text_format("%s %s", kind, json_get_text(section, "name"));
		if (kept)
			compare_keys(changes, title, section, kept);
		else
			add_change(changes, title, "removed", NULL, NULL, NULL);
		free(title);
	}
	json_for_each(section, new) {
		title = text_format("%s %s", kind, json_get_text(section, "name"));
		if (!find_namesake(old, section))
			add_change(changes, title, "added", NULL, NULL, NULL);
		free(title);
	}
}

struct json_object *config_compare(const struct config *old, const struct config *new)
{
	struct json_object *before = json_new_object(), *after = json_new_object();
	struct json_object *changes = json_new_array();

	config_describe(before, old);
	config_describe(after, new);
	compare_keys(changes, "defaults", json_get(before, "defaults"),
		     json_get(after, "defaults"));
	compare_sections(changes, "listener", json_get(before, "listeners"),
			 json_get(after, "listeners"));
	compare_sections(changes, "connector", json_get(before, "connectors"),
			 json_get(after, "connectors"));
	compare_keys(changes, "metrics", json_get(before, "metrics"), json_get(after, "metrics"));
	json_object_put(before);
	json_object_put(after);
	return changes;
}
