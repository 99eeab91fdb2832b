/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CTL_METRICS_MODULE_H
#define CTL_METRICS_MODULE_H

#include <stdio.h>

#include "lib/netlink.h"

/*
 * Writes all of the module's metrics and returns 0, or only "smbdirect_module_up 0" and returns
 * the error of @nl.
 */
int metrics_write_module(FILE *out, struct netlink *nl);

#endif
