/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the stalls in progress in a map for user space to poll, since a stall that never ends
 * sends no event. The module serialises the tracepoints of one connection and cause.
 */
#ifndef BPF_STALL_WATCH_BPF_H
#define BPF_STALL_WATCH_BPF_H

#include "session.bpf.h"

/*
 * User space adds the stalls that predate the tool, unless they already have an entry. So an
 * entry must outlive its stall, or an ended stall would be added back; it is deleted when its
 * connection ends.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 32768);
	__type(key, struct stall_key);
	__type(value, struct stall_state);
} stall_states SEC(".maps");

/* Each tool that includes this file defines what to do when a stall ends. */
static __always_inline void stall_ended(__u64 conn, __u32 cause, __u32 pid, __u64 nsec);

static __always_inline struct stall_state *find_stall_state(__u64 conn, __u32 cause)
{
	struct stall_key key = { .conn = conn, .cause = cause };
	struct stall_state idle;

	__builtin_memset(&idle, 0, sizeof(idle));
	return lookup_or_add(&stall_states, &key, &idle);
}

/* The end attaches before the beginning, so that no stall is seen to begin but not to end. */
SEC("raw_tp/smbrdma_stall_end")
int BPF_PROG(stall_end, __u64 conn, __u32 cause, __u32 pid, __u64 nsec)
{
	struct stall_state *state;

	if (!is_followed(conn))
		return 0;
	state = find_stall_state(conn, cause);
	if (state) {
		state->since = 0;
		state->ended_nsec += nsec;
	}
	stall_ended(conn, cause, pid, nsec);
	return 0;
}

SEC("raw_tp/smbrdma_stall_begin")
int BPF_PROG(stall_begin, __u64 conn, __u32 cause, __u32 pid)
{
	struct stall_state *state;

	if (!is_followed(conn))
		return 0;
	state = find_stall_state(conn, cause);
	if (state) {
		state->pid = pid;
		state->since = bpf_ktime_get_ns();
	}
	return 0;
}

#endif
