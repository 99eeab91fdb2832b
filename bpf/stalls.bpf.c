// SPDX-License-Identifier: GPL-2.0
/* The BPF half of smbrdma-stalls: counts stalls in histograms, and sends an event for long ones. */
#include "common/stall_watch.bpf.h"
#include "common/tally.bpf.h"

const volatile __u64 threshold_nsec;
const volatile bool by_conn;

/* Names of exited tasks: one that stalled may be gone from /proc before its line is printed. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, __u32);
	__type(value, char[TASK_NAME_SIZE]);
} exited_tasks SEC(".maps");

static __always_inline void stall_ended(__u64 conn, __u32 cause, __u32 pid, __u64 nsec)
{
	struct cell_key key = {
		.conn = by_conn ? conn : 0,
		.kind = cause,
		.bucket = bucket_of(nsec),
	};
	struct event event = { .type = EVENT_STALL, .kind = cause, .conn = conn, .nsec = nsec };

	tally(&key, nsec, 0);
	if (nsec < threshold_nsec)
		return;
	event.pid = pid;
	send_event(&event, 0);
}

SEC("raw_tp/sched_process_exit")
int BPF_PROG(task_exit)
{
	__u32 pid = bpf_get_current_pid_tgid();
	char name[TASK_NAME_SIZE];

	bpf_get_current_comm(name, sizeof(name));
	bpf_map_update_elem(&exited_tasks, &pid, name, BPF_ANY);
	return 0;
}
