/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CTL_LIB_UTIL_H
#define CTL_LIB_UTIL_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define EXIT_USAGE 2
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define __always_unused __attribute__((unused))

/* Returns @allocated, or exits with "out of memory" if it is NULL. */
void *checked(void *allocated) __attribute__((returns_nonnull));
/* As asprintf() and vasprintf(), but they return the text, or exit as checked() does. */
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *text_vformat(const char *format, va_list arguments)
	__attribute__((format(printf, 1, 0), returns_nonnull));

static inline uint64_t monotonic_nsec(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

#endif
