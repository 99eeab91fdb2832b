// SPDX-License-Identifier: GPL-2.0
/* Parses the configuration file's sections and keys, and checks the rules between them. */
#include <ctype.h>
#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "lib/spelling.h"
#include "lib/util.h"
#include "syntax.h"
#include "values.h"

#define MAX_FILE_SIZE (1 << 20)
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-_."

struct parser;

struct key {
	const char *name;
	value_parser *parse;
	size_t offset;
	const char *if_missing; /* the hint to print if a required key is absent; else NULL */
	bool is_list;
};

struct section_type {
	const char *name;
	const struct key *keys; /* NULL for [defaults], whose keys are the module's settings */
	size_t key_count;
	/* Set only for the types of section that take a name, and so may be repeated. */
	int (*add)(struct parser *parser, const char *name);
	int (*check)(struct parser *parser);
};

enum {
	SECTION_DEFAULTS,
	SECTION_LISTENER,
	SECTION_CONNECTOR,
	SECTION_METRICS,
	NR_SECTIONS
};

struct parser {
	struct syntax syntax; /* must be first: the handlers cast it to struct parser */
	struct config *config;
	struct error *error;
	const struct section_type *section;
	void *target; /* the structure that the section's keys fill in */
	unsigned int section_lines[NR_SECTIONS]; /* where each type of section last began */
	unsigned int key_lines[SMBRDMA_NR_SETTINGS]; /* where this section set each key, or 0 */
};

static const struct key listener_keys[] = {
	{ "address", value_address_list, .is_list = true },
	{ "interface", value_interface, .offset = offsetof(struct listener_config, interface) },
	{ "device", value_device, .offset = offsetof(struct listener_config, device) },
	{ "port", value_port, .offset = offsetof(struct listener_config, port) },
	{ "allow", value_network_list, .is_list = true,
	  .if_missing =
		  "RDMA bypasses the firewall, so list the clients' networks or say 'allow = any'" },
	{ "forward", value_smb_server, .offset = offsetof(struct listener_config, forward) },
	{ "preserve-address", value_boolean,
	  .offset = offsetof(struct listener_config, preserve_address) },
	{ "hand-off", value_hand_off, .offset = offsetof(struct listener_config, hand_off) },
};

static const struct key connector_keys[] = {
	{ "accept", value_smb_listen, .offset = offsetof(struct connector_config, accept),
	  .if_missing = "give the TCP address for local clients, such as 127.0.0.1:4455" },
	{ "server", value_rdma_server, .offset = offsetof(struct connector_config, server),
	  .if_missing = "give the SMB Direct server's address" },
};

static const struct key metrics_keys[] = {
	{ "listen", value_http_listen, .offset = offsetof(struct config, metrics) },
};

static int name_taken(struct parser *parser, const char *name, unsigned int line)
{
	return error_set(parser->error, EINVAL,
			 "the name '%s' is already used on line %u; rename one", name, line);
}

static int add_listener(struct parser *parser, const char *name)
{
	struct config *config = parser->config;
	struct listener_config *listener;

	for (size_t i = 0; i < config->listener_count; i++)
		if (!strcmp(config->listeners[i].name, name))
			return name_taken(parser, name, config->listeners[i].line);
	listener = reallocarray(config->listeners, config->listener_count + 1, sizeof(*listener));
	if (!listener)
		return error_set(parser->error, ENOMEM, "out of memory");
	config->listeners = listener;
	listener += config->listener_count++;
	memset(listener, 0, sizeof(*listener));
	snprintf(listener->name, sizeof(listener->name), "%s", name);
	listener->line = parser->syntax.line;
	listener->preserve_address = true;
	parser->target = listener;
	return 0;
}

static int add_connector(struct parser *parser, const char *name)
{
	struct config *config = parser->config;
	struct connector_config *connector;

	for (size_t i = 0; i < config->connector_count; i++)
		if (!strcmp(config->connectors[i].name, name))
			return name_taken(parser, name, config->connectors[i].line);
	connector = reallocarray(config->connectors, config->connector_count + 1,
				 sizeof(*connector));
	if (!connector)
		return error_set(parser->error, ENOMEM, "out of memory");
	config->connectors = connector;
	connector += config->connector_count++;
	memset(connector, 0, sizeof(*connector));
	snprintf(connector->name, sizeof(connector->name), "%s", name);
	connector->line = parser->syntax.line;
	parser->target = connector;
	return 0;
}

