/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counting in the kernel. Programs fill one of two maps while user space
 * empties the other, so that no event is lost or counted twice between reports.
 */
#ifndef BPF_TALLY_BPF_H
#define BPF_TALLY_BPF_H

#include "session.bpf.h"

struct cell_map {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 32768);
	__type(key, struct cell_key);
	__type(value, struct cell_value);
} cells_0 SEC(".maps"), cells_1 SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__type(key, __u32);
	__array(values, struct cell_map);
} active_cells SEC(".maps") = { .values = { &cells_0 } };

static __always_inline struct cell_value *find_cell(const struct cell_key *key)
{
	struct cell_value empty = {};
	__u32 only = 0;
	void *cells = bpf_map_lookup_elem(&active_cells, &only);

	return cells ? lookup_or_add(cells, key, &empty) : NULL;
}

/* Returns the cell, or NULL if there was no room for it. */
static __always_inline struct cell_value *tally(const struct cell_key *key, __u64 nsec, __u32 bytes)
{
	struct cell_value *cell = find_cell(key);

	if (!cell)
		return NULL;
	__sync_fetch_and_add(&cell->count, 1);
	__sync_fetch_and_add(&cell->bytes, bytes);
	__sync_fetch_and_add(&cell->nsec, nsec);
	/* Not atomic: a lost race makes the maximum wrong by less than the bucket's width. */
	if (nsec > cell->max_nsec)
		cell->max_nsec = nsec;
	return cell;
}

#endif
