// SPDX-License-Identifier: GPL-2.0
/*
 * Adds a [listener] to the configuration file, or removes it. It is a block of three lines, whose
 * comment repeats its networks. Once someone has edited the block, it is theirs and stays.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config/config.h"
#include "config/values.h"
#include "lib/util.h"
#include "setup.h"

#define COMMENT "# Added by: smbdirectctl setup --allow "
#define TITLE "[listener samba]"
#define KEY "allow = "

/* Where the block lies in the file's text, with the empty line before it */
struct block {
	const char *start, *end;
	char *networks;
};

static int parse_networks(const char *text, struct listener_config *wanted, struct error *error)
{
	char *copy = checked(strdup(text));
	int err = value_network_list(copy, wanted, error);

	free(copy);
	return err;
}

int listener_check_networks(const char *networks, struct error *error)
{
	struct listener_config wanted = {};
	int err = parse_networks(networks, &wanted, error);

	free(wanted.allow);
	return err;
}

/* Whether the section that reaches to @text has no further key. */
static bool section_ends(const char *text)
{
	for (; *text; text = line_at(text).next) {
		char first = text[strspn(text, " \t")];

		if (!strchr("#;\r\n", first))
			return first == '[';
	}
	return true;
}

static bool block_is_at(const char *text, struct block *block)
{
	struct line comment = line_at(text), title = line_at(comment.next);
	struct line key = line_at(title.next);
	size_t length = comment.length - strlen(COMMENT);

	if (!line_starts(comment, COMMENT) || !line_is(title, TITLE) || !line_starts(key, KEY) ||
	    key.length != strlen(KEY) + length ||
	    strncmp(key.start + strlen(KEY), text + strlen(COMMENT), length) ||
	    !section_ends(key.next))
		return false;
	block->end = key.next;
	block->networks = checked(strndup(text + strlen(COMMENT), length));
	return true;
}

static bool find_block(const char *text, struct block *block)
{
	const char *empty = NULL;

	if (!strncmp(text, "\xef\xbb\xbf", 3))
		text += 3;
	for (; *text; text = line_at(text).next) {
		block->start = empty ?: text;
		if (block_is_at(text, block))
			return true;
		empty = line_at(text).length ? NULL : text;
	}
	return false;
}

static bool admits(const struct listener_config *listener, const struct smbrdma_network *network)
{
	struct smbrdma_address first = { .family = network->family };

	memcpy(first.addr, network->addr, sizeof(first.addr));
	for (size_t i = 0; i < listener->allow_count; i++)
		if (listener->allow[i].prefix_length <= network->prefix_length &&
		    network_contains(&listener->allow[i], &first))
			return true;
	return !listener->allow_count;
}

static bool admits_all(const struct listener_config *listener, const struct listener_config *wanted)
{
	for (size_t i = 0; i < wanted->allow_count; i++)
		if (!admits(listener, &wanted->allow[i]))
			return false;
	return wanted->allow_count || !listener->allow_count;
}

/* The @networks of @old, which may be NULL, and those of @wanted that it does not admit. */
static char *join_networks(const struct listener_config *old, const char *networks,
			   const struct listener_config *wanted)
{
	char *list = checked(strdup(wanted->allow_count ? networks : "any")), *longer;

	for (size_t i = 0; i < wanted->allow_count; i++) {
		if (old && admits(old, &wanted->allow[i]))
			continue;
		longer = text_format("%s%s%s", list, *list ? "," : "",
				     network_text(&wanted->allow[i]));
		free(list);
		list = longer;
	}
	return list;
}

/* Puts a block for @networks in the place of @old, with the file's own line endings. */
static void write_block(struct edit *edit, const char *text, const struct block *old,
			const char *networks)
{
	const char *first = text + strcspn(text, "\r\n");
	const char *eol = *first != '\r' ? "\n" : first[1] == '\n' ? "\r\n" : "\r";
	int kept = old->start - text;
	bool unfinished = kept && !old->networks && !strchr("\r\n", text[kept - 1]);

	edit_set(edit, text_format("%.*s%s%s" COMMENT "%s%s" TITLE "%s" KEY "%s%s%s", kept, text,
				   unfinished ? eol : "", kept ? eol : "", networks, eol, eol,
				   networks, eol, old->end));
	edit->added = text_format(TITLE "\n" KEY "%s", networks);
}

/* The value that a setting will have once the daemon has applied the file */
static uint64_t coming_setting(const struct config *config, const struct settings *module, int id)
{
	if (config->defaults.present[id])
		return config->defaults.value[id];
	return module->present[id] ? module->value[id] : setting_specs[id].preset;
}

