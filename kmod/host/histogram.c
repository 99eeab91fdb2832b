// SPDX-License-Identifier: GPL-2.0
/* Adds up a histogram over the CPUs. */
#include "histogram.h"

/* Returns whether it has counted anything. The CPUs go on counting meanwhile. */
bool smbrdma_histogram_sum(struct smbrdma_histogram __percpu *histogram,
			   struct smbrdma_histogram *sum)
{
	int cpu, i;

	memset(sum, 0, sizeof(*sum));
	for_each_possible_cpu(cpu) {
		const struct smbrdma_histogram *part = per_cpu_ptr(histogram, cpu);

		for (i = 0; i < SMBRDMA_NR_BUCKETS; i++)
			sum->buckets[i] += READ_ONCE(part->buckets[i]);
		sum->nsec += READ_ONCE(part->nsec);
		sum->errors += READ_ONCE(part->errors);
	}
	return memchr_inv(sum, 0, sizeof(*sum));
}
