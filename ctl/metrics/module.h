/* SPDX-License-Identifier: GPL-2.0 */
/* Prometheus's text format. Every name gets the prefix "smbdirect_", and '_' for '-'. */
#ifndef CTL_METRICS_MODULE_H
#define CTL_METRICS_MODULE_H

#include <stdio.h>

#include "lib/netlink.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Opens a family, whose samples must follow. @type is "gauge", or "counter" for a "*_total". */
void metrics_family(FILE *out, const char *name, const char *type, const char *help);

/* After @value come pairs of a label and its raw value, then NULL. */
void metrics_sample(FILE *out, const char *name, uint64_t value, ...) __attribute__((sentinel));

/*
 * Writes all of the module's metrics and returns 0, or only "smbdirect_module_up 0" and returns
 * the error of @nl.
 */
int metrics_write_module(FILE *out, struct netlink *nl);

#endif
