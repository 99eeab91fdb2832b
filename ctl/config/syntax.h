/* SPDX-License-Identifier: GPL-2.0 */
/* The file's lines, comments and quotes, apart from what any key means. */
#ifndef CTL_CONFIG_SYNTAX_H
#define CTL_CONFIG_SYNTAX_H

#include <stddef.h>

#include "lib/error.h"

/* A handler returns 0, or a negative errno with the cause in @error. It may edit its text. */
struct syntax {
	int (*section)(struct syntax *syntax, char *title);
	int (*entry)(struct syntax *syntax, const char *key, char *value);
	struct error *error;
	unsigned int line; /* the line being read; after a failure, the one at fault */
};

/* Returns 0, or stops at the first error. */
int syntax_read(struct syntax *syntax, const char *text, size_t size);

/* Trims @text and takes off its quotes, in place. */
char *syntax_unquote(char *text);

/* Returns the next item of a list and moves @rest past it, or returns NULL. */
char *syntax_next_item(char **rest);

#endif
