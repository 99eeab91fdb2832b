// SPDX-License-Identifier: GPL-2.0
/* Finds and reads the files of a configuration: the main one, and then the drop-ins in FILE.d/. */
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/units.h"
#include "lib/util.h"
#include "parser.h"

/* Editors and package managers leave backups with another ending, and locks that start with '.'. */
static int is_drop_in(const struct dirent *entry)
{
	return !fnmatch("*.conf", entry->d_name, FNM_PERIOD);
}

/* Not alphasort(): the order must not depend on the locale. */
static int by_name(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

/* Returns 0, or an errno if the directory exists and cannot be listed. */
static int for_each_drop_in(const char *path, void (*visit)(const char *path, void *context),
			    void *context)
{
	char *directory = text_format("%s.d", path);
	struct dirent **entries = NULL;
	int count = scandir(directory, &entries, is_drop_in, by_name);
	int err = count < 0 ? errno : 0;

	for (int i = 0; i < count; i++) {
		char *drop_in = text_format("%s/%s", directory, entries[i]->d_name);

		visit(drop_in, context);
		free(drop_in);
		free(entries[i]);
	}
	free(entries);
	free(directory);
	return err == ENOENT || err == ENOTDIR || err == ENAMETOOLONG ? 0 : err;
}

static void read_file(const char *path, void *parser)
{
	char *text = checked(malloc(CONFIG_MAX_FILE_SIZE + 1));
	FILE *file = fopen(path, "re");
	size_t size = file ? fread(text, 1, CONFIG_MAX_FILE_SIZE + 1, file) : 0;

	if (!file || ferror(file))
		parser_fail(parser, path, strerror(errno));
	else
		parser_read(parser, path, text, size);
	if (file)
		fclose(file);
	free(text);
}

struct config *config_read(const char *path, const char *text)
{
	struct parser *parser = parser_create();
	int err;

	if (text)
		parser_read(parser, path, text, strlen(text));
	else
		read_file(path, parser);
	/* Without the main file, a drop-in would be blamed for the keys that it leaves to that. */
	if (!parser_has_read(parser))
		return parser_finish(parser);
	err = for_each_drop_in(path, read_file, parser);
	if (err) {
		char *directory = text_format("%s.d", path);

		parser_fail(parser, directory, strerror(err));
		free(directory);
	}
	return parser_finish(parser);
}

struct config *config_if_valid(struct config *config, struct error *error)
{
	const struct config_lines *errors = &config->errors;

	if (!errors->count)
		return config;
	error_set(error, EINVAL, "%s", errors->lines[0]);
	if (errors->count > 1)
		error_set(error, EINVAL, "%s (the first of %zu errors)", error->text,
			  errors->count);
	config_free(config);
	return NULL;
}

struct config *config_load(const char *path, struct error *error)
{
	return config_if_valid(config_read(path, NULL), error);
}

struct config *config_parse(const char *path, const void *text, size_t size, struct error *error)
{
	struct parser *parser = parser_create();

	parser_read(parser, path, text, size);
	return config_if_valid(parser_finish(parser), error);
}

static void free_lines(struct config_lines *lines)
{
	for (size_t i = 0; i < lines->count; i++)
		free(lines->lines[i]);
	free(lines->lines);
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
	free_lines(&config->files);
	free_lines(&config->errors);
	free_lines(&config->warnings);
	free(config);
}

static void add_to_stamp(const char *path, void *context)
{
	struct stat status = {};
	uint64_t *stamp = context;

	stat(path, &status);
	/* The multiplier makes the order of the files count. */
	*stamp = *stamp * 31 + status.st_ctim.tv_sec * NSEC_PER_SEC + status.st_ctim.tv_nsec +
		 status.st_size + status.st_ino;
}

uint64_t config_stamp(const char *path)
{
	uint64_t stamp = 0;

	add_to_stamp(path, &stamp);
	for_each_drop_in(path, add_to_stamp, &stamp);
	return stamp;
}