/* A listener on the ports that ours would have, and so overlap; one that admits @wanted if any. */
static const struct listener_config *find_listener(const struct config *config,
						   const struct settings *module,
						   const struct listener_config *wanted)
{
	uint64_t port = coming_setting(config, module, SMBRDMA_SETTING_PORT);
	uint64_t iwarp_port = coming_setting(config, module, SMBRDMA_SETTING_IWARP_PORT);
	const struct listener_config *found = NULL;

	for (size_t i = 0; i < config->listener_count; i++) {
		const struct listener_config *one = &config->listeners[i];

		if ((!one->port || one->port == port || one->port == iwarp_port) &&
		    (!found || admits_all(one, wanted)))
			found = one;
	}
	return found;
}

/* What may keep a listener of the user's from doing all that ours would */
static const char *caveat(const struct listener_config *listener)
{
	if (listener->forward.family)
		return ", and leads to the server that its 'forward' names";
	if (listener->hand_off == HAND_OFF_NO)
		return ", but has 'hand-off = no'";
	if (listener->address_count || *listener->interface || *listener->device || listener->port)
		return ", but only on its own 'address', 'interface', 'device' or 'port'";
	return "";
}

static int add_to(struct edit *edit, const struct config *config, const struct settings *module,
		  const struct listener_config *wanted, struct error *error)
{
	const struct listener_config *existing = find_listener(config, module, wanted);
	const struct listener_config *namesake = config_find_listener(config, "samba");
	const char *text = edit->before ?: "";
	struct block block = {};
	char *networks;

	if (existing && admits_all(existing, wanted)) {
		error_set(&edit->summary, 0, "[listener %s] already admits those clients%s",
			  existing->name, caveat(existing));
		return 0;
	}
	if (existing && (strcmp(existing->name, "samba") || strcmp(existing->file, edit->path) ||
			 !find_block(text, &block)))
		return error_set(
			error, EEXIST,
			"%s:%u: [listener %s] is your own, and does not admit those clients; add them to its 'allow', and run this again",
			existing->file, existing->line, existing->name);
	/* In another file than ours, the two would silently become one section. */
	if (!existing && namesake)
		return error_set(error, EEXIST,
				 "%s:%u: " TITLE
				 " is on another port; rename it, and run this again",
				 namesake->file, namesake->line);
	if (!existing)
		block.start = block.end = strchr(text, '\0');

	networks = join_networks(existing, block.networks ?: "", wanted);
	write_block(edit, text, &block, networks);
	error_set(&edit->summary, 0, existing ? "admit more clients" : "add a listener");
	free(networks);
	free(block.networks);
	return 0;
}

static struct config *parse(const struct edit *edit, const char *text, struct error *error)
{
	return config_if_valid(config_read(edit->path, text ?: ""), error);
}

static struct config *parse_result(const struct edit *edit, struct error *error)
{
	struct config *config = parse(edit, edit->after, error);

	if (!config)
		error_set(error, EINVAL, "the edit would not be valid: %s", error->text);
	return config;
}

static int check_result(const struct edit *edit, struct error *error)
{
	struct config *config = parse_result(edit, error);
	int err = config ? 0 : -EINVAL;

	config_free(config);
	return err;
}

int listener_add(struct edit *edit, const char *networks, const struct settings *module,
		 struct error *error)
{
	struct config *config = parse(edit, edit->before, error);
	struct listener_config wanted = {};
	int err = config ? parse_networks(networks, &wanted, error) : -EINVAL;

	if (!err)
		err = add_to(edit, config, module, &wanted, error) ?: check_result(edit, error);
	free(wanted.allow);
	config_free(config);
	return err;
}

int listener_remove(struct edit *edit, struct error *error)
{
	const char *text = edit->before ?: "";
	struct config *config = parse(edit, text, error);
	const struct listener_config *kept;
	struct block block;

	if (!config)
		return -EINVAL;
	config_free(config);
	if (!find_block(text, &block)) {
		error_set(&edit->summary, 0,
			  strstr(text, COMMENT) ? "the listener has been edited, and so stays" :
						  "it has no listener that setup added");
		return 0;
	}
	edit_set(edit, text_format("%.*s%s", (int)(block.start - text), text, block.end));
	error_set(&edit->summary, 0, "remove " TITLE);
	free(block.networks);
	/* A drop-in may add keys to the listener, which cannot stand alone, or define it whole. */
	config = parse_result(edit, error);
	if (!config)
		return -EINVAL;
	kept = config_find_listener(config, "samba");
	if (kept)
		error_set(&edit->summary, 0, "remove " TITLE ", but %s:%u keeps it serving",
			  kept->file, kept->line);
	config_free(config);
	return 0;
}
