/* SPDX-License-Identifier: GPL-2.0 */
/* Makes names that others chose, such as those of processes and interfaces, safe to show. */
#ifndef CTL_LIB_ESCAPE_H
#define CTL_LIB_ESCAPE_H

#include <stddef.h>

/* Enough for any name that the kernel reports. */
#define ESCAPED_SIZE 260

/* Evaluates to text that lasts until the end of the enclosing block. */
#define escaped(name) escape(name, (char[ESCAPED_SIZE]){}, ESCAPED_SIZE)

/*
 * Copies @name to @text, which it returns. Control characters, characters that are invisible or
 * reorder a line, and bytes that are not UTF-8 become \xNN. The result is valid UTF-8 on one line,
 * is cut to fit @size, and is not changed by escaping it again.
 */
char *escape(const char *name, char *text, size_t size);

#endif
