/* SPDX-License-Identifier: GPL-2.0 */
/* Adding up the cells that the kernel counted, and reading histograms out of them. */
#ifndef BPF_TALLY_H
#define BPF_TALLY_H

#include <stddef.h>

#include "shared.h"

/* For qsort(): -1, 0 or 1 */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

struct cell {
	struct cell_key key;
	struct cell_value value;
};

/* Cells are sorted by key, and no key comes twice. */
struct tally {
	struct cell *cells;
	size_t length;
};

/* One histogram of a tally. It points into the tally, and is valid until that changes. */
struct histogram {
	struct cell_key key;
	const struct cell *buckets;
	size_t nr_buckets;
	struct cell_value timed; /* the sum of the buckets */
	__u64 untimed;
	__u64 failed;
	__u64 bytes, errors; /* of the timed and the untimed operations together */
};

void tally_add(struct tally *tally, const struct cell *cells, size_t length);
void tally_clear(struct tally *tally);

/* Steps through the histograms of a tally; *position starts at 0. */
bool tally_next(const struct tally *tally, size_t *position, struct histogram *histogram);

/* The mean of the bucket that holds the percentile, or 0 if nothing was timed. */
__u64 histogram_percentile(const struct histogram *histogram, unsigned int percent);

#endif
