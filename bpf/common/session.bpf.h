/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The BPF code that every tool includes: the filter, the event ring, and events for the start
 * and end of connections. Programs are raw tracepoints and read only uapi structures, so neither
 * building nor loading them needs any kernel's BTF.
 */
#ifndef BPF_SESSION_BPF_H
#define BPF_SESSION_BPF_H

#include <linux/bpf.h>
#include <stddef.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "shared.h"

char LICENSE[] SEC("license") = "GPL";

const volatile struct filter filter;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} events SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, NR_LOSSES);
	__type(key, __u32);
	__type(value, __u64);
} losses SEC(".maps");

/* The IDs of the connections that match --peer, since most tracepoints carry no address. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 32768);
	__type(key, __u64);
	__type(value, bool);
} followed SEC(".maps");

static __always_inline void count_loss(__u32 loss)
{
	__u64 *count = bpf_map_lookup_elem(&losses, &loss);

	if (count)
		__sync_fetch_and_add(count, 1);
}

static __always_inline void *lookup_or_add(void *map, const void *key, const void *initial)
{
	void *value = bpf_map_lookup_elem(map, key);

	if (value)
		return value;
	/* If another CPU adds it first, the second lookup still finds it. */
	bpf_map_update_elem(map, key, initial, BPF_NOEXIST);
	value = bpf_map_lookup_elem(map, key);
	if (!value)
		count_loss(LOSS_MAP);
	return value;
}

static __always_inline bool is_followed(__u64 conn)
{
	if (filter.conn && filter.conn != conn)
		return false;
	return !filter.peer.family || bpf_map_lookup_elem(&followed, &conn);
}

static __always_inline void send_event(struct event *event, __u64 flags)
{
	event->time = bpf_ktime_get_ns();
	if (bpf_ringbuf_output(&events, event, sizeof(*event), flags))
		count_loss(LOSS_RING);
}

static __always_inline void announce(__u32 type, const void *kernel_info, const __u64 *counters)
{
	struct smbrdma_info info;
	struct conn_event *event;
	bool present = true;

	bpf_probe_read_kernel(&info, sizeof(info), kernel_info);
	if (!filter_matches(&filter, &info))
		return;
	if (filter.peer.family && type == EVENT_CONN_END)
		bpf_map_delete_elem(&followed, &info.id);
	else if (filter.peer.family)
		lookup_or_add(&followed, &info.id, &present);

	event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);
	if (!event) {
		count_loss(LOSS_RING);
		return;
	}
	event->type = type;
	event->time = bpf_ktime_get_ns();
	event->info = info;
	if (type == EVENT_CONN_END)
		bpf_probe_read_kernel(event->counters, sizeof(event->counters), counters);
	else
		__builtin_memset(event->counters, 0, sizeof(event->counters));
	bpf_ringbuf_submit(event, 0);
}

/* Programs attach in source order. The end comes first, so no start is seen without its end. */
SEC("raw_tp/smbrdma_conn_end")
int BPF_PROG(conn_end, const struct smbrdma_info *info, const __u64 *counters)
{
	announce(EVENT_CONN_END, info, counters);
	return 0;
}

/* Announce it again: an outgoing connection has no device or local address at its start. */
SEC("raw_tp/smbrdma_negotiated")
int BPF_PROG(negotiated, const struct smbrdma_info *info)
{
	announce(EVENT_CONN, info, NULL);
	return 0;
}

SEC("raw_tp/smbrdma_conn_start")
int BPF_PROG(conn_start, const struct smbrdma_info *info)
{
	announce(EVENT_CONN, info, NULL);
	return 0;
}

#endif
