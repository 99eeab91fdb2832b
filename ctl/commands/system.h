/* SPDX-License-Identifier: GPL-2.0 */
/* Reading small files and the output of other programs. */
#ifndef CTL_COMMANDS_SYSTEM_H
#define CTL_COMMANDS_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>

/* Reads the start of a file, adds a NUL, and returns its length; 0 if it cannot be read. */
size_t read_start(char *text, size_t size, const char *path_format, ...)
	__attribute__((format(printf, 3, 4)));

bool path_exists(const char *path_format, ...) __attribute__((format(printf, 1, 2)));

/*
 * Runs a program, without a shell, and returns its exit code or a negative errno. The caller frees
 * *@output, which is NULL unless the code is 0.
 */
int capture(const char *const argv[], char **output);
/* The same, but it ends the program after @seconds, and then returns -ETIMEDOUT. */
int capture_within(const char *seconds, const char *const argv[], char **output);

#endif