static bool share_address(const struct listener_config *a, const struct listener_config *b)
{
	for (size_t i = 0; i < a->address_count; i++)
		for (size_t j = 0; j < b->address_count; j++)
			if (address_equal(&a->addresses[i], &b->addresses[j]))
				return true;
	return !a->address_count && !b->address_count;
}

/* Overlaps that depend on the machine's interfaces are left to the daemon. */
static int check_listener(struct parser *parser)
{
	const struct listener_config *last = parser->target, *other;

	for (other = parser->config->listeners; other < last; other++)
		if (other->port == last->port && !strcmp(other->interface, last->interface) &&
		    !strcmp(other->device, last->device) && share_address(other, last))
			return error_set(
				parser->error, EINVAL,
				"[listener %s] on line %u has the same address and port; merge them, or change 'address', 'interface', 'device' or 'port'",
				other->name, other->line);
	return 0;
}

static int check_connector(struct parser *parser)
{
	const struct connector_config *last = parser->target, *other;

	for (other = parser->config->connectors; other < last; other++)
		if (address_equal(&other->accept, &last->accept))
			return error_set(
				parser->error, EINVAL,
				"[connector %s] on line %u already accepts on %s; choose another port",
				other->name, other->line, address_text(&last->accept));
	return 0;
}

static const struct section_type sections[NR_SECTIONS] = {
	[SECTION_DEFAULTS] = { .name = "defaults" },
	[SECTION_LISTENER] = { "listener", listener_keys, ARRAY_SIZE(listener_keys), add_listener,
			       check_listener },
	[SECTION_CONNECTOR] = { "connector", connector_keys, ARRAY_SIZE(connector_keys),
				add_connector, check_connector },
	[SECTION_METRICS] = { "metrics", metrics_keys, ARRAY_SIZE(metrics_keys), NULL, NULL },
};

static int check_section(struct parser *parser)
{
	const struct section_type *section = parser->section;

	for (size_t i = 0; i < section->key_count; i++)
		if (section->keys[i].if_missing && !parser->key_lines[i])
			return error_set(parser->error, EINVAL, "this %s has no '%s': %s",
					 section->name, section->keys[i].name,
					 section->keys[i].if_missing);
	return section->check ? section->check(parser) : 0;
}

static int end_section(struct parser *parser)
{
	int err = parser->section ? check_section(parser) : 0;

	if (err)
		parser->syntax.line = parser->section_lines[parser->section - sections];
	memset(parser->key_lines, 0, sizeof(parser->key_lines));
	return err;
}

static int begin_named(struct parser *parser, char *name)
{
	const char *kind = parser->section->name;

	for (char *at = name; *at; at++)
		*at = tolower((unsigned char)*at);
	if (!*name)
		return error_set(parser->error, EINVAL, "a %s needs a name, as in [%s files]", kind,
				 kind);
	if (name[strspn(name, NAME_CHARACTERS)] || strlen(name) >= CONFIG_NAME_SIZE)
		return error_set(
			parser->error, EINVAL,
			"'%.64s' is not a name: use up to %d letters, digits, '-', '_' and '.'",
			name, CONFIG_NAME_SIZE - 1);
	return parser->section->add(parser, name);
}

static int on_section(struct syntax *syntax, char *title)
{
	struct parser *parser = (struct parser *)syntax;
	char *name = title + strcspn(title, " \t");
	int kind, err = end_section(parser);
	unsigned int earlier;

	if (err)
		return err;
	if (*name)
		*name++ = '\0';
	name = syntax_unquote(name);
	kind = table_find(title, "section", sections, parser->error);
	if (kind < 0)
		return kind;
	earlier = parser->section_lines[kind];
	parser->section_lines[kind] = syntax->line;
	parser->section = &sections[kind];
	parser->target = parser->config;
	if (sections[kind].add)
		return begin_named(parser, name);
	if (*name)
		return error_set(parser->error, EINVAL, "[%s] takes no name", sections[kind].name);
	if (earlier)
		return error_set(parser->error, EINVAL,
				 "[%s] already began on line %u; merge the two",
				 sections[kind].name, earlier);
	return 0;
}

