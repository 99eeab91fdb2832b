/* SPDX-License-Identifier: GPL-2.0 */
/*
 * User space's side of the maps that the *.bpf.h files define. Each function
 * does nothing for a tool that lacks its map, and ends the program on failure.
 */
#ifndef BPF_MAPS_H
#define BPF_MAPS_H

#include <bpf/libbpf.h>

#include "ctl/lib/records.h"

#include "tally.h"

/* Before loading: gives the maps the sizes that the options call for. */
void maps_resize(struct bpf_object *object);

/* These seed the maps with connections and stalls that began before the programs attached. */
void maps_follow(struct bpf_object *object, __u64 conn);
void maps_add_stalls(struct bpf_object *object, const struct conn_record *record, __u64 now);

/* Moves all that the kernel has counted into the tally. */
void maps_take_cells(struct bpf_object *object, struct tally *tally);
/* Brings the stalls of every struct conn up to date. */
void maps_read_stalls(struct bpf_object *object);
/* Fills @lost with NR_LOSSES counts of events lost since the programs were loaded. */
void maps_read_losses(struct bpf_object *object, __u64 *lost);

#endif
