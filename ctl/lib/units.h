/* SPDX-License-Identifier: GPL-2.0 */
/* Counts, sizes and times as people type and read them. */
#ifndef CTL_LIB_UNITS_H
#define CTL_LIB_UNITS_H

#include <stdint.h>

#include "error.h"

#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC 1000000000ULL

#define UNITS_TEXT_SIZE 32

/* These evaluate to text that lasts until the end of the enclosing block. */
#define bytes_text(bytes) bytes_format(bytes, (char[UNITS_TEXT_SIZE]){})
#define nsec_text(nsec) nsec_format(nsec, (char[UNITS_TEXT_SIZE]){})
#define exact_bytes_text(bytes) bytes_format_exact(bytes, (char[UNITS_TEXT_SIZE]){})
#define exact_msec_text(msec) msec_format_exact(msec, (char[UNITS_TEXT_SIZE]){})

/* These return 0 or -EINVAL. K, M, G and T are powers of 1024; a bare time is in milliseconds. */
int count_parse(const char *text, uint64_t *count, struct error *error);
int bytes_parse(const char *text, uint64_t *bytes, struct error *error);
int msec_parse(const char *text, uint64_t *msec, struct error *error);
/* For --timeout and --time, where people expect a bare number to be seconds. Checks the range. */
int seconds_parse(const char *text, uint64_t least_msec, uint64_t most_msec, uint64_t *msec,
		  struct error *error);

/* Rounded: "1.5MiB", "12.3us", "2h05m". */
char *bytes_format(uint64_t bytes, char *text);
char *nsec_format(uint64_t nsec, char *text);

/* Parses back to the same number: "8KiB", "8136", "500ms". */
char *bytes_format_exact(uint64_t bytes, char *text);
char *msec_format_exact(uint64_t msec, char *text);

#endif
