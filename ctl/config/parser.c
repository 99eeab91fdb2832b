// SPDX-License-Identifier: GPL-2.0
/* Parses the configuration's sections and keys, and checks the rules between them. */
#include <ctype.h>
#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/spelling.h"
#include "lib/util.h"
#include "parser.h"
#include "syntax.h"
#include "values.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-_."
/* A file with more errors than this is no configuration file at all. */
#define MAX_ERRORS 1000

struct key {
	const char *name;
	value_parser *parse;
	size_t offset;
	const char *if_missing; /* the hint to print if a required key is absent; else NULL */
	bool is_list;
	enum smbrdma_setting setting; /* in place of @parse, for a listener's own setting */
};

/* A section, over all the files that give keys to it */
struct section {
	const struct section_type *type;
	char name[CONFIG_NAME_SIZE];
	size_t index; /* in the configuration's listeners or connectors */
	const char *file; /* this and @line are of its latest title */
	unsigned int line;
	bool has_key[SMBRDMA_NR_SETTINGS];
	bool faulty;
};

struct section_type {
	const char *name;
	const struct key *keys; /* NULL for [defaults], whose keys are the module's settings */
	size_t key_count;
	/* Set only for the types of section that take a name, and so may be repeated. */
	size_t (*add)(struct config *config, const char *name);
	int (*check_pair)(struct parser *parser, const struct section *earlier,
			  const struct section *later);
};

enum {
	SECTION_DEFAULTS,
	SECTION_LISTENER,
	SECTION_CONNECTOR,
	SECTION_METRICS,
	NR_SECTION_TYPES
};

struct parser {
	struct syntax syntax;
	struct config *config;
	struct error error;
	const char *file;
	struct section *sections;
	size_t section_count;
	struct section *section; /* the one that is being read, or NULL */
	bool has_title; /* this file has had one, understood or not */
	unsigned int key_lines[SMBRDMA_NR_SETTINGS]; /* where each key is under this title, or 0 */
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
	{ "receive-credits", .setting = SMBRDMA_SETTING_RECEIVE_CREDITS },
	{ "send-credits", .setting = SMBRDMA_SETTING_SEND_CREDITS },
	{ "max-send-size", .setting = SMBRDMA_SETTING_MAX_SEND_SIZE },
	{ "max-receive-size", .setting = SMBRDMA_SETTING_MAX_RECEIVE_SIZE },
	{ "max-fragmented-size", .setting = SMBRDMA_SETTING_MAX_FRAGMENTED_SIZE },
	{ "max-read-write-size", .setting = SMBRDMA_SETTING_MAX_READ_WRITE_SIZE },
	{ "tos", .setting = SMBRDMA_SETTING_TOS },
};

_Static_assert(ARRAY_SIZE(listener_keys) <= SMBRDMA_NR_SETTINGS, "has_key[] is indexed by both");

static const struct key connector_keys[] = {
	{ "accept", value_smb_listen, .offset = offsetof(struct connector_config, accept),
	  .if_missing = "give the TCP address for local clients, such as 127.0.0.1:4455" },
	{ "server", value_rdma_server,
	  .if_missing = "give the SMB Direct server's name or address" },
	{ "fallback", value_fallback, .offset = offsetof(struct connector_config, fallback) },
};

static const struct key metrics_keys[] = {
	{ "listen", value_http_listen, .offset = offsetof(struct config, metrics) },
};

static const char *add_line(struct config_lines *lines, const char *text)
{
	lines->lines = checked(reallocarray(lines->lines, lines->count + 1, sizeof(char *)));
	return lines->lines[lines->count++] = checked(strdup(text));
}

static void add_error(struct parser *parser)
{
	struct config_lines *errors = &parser->config->errors;

	if (errors->count < MAX_ERRORS)
		add_line(errors, parser->error.text);
	else if (errors->count == MAX_ERRORS)
		add_line(errors, "there are too many errors to list the rest");
}

static void add_error_at(struct parser *parser, const char *file, unsigned int line)
{
	error_set(&parser->error, EINVAL, "%s:%u: %s", file, line, parser->error.text);
	add_error(parser);
}

