// SPDX-License-Identifier: GPL-2.0
/* Formats an error message, and escapes it so that it is safe to print. */
#include <stdarg.h>
#include <stdio.h>

#include "error.h"
#include "escape.h"

int error_set(struct error *error, int code, const char *format, ...)
{
	char raw[sizeof(error->text)];
	va_list args;

	va_start(args, format);
	vsnprintf(raw, sizeof(raw), format, args);
	va_end(args);
	escape(raw, error->text, sizeof(error->text));
	return -code;
}
