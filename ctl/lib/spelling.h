/* SPDX-License-Identifier: GPL-2.0 */
/* Matches a word that a person typed against known ones, and suggests the nearest. */
#ifndef CTL_LIB_SPELLING_H
#define CTL_LIB_SPELLING_H

#include <stdbool.h>
#include <stddef.h>

#include "error.h"

/* Case does not matter, and '_' or a space may stand for '-'. */
bool same_word(const char *typed, const char *known);

/*
 * Returns the index of @typed in @table, or -EINVAL with a message that calls it an unknown @kind.
 * The table's entries are @stride bytes apart, and each begins with a name or NULL.
 */
int word_find(const char *typed, const char *kind, const void *table, size_t count, size_t stride,
	      struct error *error);

#define table_find(typed, kind, table, error) \
	word_find(typed, kind, table, sizeof(table) / sizeof((table)[0]), sizeof((table)[0]), error)

#endif
