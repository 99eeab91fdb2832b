/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CTL_METRICS_LATENCY_H
#define CTL_METRICS_LATENCY_H

#include <stdio.h>

#include "lib/records.h"

void metrics_write_latency(FILE *out, const struct stats_record *stats,
			   const struct histogram_record *histograms, int count);

#endif
