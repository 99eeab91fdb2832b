// SPDX-License-Identifier: GPL-2.0
/* Allocations that the program cannot do without, and so ends if they fail. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "util.h"

void *checked(void *allocated)
{
	if (!allocated)
		errx(EXIT_FAILURE, "out of memory");
	return allocated;
}

char *text_vformat(const char *format, va_list arguments)
{
	char *text;

	return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *text_format(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = text_vformat(format, arguments);
	va_end(arguments);
	return text;
}