static size_t add_listener(struct config *config, const char *name)
{
	struct listener_config listener = { .preserve_address = true };

	snprintf(listener.name, sizeof(listener.name), "%s", name);
	config->listeners = checked(
		reallocarray(config->listeners, config->listener_count + 1, sizeof(listener)));
	config->listeners[config->listener_count] = listener;
	return config->listener_count++;
}

static size_t add_connector(struct config *config, const char *name)
{
	struct connector_config connector = {};

	snprintf(connector.name, sizeof(connector.name), "%s", name);
	config->connectors = checked(
		reallocarray(config->connectors, config->connector_count + 1, sizeof(connector)));
	config->connectors[config->connector_count] = connector;
	return config->connector_count++;
}

/* Puts the place of @earlier before the error, which is reported at @later. */
static int conflict(struct parser *parser, const struct section *earlier,
		    const struct section *later)
{
	bool elsewhere = earlier->file != later->file;

	return error_set(&parser->error, EINVAL, "[%s %s] on line %u%s%s %s", earlier->type->name,
			 earlier->name, earlier->line, elsewhere ? " of " : "",
			 elsewhere ? earlier->file : "", parser->error.text);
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
static int check_listeners(struct parser *parser, const struct section *earlier,
			   const struct section *later)
{
	const struct listener_config *a = &parser->config->listeners[earlier->index];
	const struct listener_config *b = &parser->config->listeners[later->index];

	if (a->port != b->port || strcmp(a->interface, b->interface) ||
	    strcmp(a->device, b->device) || !share_address(a, b))
		return 0;
	error_set(
		&parser->error, EINVAL,
		"has the same address and port; merge them, or change 'address', 'interface', 'device' or 'port'");
	return conflict(parser, earlier, later);
}

static int check_connectors(struct parser *parser, const struct section *earlier,
			    const struct section *later)
{
	const struct smbrdma_address *accept = &parser->config->connectors[later->index].accept;

	if (!address_equal(&parser->config->connectors[earlier->index].accept, accept))
		return 0;
	error_set(&parser->error, EINVAL, "already accepts on %s; choose another port",
		  address_text(accept));
	return conflict(parser, earlier, later);
}

static const struct section_type types[NR_SECTION_TYPES] = {
	[SECTION_DEFAULTS] = { .name = "defaults" },
	[SECTION_LISTENER] = { "listener", listener_keys, ARRAY_SIZE(listener_keys), add_listener,
			       check_listeners },
	[SECTION_CONNECTOR] = { "connector", connector_keys, ARRAY_SIZE(connector_keys),
				add_connector, check_connectors },
	[SECTION_METRICS] = { "metrics", metrics_keys, ARRAY_SIZE(metrics_keys), NULL, NULL },
};

static void check_section(struct parser *parser, struct section *section)
{
	const struct section_type *type = section->type;

	for (size_t i = 0; i < type->key_count; i++) {
		if (!type->keys[i].if_missing || section->has_key[i])
			continue;
		error_set(&parser->error, EINVAL, "this %s has no '%s': %s", type->name,
			  type->keys[i].name, type->keys[i].if_missing);
		add_error_at(parser, section->file, section->line);
		section->faulty = true;
	}
	/* A faulty section lacks a value, and so may only seem to overlap another. */
	if (!type->check_pair || section->faulty)
		return;
	for (const struct section *other = parser->sections; other < section; other++) {
		if (other->type == type && !other->faulty &&
		    type->check_pair(parser, other, section)) {
			add_error_at(parser, section->file, section->line);
			return;
		}
	}
}

static struct section *find_or_add(struct parser *parser, const struct section_type *type,
				   const char *name)
{
	struct section new = { .type = type };

	for (size_t i = 0; i < parser->section_count; i++)
		if (parser->sections[i].type == type && !strcmp(parser->sections[i].name, name))
			return &parser->sections[i];
	snprintf(new.name, sizeof(new.name), "%s", name);
	if (type->add)
		new.index = type->add(parser->config, name);
	parser->sections =
		checked(reallocarray(parser->sections, parser->section_count + 1, sizeof(new)));
	parser->sections[parser->section_count] = new;
	return &parser->sections[parser->section_count++];
}

static int check_name(const struct section_type *type, const char *name, struct error *error)
{
	if (!type->add)
		return *name ? error_set(error, EINVAL, "[%s] takes no name", type->name) : 0;
	if (!*name)
		return error_set(error, EINVAL, "a %s needs a name, as in [%s files]", type->name,
				 type->name);
	if (name[strspn(name, NAME_CHARACTERS)] || strlen(name) >= CONFIG_NAME_SIZE)
		return error_set(
			error, EINVAL,
			"'%.64s' is not a name: use up to %d letters, digits, '-', '_' and '.'",
			name, CONFIG_NAME_SIZE - 1);
	return 0;
}

/* The section begins even if its name is wrong, so that its keys are checked too. */
static int begin_section(struct parser *parser, const struct section_type *type, const char *name)
{
	struct section *section = find_or_add(parser, type, name);
	unsigned int earlier = section->file == parser->file ? section->line : 0;

	parser->section = section;
	section->file = parser->file;
	section->line = parser->syntax.line;
	if (check_name(type, name, &parser->error))
		return -EINVAL;
	if (earlier && type->add)
		return error_set(&parser->error, EINVAL,
				 "the name '%s' is already used on line %u; rename one", name,
				 earlier);
	if (earlier)
		return error_set(&parser->error, EINVAL,
				 "[%s] already began on line %u; merge the two", type->name,
				 earlier);
	return 0;
}

static int on_section(struct syntax *syntax, char *title)
{
	struct parser *parser = container_of(syntax, struct parser, syntax);
	char *name = title + strcspn(title, " \t");
	int kind;

	if (*name)
		*name++ = '\0';
	name = syntax_unquote(name);
	for (char *at = name; *at; at++)
		*at = tolower((unsigned char)*at);
	kind = table_find(title, "section", types, &parser->error);
	return kind < 0 ? kind : begin_section(parser, &types[kind], name);
}

static void on_title(struct syntax *syntax)
{
	struct parser *parser = container_of(syntax, struct parser, syntax);

	parser->section = NULL;
	parser->has_title = true;
	memset(parser->key_lines, 0, sizeof(parser->key_lines));
}

static int find_key(const struct section_type *type, const char *name, struct error *error)
{
	if (!type->keys)
		return setting_find(name, error);
	return word_find(name, "key", type->keys, type->key_count, sizeof(struct key), error);
}

/* Unlike find_key(), it spends no time on wording an error. */
static bool takes_key(const struct section_type *type, const char *name)
{
	for (int id = 1; !type->keys && id < SMBRDMA_NR_SETTINGS; id++)
		if (same_word(name, setting_specs[id].name))
			return true;
	for (size_t i = 0; i < type->key_count; i++)
		if (same_word(name, type->keys[i].name))
			return true;
	return false;
}

static void list_keys(const struct section_type *type, struct error *error)
{
	char list[sizeof(error->text)] = "";

	for (size_t i = 0, used = 0; i < type->key_count && used < sizeof(list); i++)
		used += snprintf(list + used, sizeof(list) - used, "%s%s",
				 i ? ", " : "; the choices are: ", type->keys[i].name);
	error_set(error, EINVAL, "%s%s", error->text, list);
}

/* If the key belongs to another section, say so instead of suggesting the nearest spelling. */
static int unknown_key(struct parser *parser, const char *name)
{
	const struct section_type *type = parser->section ? parser->section->type : NULL;
	struct error *error = &parser->error;

	for (const struct section_type *home = types; home < types + NR_SECTION_TYPES; home++)
		if (takes_key(home, name))
			return error_set(error, EINVAL, "'%s' belongs under [%s%s]", name,
					 home->name, home->add ? " NAME" : "");
	if (!type)
		return error_set(error, EINVAL, "'%.64s' comes before any [section]", name);
	/* With no spelling to suggest, word_find() lists the choices only if they are few. */
	if (!strstr(error->text, "'; "))
		list_keys(type, error);
	return -EINVAL;
}

static int set_setting(struct parser *parser, struct settings *settings, int id, const char *text)
{
	uint64_t *value = &settings->value[id];
	struct error warning;

	settings->present[id] = true;
	if (setting_parse(id, text, value, &parser->error) ||
	    setting_check(id, *value, &parser->error))
		return -EINVAL;
	if (setting_is_doubtful(id, text, *value, &warning)) {
		error_set(&warning, 0, "%s:%u: %s", parser->file, parser->syntax.line,
			  warning.text);
		add_line(&parser->config->warnings, warning.text);
	}
	return 0;
}

static int set_key(struct parser *parser, const struct key *key, char *value)
{
	const struct section *section = parser->section;
	void *target = parser->config;

	if (section->type == &types[SECTION_LISTENER]) {
		struct listener_config *listener = &parser->config->listeners[section->index];

		if (key->setting)
			return set_setting(parser, &listener->settings, key->setting, value);
		if (key->parse == value_network_list) {
			listener->file = section->file;
			listener->line = section->line;
		}
		target = listener;
	} else if (section->type == &types[SECTION_CONNECTOR]) {
		target = &parser->config->connectors[section->index];
	}
	if (key->parse(value, (char *)target + key->offset, &parser->error))
		return error_set(&parser->error, EINVAL, "%s: %s", key->name, parser->error.text);
	return 0;
}

static int on_entry(struct syntax *syntax, const char *name, char *value)
{
	struct parser *parser = container_of(syntax, struct parser, syntax);
	struct section *section = parser->section;
	const struct key *key;
	int index;

	/* Under a title that was not understood, there is no telling which keys are right. */
	if (!section && parser->has_title)
		return 0;
	index = section ? find_key(section->type, name, &parser->error) : -EINVAL;
	if (index < 0)
		return unknown_key(parser, name);
	key = section->type->keys ? &section->type->keys[index] : NULL;
	name = key ? key->name : setting_specs[index].name;
	if (parser->key_lines[index])
		return error_set(&parser->error, EINVAL, "'%s' is already set on line %u; %s", name,
				 parser->key_lines[index],
				 key && key->is_list ? "list all the values there, with commas" :
						       "remove one of the two");
	parser->key_lines[index] = syntax->line;
	section->has_key[index] = true;
	if (!*value)
		return error_set(&parser->error, EINVAL, "'%s' has no value", name);
	return key ? set_key(parser, key, value) :
		     set_setting(parser, &parser->config->defaults, index, value);
}

static void on_fault(struct syntax *syntax)
{
	struct parser *parser = container_of(syntax, struct parser, syntax);

	if (parser->section)
		parser->section->faulty = true;
	add_error_at(parser, parser->file, syntax->line);
}

struct parser *parser_create(void)
{
	struct parser *parser = checked(calloc(1, sizeof(*parser)));

	parser->config = checked(calloc(1, sizeof(*parser->config)));
	parser->syntax = (struct syntax){
		.title = on_title,
		.section = on_section,
		.entry = on_entry,
		.fault = on_fault,
		.error = &parser->error,
	};
	return parser;
}

void parser_fail(struct parser *parser, const char *path, const char *cause)
{
	error_set(&parser->error, EINVAL, "%s: %s", path, cause);
	add_error(parser);
}

void parser_read(struct parser *parser, const char *path, const void *text, size_t size)
{
	if (size > CONFIG_MAX_FILE_SIZE) {
		parser_fail(parser, path, "the file is larger than 1 MiB");
		return;
	}
	parser->file = add_line(&parser->config->files, path);
	parser->section = NULL;
	parser->has_title = false;
	syntax_read(&parser->syntax, text, size);
}

bool parser_has_read(const struct parser *parser)
{
	return parser->file;
}

struct config *parser_finish(struct parser *parser)
{
	struct config *config = parser->config;

	for (size_t i = 0; i < parser->section_count; i++)
		check_section(parser, &parser->sections[i]);
	free(parser->sections);
	free(parser);
	return config;
}
