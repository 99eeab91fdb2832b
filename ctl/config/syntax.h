/* SPDX-License-Identifier: GPL-2.0 */
/* The file's lines, comments and quotes, apart from what any key means. */
#ifndef CTL_CONFIG_SYNTAX_H
#define CTL_CONFIG_SYNTAX_H

#include <stddef.h>

#include "lib/error.h"

/* @section and @entry may edit their text, and return 0 or a negative errno, setting @error. */
struct syntax {
	void (*title)(struct syntax *syntax); /* a line starts with '[', well formed or not */
	int (*section)(struct syntax *syntax, char *title);
	int (*entry)(struct syntax *syntax, const char *key, char *value);
	void (*fault)(struct syntax *syntax); /* the line is wrong, for the cause in @error */
	struct error *error;
	unsigned int line; /* the one that is being read */
};

/* Goes on with the next line after a fault, unless the text has a NUL byte. */
void syntax_read(struct syntax *syntax, const char *text, size_t size);

/* Trims @text and takes off its quotes, in place. */
char *syntax_unquote(char *text);

/* Returns the next item of a list and moves @rest past it, or returns NULL. */
char *syntax_next_item(char **rest);

#endif
