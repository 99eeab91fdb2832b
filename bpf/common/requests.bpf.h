/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the end of each SMB request into an event. */
#ifndef BPF_REQUESTS_BPF_H
#define BPF_REQUESTS_BPF_H

#include "session.bpf.h"

/* Each tool that includes this file defines what to do with the event. */
static __always_inline void request_ended(struct event *request);

SEC("raw_tp/smbrdma_request")
int BPF_PROG(request, __u64 conn, __u32 command, __u32 flags, __u64 message_id, __u32 status,
	     __u32 bytes, __u64 nsec, __u64 server_nsec)
{
	struct event event = {
		.type = EVENT_REQUEST,
		.kind = command,
		.conn = conn,
		.nsec = nsec,
		.request = { message_id, server_nsec, status, bytes, flags },
	};

	request_ended(&event);
	return 0;
}

#endif
