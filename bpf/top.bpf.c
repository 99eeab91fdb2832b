// SPDX-License-Identifier: GPL-2.0
/* The BPF half of smbrdma-top: counts each connection's messages, RDMA operations and bytes. */
#include "common/stall_watch.bpf.h"
#include "common/tally.bpf.h"

static __always_inline void stall_ended(__u64 conn, __u32 cause, __u32 pid, __u64 nsec)
{
}

static __always_inline void count_traffic(__u64 conn, enum traffic kind, __u32 bytes, bool whole)
{
	struct cell_key key = { .conn = conn, .kind = kind };
	struct cell_value *cell;

	if (!bytes || !is_followed(conn))
		return;
	cell = find_cell(&key);
	if (!cell)
		return;
	__sync_fetch_and_add(&cell->bytes, bytes);
	if (whole)
		__sync_fetch_and_add(&cell->count, 1);
}

SEC("raw_tp/smbrdma_send")
int BPF_PROG(send, __u64 conn, __u32 length, __u32 remaining)
{
	count_traffic(conn, TRAFFIC_SENT, length, !remaining);
	return 0;
}

SEC("raw_tp/smbrdma_receive")
int BPF_PROG(receive, __u64 conn, __u32 length, __u32 remaining)
{
	count_traffic(conn, TRAFFIC_RECEIVED, length, !remaining);
	return 0;
}

SEC("raw_tp/smbrdma_complete")
int BPF_PROG(complete, __u64 conn, __u32 op, __u32 serial, __u32 bytes, __u32 error)
{
	if (error)
		return 0;
	if (op == SMBRDMA_OP_READ)
		count_traffic(conn, TRAFFIC_READ, bytes, true);
	else if (op == SMBRDMA_OP_WRITE)
		count_traffic(conn, TRAFFIC_WRITTEN, bytes, true);
	else if (op == SMBRDMA_OP_REGISTER)
		count_traffic(conn, TRAFFIC_REGISTERED, bytes, true);
	return 0;
}
