/* SPDX-License-Identifier: GPL-2.0 */
/* A histogram of times whose percentiles are right to within 1%. */
#ifndef CTL_COMMANDS_PERF_LATENCY_H
#define CTL_COMMANDS_PERF_LATENCY_H

#include <stdint.h>

#define LATENCY_STEP_BITS 6 /* 64 buckets for each power of two */
#define LATENCY_BUCKETS ((64 - LATENCY_STEP_BITS + 1) << LATENCY_STEP_BITS)

struct latency {
	uint64_t count, sum, least, most;
	uint64_t buckets[LATENCY_BUCKETS];
};

void latency_add(struct latency *latency, uint64_t nsec);
void latency_merge(struct latency *total, const struct latency *part);
uint64_t latency_percentile(const struct latency *latency, unsigned int permille);

#endif
