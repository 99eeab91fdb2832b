// SPDX-License-Identifier: GPL-2.0
/* Finds a typed word in a table, and suggests the nearest by edit distance. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "spelling.h"

#define MAX_WORD_LENGTH 48
#define MAX_CHOICES_LISTED 8

static char fold(char c)
{
	if (c == '_' || c == ' ')
		return '-';
	return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool begins_with(const char *word, const char *start)
{
	for (; *start; word++, start++)
		if (fold(*word) != fold(*start))
			return false;
	return true;
}

bool same_word(const char *typed, const char *known)
{
	return strlen(typed) == strlen(known) && begins_with(known, typed);
}

/* The fewest insertions, deletions, replacements and swaps of neighbours that turn @a into @b. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t rows = strnlen(a, MAX_WORD_LENGTH), columns = strnlen(b, MAX_WORD_LENGTH);
	unsigned char cost[MAX_WORD_LENGTH + 1][MAX_WORD_LENGTH + 1] = {};

	for (size_t i = 0; i <= MAX_WORD_LENGTH; i++)
		cost[i][0] = cost[0][i] = i;
	for (size_t i = 1; i <= rows; i++) {
		for (size_t j = 1; j <= columns; j++) {
			int best = cost[i - 1][j - 1] + (fold(a[i - 1]) != b[j - 1]);

			best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
			if (i > 1 && j > 1 && fold(a[i - 1]) == b[j - 2] &&
			    fold(a[i - 2]) == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[rows][columns];
}

/* How unlikely it is that @typed meant @known. INT_MAX is too far to be worth suggesting. */
static size_t remoteness(const char *typed, const char *known)
{
	size_t length = strlen(typed), known_length = strlen(known);
	size_t tolerance = MAX(known_length / 3, 1), distance;

	if (length >= 3 && (strcasestr(known, typed) || begins_with(typed, known)))
		return MAX(length, known_length) - MIN(length, known_length);
	if (length > known_length + tolerance || length + tolerance < known_length)
		return INT_MAX;
	distance = edit_distance(typed, known);
	return distance <= tolerance ? distance : INT_MAX;
}

static const char *name_at(const void *table, size_t index, size_t stride)
{
	return *(const char *const *)((const char *)table + index * stride);
}

int word_find(const char *typed, const char *kind, const void *table, size_t count, size_t stride,
	      struct error *error)
{
	char choices[MAX_CHOICES_LISTED * MAX_WORD_LENGTH] = "";
	const char *nearest = NULL;
	size_t least = INT_MAX;

	for (size_t i = 0; i < count; i++)
		if (name_at(table, i, stride) && same_word(typed, name_at(table, i, stride)))
			return i;
	for (size_t i = 0; i < count; i++) {
		const char *known = name_at(table, i, stride);
		size_t used = strlen(choices), distance;

		if (!known)
			continue;
		distance = remoteness(typed, known);
		if (distance < least) {
			least = distance;
			nearest = known;
		}
		snprintf(choices + used, sizeof(choices) - used, "%s%s", used ? ", " : "", known);
	}
	if (nearest)
		return error_set(error, EINVAL, "unknown %s '%.64s'; did you mean '%s'?", kind,
				 typed, nearest);
	if (count <= MAX_CHOICES_LISTED)
		return error_set(error, EINVAL, "unknown %s '%.64s'; the choices are: %s", kind,
				 typed, choices);
	return error_set(error, EINVAL, "unknown %s '%.64s'", kind, typed);
}
