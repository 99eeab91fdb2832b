/* SPDX-License-Identifier: GPL-2.0 */
/* "setup" first works out both files' new text, and changes nothing unless all of that succeeds. */
#ifndef CTL_COMMANDS_SETUP_SETUP_H
#define CTL_COMMANDS_SETUP_SETUP_H

#include <stdbool.h>
#include <stddef.h>

#include "commands/preload.h"
#include "lib/error.h"
#include "lib/settings.h"

/* A file's text now, and as it is to be. NULL stands for no file. */
struct edit {
	char *path;
	char *before, *after;
	char *added; /* the lines that are new, to show; or NULL */
	struct error summary; /* what the edit does, or why nothing needs doing */
};

/* A line of a text, without its ending and the blanks before that */
struct line {
	const char *start, *next;
	size_t length;
};

/* edit.c */
struct line line_at(const char *text);
bool line_is(struct line line, const char *text);
bool line_starts(struct line line, const char *text);
/* Reads the file, and leaves @edit->after as a copy. Takes over @path. */
int edit_begin(struct edit *edit, char *path, struct error *error);
/* Takes over @text. */
void edit_set(struct edit *edit, char *text);
bool edit_changes(const struct edit *edit);
int edit_check_writable(const struct edit *edit, struct error *error);
int edit_apply(const struct edit *edit, struct error *error);
void edit_free(struct edit *edit);

/* listener.c: @networks is the text of --allow */
int listener_check_networks(const char *networks, struct error *error);
/* @module has the settings in force, or none if the module is not loaded. */
int listener_add(struct edit *edit, const char *networks, const struct settings *module,
		 struct error *error);
int listener_remove(struct edit *edit, struct error *error);

/* drop_in.c: returns Samba's unit, or NULL if none is installed. */
const char *drop_in_find_unit(void);
/* As preload_smbd_state(), for the main process of @unit */
enum smbd_state drop_in_unit_state(const char *unit);
int drop_in_add(struct edit *edit, const char *unit, struct error *error);
void drop_in_remove(struct edit *edit);

#endif
