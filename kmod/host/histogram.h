/* SPDX-License-Identifier: GPL-2.0 */
/* Histograms of durations. Each CPU has its own set, so that connections share no cache line. */
#ifndef _SMBRDMA_HOST_HISTOGRAM_H
#define _SMBRDMA_HOST_HISTOGRAM_H

#include <linux/math64.h>
#include <linux/percpu.h>
#include <linux/smbrdma.h>
#include <linux/smbrdma_netlink.h>
#include <linux/time64.h>

/* The operations that cross the fabric are the first of enum smbrdma_op. */
#define SMBRDMA_NR_FABRIC_OPS (SMBRDMA_OP_WRITE + 1)

struct smbrdma_histogram {
	u64 buckets[SMBRDMA_NR_BUCKETS];
	u64 nsec;
	u64 errors;
};

struct smbrdma_histograms {
	struct smbrdma_histogram requests[SMBRDMA_NR_ROLES][SMBRDMA_NR_COMMANDS];
	struct smbrdma_histogram ops[SMBRDMA_NR_FABRIC_OPS];
};

static inline void smbrdma_histogram_add(struct smbrdma_histogram __percpu *histogram, u64 nsec)
{
	u32 bucket = min(fls64(div_u64(nsec, NSEC_PER_USEC)), SMBRDMA_NR_BUCKETS - 1);

	this_cpu_inc(histogram->buckets[bucket]);
	this_cpu_add(histogram->nsec, nsec);
}

bool smbrdma_histogram_sum(struct smbrdma_histogram __percpu *histogram,
			   struct smbrdma_histogram *sum);

#endif /* _SMBRDMA_HOST_HISTOGRAM_H */
