// SPDX-License-Identifier: GPL-2.0
/* A log-linear histogram of latencies, and its percentiles. */
#include <sys/param.h>

#include "latency.h"

#define STEPS (1U << LATENCY_STEP_BITS)

static unsigned int bucket_of(uint64_t nsec)
{
	unsigned int shift = 63 - __builtin_clzll(nsec | STEPS) - LATENCY_STEP_BITS;

	return shift * STEPS + (nsec >> shift);
}

static uint64_t bucket_middle(unsigned int bucket)
{
	unsigned int shift = bucket < STEPS ? 0 : bucket / STEPS - 1;

	return ((uint64_t)(bucket - shift * STEPS) << shift) + (1ULL << shift) / 2;
}

void latency_add(struct latency *latency, uint64_t nsec)
{
	latency->least = latency->count++ ? MIN(latency->least, nsec) : nsec;
	latency->most = MAX(latency->most, nsec);
	latency->sum += nsec;
	latency->buckets[bucket_of(nsec)]++;
}

void latency_merge(struct latency *total, const struct latency *part)
{
	if (!part->count)
		return;
	total->least = total->count ? MIN(total->least, part->least) : part->least;
	total->most = MAX(total->most, part->most);
	total->count += part->count;
	total->sum += part->sum;
	for (unsigned int i = bucket_of(part->least); i <= bucket_of(part->most); i++)
		total->buckets[i] += part->buckets[i];
}

uint64_t latency_percentile(const struct latency *latency, unsigned int permille)
{
	uint64_t rank = howmany(latency->count * permille, 1000), seen = latency->buckets[0];
	unsigned int bucket = 0;

	while (seen < rank)
		seen += latency->buckets[++bucket];
	return MIN(MAX(bucket_middle(bucket), latency->least), latency->most);
}
