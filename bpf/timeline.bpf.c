// SPDX-License-Identifier: GPL-2.0
/* The BPF half of smbrdma-timeline: sends an event for all that happens on a connection. */
#include "common/requests.bpf.h"
#include "common/stall_watch.bpf.h"

/* Waking the reader for each event would distort what is being recorded. */
#define WAKEUPS_FOR_EACH_RING 16

static __always_inline void record(struct event *event)
{
	bool wake;

	if (!is_followed(event->conn))
		return;
	wake = bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) >=
	       bpf_ringbuf_query(&events, BPF_RB_RING_SIZE) / WAKEUPS_FOR_EACH_RING;
	send_event(event, wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline void stall_ended(__u64 conn, __u32 cause, __u32 pid, __u64 nsec)
{
	struct event event = { .type = EVENT_STALL, .kind = cause, .conn = conn, .nsec = nsec };

	event.pid = pid;
	record(&event);
}

static __always_inline void request_ended(struct event *request)
{
	record(request);
}

static __always_inline void record_credits(__u64 conn, __u32 send_credits, __u32 receive_credits)
{
	struct event event = { .type = EVENT_CREDITS, .conn = conn };

	event.credits.send = send_credits;
	event.credits.receive = receive_credits;
	record(&event);
}

SEC("raw_tp/smbrdma_send")
int BPF_PROG(send, __u64 conn, __u32 length, __u32 remaining, __u32 granted, __u32 send_credits,
	     __u32 receive_credits)
{
	record_credits(conn, send_credits, receive_credits);
	return 0;
}

SEC("raw_tp/smbrdma_receive")
int BPF_PROG(receive, __u64 conn, __u32 length, __u32 remaining, __u32 granted, __u32 send_credits,
	     __u32 receive_credits)
{
	record_credits(conn, send_credits, receive_credits);
	return 0;
}

SEC("raw_tp/smbrdma_window")
int BPF_PROG(window_change, __u64 conn, __u32 window)
{
	struct event event = { .type = EVENT_WINDOW, .conn = conn };

	event.window = window;
	record(&event);
	return 0;
}

SEC("raw_tp/smbrdma_complete")
int BPF_PROG(complete, __u64 conn, __u32 op, __u32 serial, __u32 bytes, __u32 error, __u64 nsec)
{
	struct event event = { .type = EVENT_OPERATION, .kind = op, .conn = conn, .nsec = nsec };

	event.op.bytes = bytes;
	event.op.error = error;
	record(&event);
	return 0;
}

SEC("raw_tp/smbrdma_keepalive")
int BPF_PROG(keepalive, __u64 conn, __u32 kind)
{
	struct event event = { .type = EVENT_KEEPALIVE, .kind = kind, .conn = conn };

	record(&event);
	return 0;
}
