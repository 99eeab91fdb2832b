/* SPDX-License-Identifier: GPL-2.0 */
/* A message for a person, filled in by the function that knows what went wrong. */
#ifndef CTL_LIB_ERROR_H
#define CTL_LIB_ERROR_H

#define MODULE_NOT_LOADED "the smbrdma module is not loaded; run 'modprobe smbrdma' as root"

struct error {
	char text[1024]; /* one line, without control characters */
};

/* Returns -@code. @error->text may itself be an argument, to add context to it. */
int error_set(struct error *error, int code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

#endif
