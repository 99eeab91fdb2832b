/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CTL_METRICS_GATEWAY_H
#define CTL_METRICS_GATEWAY_H

#include <stdio.h>

struct json_object;

/* @status is as control_status() gives it. NULL writes only "smbdirect_daemon_up 0". */
void metrics_write_gateway(FILE *out, struct json_object *status);

#endif
