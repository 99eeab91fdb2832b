// SPDX-License-Identifier: GPL-2.0
/* The BPF half of smbrdma-latency: counts each completed operation in a histogram. */
#include "common/tally.bpf.h"

/* A bit for each enum smbrdma_op */
const volatile __u32 wanted_ops;
const volatile bool by_conn;
const volatile bool by_size;

/* The module times each operation itself, so there is no need to trace its posting. */
SEC("raw_tp/smbrdma_complete")
int BPF_PROG(complete, __u64 conn, __u32 op, __u32 serial, __u32 bytes, __u32 error, __u64 nsec)
{
	struct cell_key key = { .kind = op };

	if (op >= SMBRDMA_NR_OPS || !(wanted_ops & (1U << op)) || !is_followed(conn))
		return 0;
	if (by_conn)
		key.conn = conn;
	if (by_size)
		key.size_order = size_order_of(bytes);
	if (error)
		key.bucket = BUCKET_FAILED;
	else
		key.bucket = nsec ? bucket_of(nsec) : BUCKET_UNTIMED;
	tally(&key, nsec, bytes);
	return 0;
}
