/* SPDX-License-Identifier: GPL-2.0 */
/* The whole page of Prometheus metrics: the module's, then the daemon's. */
#ifndef CTL_METRICS_GATEWAY_H
#define CTL_METRICS_GATEWAY_H

#include "metrics/module.h"

struct json_object;

/*
 * @status is as control_status() gives it, or NULL if no daemon runs. The page is always valid;
 * the result is that of metrics_write_module().
 */
int exposition_write(FILE *out, struct netlink *nl, struct json_object *status);

#endif