static int find_key(const struct section_type *section, const char *name, struct error *error)
{
	if (!section->keys)
		return setting_find(name, error);
	return word_find(name, "key", section->keys, section->key_count, sizeof(struct key), error);
}

/* If the key belongs to another section, say so instead of suggesting the nearest spelling. */
static int unknown_key(struct parser *parser, const char *name)
{
	struct error ignored;

	for (const struct section_type *home = sections; home < sections + NR_SECTIONS; home++)
		if (find_key(home, name, &ignored) >= 0)
			return error_set(parser->error, EINVAL, "'%s' belongs under [%s%s]", name,
					 home->name, home->add ? " NAME" : "");
	if (!parser->section)
		return error_set(parser->error, EINVAL, "'%.64s' comes before any [section]", name);
	return -EINVAL;
}

static int set_default(struct parser *parser, int id, const char *value)
{
	struct settings *defaults = &parser->config->defaults;

	defaults->present[id] = true;
	if (setting_parse(id, value, &defaults->value[id], parser->error))
		return -EINVAL;
	return setting_check(id, defaults->value[id], parser->error);
}

static int on_entry(struct syntax *syntax, const char *name, char *value)
{
	struct parser *parser = (struct parser *)syntax;
	int index = parser->section ? find_key(parser->section, name, parser->error) : -EINVAL;
	const struct key *key;

	if (index < 0)
		return unknown_key(parser, name);
	key = parser->section->keys ? &parser->section->keys[index] : NULL;
	name = key ? key->name : setting_specs[index].name;
	if (parser->key_lines[index])
		return error_set(parser->error, EINVAL, "'%s' is already set on line %u; %s", name,
				 parser->key_lines[index],
				 key && key->is_list ? "list all the values there, with commas" :
						       "remove one of the two");
	parser->key_lines[index] = syntax->line;
	if (!*value)
		return error_set(parser->error, EINVAL, "'%s' has no value", name);
	if (!key)
		return set_default(parser, index, value);
	if (key->parse(value, (char *)parser->target + key->offset, parser->error))
		return error_set(parser->error, EINVAL, "%s: %s", name, parser->error->text);
	return 0;
}

struct config *config_parse(const char *path, const void *text, size_t size, struct error *error)
{
	struct parser parser = {
		.syntax = { .section = on_section, .entry = on_entry, .error = error },
		.error = error,
	};

	if (size > MAX_FILE_SIZE) {
		error_set(error, EFBIG, "%s: the file is larger than 1 MiB", path);
		return NULL;
	}
	parser.config = calloc(1, sizeof(*parser.config));
	if (!parser.config) {
		error_set(error, ENOMEM, "%s: out of memory", path);
		return NULL;
	}
	if (syntax_read(&parser.syntax, text, size) || end_section(&parser)) {
		error_set(error, EINVAL, "%s:%u: %s", path, parser.syntax.line, error->text);
		config_free(parser.config);
		return NULL;
	}
	return parser.config;
}

struct config *config_load(const char *path, struct error *error)
{
	char *text = malloc(MAX_FILE_SIZE + 1);
	FILE *file = text ? fopen(path, "re") : NULL;
	size_t size = file ? fread(text, 1, MAX_FILE_SIZE + 1, file) : 0;
	struct config *config = NULL;

	if (!file || ferror(file))
		error_set(error, errno, "%s: %s", path, strerror(errno));
	else
		config = config_parse(path, text, size, error);
	if (file)
		fclose(file);
	free(text);
	return config;
}

void config_free(struct config *config)
{
	if (!config)
		return;
	for (size_t i = 0; i < config->listener_count; i++) {
		free(config->listeners[i].addresses);
		free(config->listeners[i].allow);
	}
	free(config->listeners);
	free(config->connectors);
	free(config);
}
