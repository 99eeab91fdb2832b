// SPDX-License-Identifier: GPL-2.0
/* The BPF half of smbrdma-ops: counts requests in histograms, and sends an event for slow ones. */
#include "common/requests.bpf.h"
#include "common/tally.bpf.h"

/* A bit for each enum smbrdma_command */
const volatile __u32 wanted_commands;
const volatile __u64 threshold_nsec;
const volatile bool by_conn;

static __always_inline void request_ended(struct event *request)
{
	__u32 flags = request->request.flags;
	struct cell_key key = { .kind = request->kind, .role = role_of_request(flags) };
	struct cell_value *cell;

	if (request->kind >= SMBRDMA_NR_COMMANDS || !(wanted_commands & (1U << request->kind)) ||
	    !is_followed(request->conn))
		return;
	if (by_conn)
		key.conn = request->conn;
	if (flags & SMBRDMA_REQUEST_UNTIMED)
		key.bucket = BUCKET_UNTIMED;
	else if (flags & SMBRDMA_REQUEST_UNANSWERED)
		key.bucket = BUCKET_FAILED;
	else
		key.bucket = bucket_of(request->nsec);

	cell = tally(&key, request->nsec, request->request.bytes);
	if (cell && flags & SMBRDMA_REQUEST_SERVED)
		__sync_fetch_and_add(&cell->server_nsec, request->request.server_nsec);
	if (cell && flags & SMBRDMA_REQUEST_FAILED)
		__sync_fetch_and_add(&cell->errors, 1);
	if (request->nsec >= threshold_nsec && !(flags & SMBRDMA_REQUEST_UNTIMED))
		send_event(request, 0);
}

SEC("raw_tp/smbrdma_opaque")
int BPF_PROG(opaque, __u64 conn, __u32 flags)
{
	struct cell_key key = {
		.conn = by_conn ? conn : 0,
		.kind = KIND_OPAQUE,
		.role = role_of_request(flags),
		.bucket = BUCKET_UNTIMED,
	};

	if (is_followed(conn))
		tally(&key, 0, 0);
	return 0;
}
