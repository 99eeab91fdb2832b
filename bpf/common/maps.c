// SPDX-License-Identifier: GPL-2.0
/* Sizes, seeds and reads the tools' BPF maps. */
#include "maps.h"

#include <bpf/bpf.h>
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "tool.h"

struct entries {
	void *keys, *values;
	__u32 count;
};

/* Reads a whole map, and empties it if @take. The caller frees the keys and the values. */
static struct entries read_entries(const struct bpf_map *map, bool take)
{
	struct entries entries = { .count = bpf_map__max_entries(map) };
	__u64 position;
	int error;

	entries.keys = checked(reallocarray(NULL, entries.count, bpf_map__key_size(map)));
	entries.values = checked(reallocarray(NULL, entries.count, bpf_map__value_size(map)));
	error = (take ? bpf_map_lookup_and_delete_batch :
			bpf_map_lookup_batch)(bpf_map__fd(map), NULL, &position, entries.keys,
					      entries.values, &entries.count, NULL);
	/* ENOENT only marks the end of the map. */
	if (error && error != -ENOENT)
		err(EXIT_FAILURE, "cannot read the map %s", bpf_map__name(map));
	return entries;
}

static void warn_of_full_map(const char *name)
{
	static bool warned;

	if (!warned)
		warnx("the map %s is full, so some connections are left out; raise --map-size",
		      name);
	warned = true;
}

static void add_if_absent(struct bpf_object *object, const char *name, const void *key,
			  const void *value)
{
	struct bpf_map *map = bpf_object__find_map_by_name(object, name);
	int error = map ? bpf_map_update_elem(bpf_map__fd(map), key, value, BPF_NOEXIST) : 0;

	if (error == -E2BIG)
		warn_of_full_map(name);
	else if (error && error != -EEXIST)
		err(EXIT_FAILURE, "cannot add to the map %s", name);
}

void maps_resize(struct bpf_object *object)
{
	struct bpf_map *map = NULL;

	/* libbpf rounds the ring up to a size that the kernel takes. */
	while ((map = bpf_object__next_map(object, map))) {
		if (bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF && options.ring_size)
			bpf_map__set_max_entries(map, options.ring_size);
		if (bpf_map__type(map) == BPF_MAP_TYPE_HASH && options.map_size)
			bpf_map__set_max_entries(map, options.map_size);
	}
	if (!options.filter.peer.family)
		bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "followed"), 1);
}

void maps_follow(struct bpf_object *object, __u64 conn)
{
	bool present = true;

	add_if_absent(object, "followed", &conn, &present);
}

void maps_add_stalls(struct bpf_object *object, const struct conn_record *record, __u64 now)
{
	for (unsigned int cause = 0; cause < SMBRDMA_NR_STALLS; cause++) {
		struct stall_key key = { .conn = record->info.id, .cause = cause };
		struct stall_state state = {
			.since = now - record->stalls[cause].current_nsec,
			.pid = record->stalls[cause].pid,
		};

		if (record->info.stalled & (1U << cause))
			add_if_absent(object, "stall_states", &key, &state);
	}
}

void maps_take_cells(struct bpf_object *object, struct tally *tally)
{
	static const char *const names[] = { "cells_0", "cells_1" };
	static unsigned int filling;
	struct bpf_map *active = bpf_object__find_map_by_name(object, "active_cells"), *full;
	struct entries entries;
	struct cell *cells;
	__u32 only = 0;
	int empty;

	if (!active)
		return;
	full = bpf_object__find_map_by_name(object, names[filling]);
	filling = !filling;
	empty = bpf_object__find_map_fd_by_name(object, names[filling]);
	/* Updating a map of maps waits until no program can still be using the old inner map. */
	if (bpf_map_update_elem(bpf_map__fd(active), &only, &empty, BPF_ANY))
		err(EXIT_FAILURE, "cannot switch maps");

	entries = read_entries(full, true);
	cells = checked(calloc(entries.count + 1, sizeof(*cells)));
	for (__u32 i = 0; i < entries.count; i++) {
		cells[i].key = ((struct cell_key *)entries.keys)[i];
		cells[i].value = ((struct cell_value *)entries.values)[i];
		if (cells[i].key.conn)
			conns_get(cells[i].key.conn)->in_summary = true;
	}
	tally_add(tally, cells, entries.count);
	free(cells);
	free(entries.keys);
	free(entries.values);
}

void maps_read_stalls(struct bpf_object *object)
{
	struct bpf_map *map = bpf_object__find_map_by_name(object, "stall_states");
	struct entries entries;
	__u64 now;

	if (!map)
		return;
	entries = read_entries(map, false);
	now = monotonic_nsec();
	for (__u32 i = 0; i < entries.count; i++) {
		const struct stall_key *key = (struct stall_key *)entries.keys + i;
		const struct stall_state *state = (struct stall_state *)entries.values + i;
		struct conn *conn = conns_get(key->conn);
		struct conn_stall *stall;

		if (conn->ended)
			bpf_map_delete_elem(bpf_map__fd(map), key);
		if (key->cause >= SMBRDMA_NR_STALLS)
			continue;
		stall = &conn->stalls[key->cause];
		stall->since = conn->ended ? 0 : state->since;
		stall->age_nsec = stall->since && now > stall->since ? now - stall->since : 0;
		stall->total_nsec = state->ended_nsec + stall->age_nsec;
		stall->pid = state->pid;
	}
	free(entries.keys);
	free(entries.values);
}

void maps_read_losses(struct bpf_object *object, __u64 *lost)
{
	int fd = bpf_object__find_map_fd_by_name(object, "losses");
	struct bpf_program *program = NULL;

	for (__u32 loss = 0; loss < NR_LOSSES; loss++) {
		if (bpf_map_lookup_elem(fd, &loss, &lost[loss]))
			err(EXIT_FAILURE, "cannot read the count of lost events");
	}
	while ((program = bpf_object__next_program(object, program))) {
		struct bpf_prog_info info = {};
		__u32 size = sizeof(info);

		/*
		 * Count only the module's tracepoints: a missed sched event loses just a task's
		 * name.
		 */
		if (!strstr(bpf_program__section_name(program), "/smbrdma_"))
			continue;
		if (bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
			err(EXIT_FAILURE, "cannot read the count of lost events");
		lost[LOSS_NESTED] += info.recursion_misses;
	}
}
