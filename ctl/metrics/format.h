/* SPDX-License-Identifier: GPL-2.0 */
/* Prometheus's text format. Every name gets the prefix "smbdirect_", and '_' for '-'. */
#ifndef CTL_METRICS_FORMAT_H
#define CTL_METRICS_FORMAT_H

#include <stdint.h>
#include <stdio.h>

/* Opens a family, whose samples must follow. A "counter" is named "*_total". */
void metrics_family(FILE *out, const char *name, const char *type, const char *help);
/* After @value come pairs of a label and its unescaped value, then NULL. */
void metrics_sample(FILE *out, const char *name, uint64_t value, ...) __attribute__((sentinel));
/* The same, for @nsec written as seconds. */
void metrics_sample_seconds(FILE *out, const char *name, uint64_t nsec, ...)
	__attribute__((sentinel));

#endif
