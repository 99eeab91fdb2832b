/* SPDX-License-Identifier: GPL-2.0 */
/* What a configuration means, as JSON, and how two of them differ. */
#ifndef CTL_CONFIG_MEANING_H
#define CTL_CONFIG_MEANING_H

#include "config.h"
#include "lib/json.h"

/*
 * Adds "defaults", "listeners", "connectors" and "metrics" to @object. They have the file's keys;
 * null stands for "any", or for a default that depends on the host.
 */
void config_describe(struct json_object *object, const struct config *config);
struct json_object *config_describe_settings(const struct settings *settings);
struct json_object *config_describe_lines(const struct config_lines *lines);

/*
 * Returns an array of objects: "section" is a title such as "listener files", and "change" is
 * "added", "removed" or "changed". The last has a "key", and as text or null its "old" and "new".
 */
struct json_object *config_compare(const struct config *old, const struct config *new);

#endif
