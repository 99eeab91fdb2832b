// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lib/socket.h"
#include "lib/json.h"
#include "lib/units.h"
#include "lib/util.h"
#include "stream.h"

#define SILENCE_SECONDS 120

/* One transfer in flight; its index is the cookie. */
struct slot {
	uint64_t started, seed;
	bool reading_back;
};

atomic_bool flows_stopped;

/* Transfers share one buffer unless their data is checked, as in the perftest tools. */
static uint32_t buffer_count(const struct perf_plan *plan)
{
	return plan->verify ? plan->depth : 1;
}

static size_t frame_room(const struct perf_plan *plan)
{
	return SMBRDMA_PREFIX_SIZE + perf_frame_size(plan->mode, plan->size);
}

static int check_size(struct flow *flow)
{
	const struct perf_plan *plan = flow->plan;
	bool rdma = perf_is_rdma(plan->mode);
	struct smbrdma_info info;
	uint32_t most;
	int err = dial_info(flow->link.fd, &info, &flow->link.error);

	most = rdma ? info.max_read_write_size : info.max_send_message;
	if (plan->mode == PERF_ECHO && info.max_receive_message < most)
		most = info.max_receive_message;
	if (err || plan->size <= most)
		return err;
	return error_set(&flow->link.error, EMSGSIZE,
			 "--size is above the %s that was negotiated, %s",
			 rdma ? "max-read-write-size" : "max-fragmented-size",
			 exact_bytes_text(most));
}

static int greet(struct flow *flow)
{
	const struct perf_plan *plan = flow->plan;
	const struct perf_hello hello = {
		.magic = PERF_MAGIC,
		.mode = htole32(plan->mode),
		.size = htole32(plan->size),
		.slots = htole32(buffer_count(plan)),
		.verify = htole32(plan->verify),
	};
	struct {
		struct perf_welcome welcome;
		struct smbrdma_descriptor descriptors[SMBRDMA_MAX_REGIONS];
	} reply = {};
	int size = perf_send(&flow->link, &hello, sizeof(hello), NULL, 0);

	size = size ?: perf_receive(&flow->link, &reply, sizeof(reply.welcome), sizeof(reply));
	if (size < 0)
		return size;
	if (memcmp(reply.welcome.magic, hello.magic, sizeof(hello.magic)))
		return error_set(&flow->link.error, EPROTO, "the peer is not a perf server");
	if (*reply.welcome.refusal)
		return error_set(&flow->link.error, ECONNREFUSED, "the server says: %.*s",
				 (int)sizeof(reply.welcome.refusal), reply.welcome.refusal);
	flow->descriptor_count = (size - sizeof(reply.welcome)) / sizeof(*flow->descriptors);
	flow->descriptors = checked(calloc(flow->descriptor_count + 1, sizeof(*flow->descriptors)));
	memcpy(flow->descriptors, reply.descriptors,
	       flow->descriptor_count * sizeof(*flow->descriptors));
	return 0;
}

int flow_prepare(struct flow *flow)
{
	const struct timeval silence = { .tv_sec = SILENCE_SECONDS };
	const struct perf_plan *plan = flow->plan;
	int err = check_size(flow);

	if (err)
		return err;
	setsockopt(flow->link.fd, SOL_SOCKET, SO_RCVTIMEO, &silence, sizeof(silence));
	setsockopt(flow->link.fd, SOL_SOCKET, SO_SNDTIMEO, &silence, sizeof(silence));
	flow->frame = checked(calloc(1, frame_room(plan)));
	if (plan->mode != PERF_IDLE && plan->mode != PERF_SEND)
		flow->latency = checked(calloc(1, sizeof(*flow->latency)));
	if (perf_is_rdma(plan->mode)) {
		flow->memory = perf_allocate(&flow->link, (size_t)plan->size * buffer_count(plan),
					     &flow->handle);
		if (!flow->memory)
			return -ENOMEM;
	}
	return greet(flow);
}

static bool wants_more(const struct flow *flow, uint64_t started, uint64_t now, uint64_t deadline)
{
	return started < flow->plan->count && now < deadline &&
	       !atomic_load_explicit(&flows_stopped, memory_order_relaxed);
}

static int corrupt(struct flow *flow)
{
	return error_set(&flow->link.error, EBADMSG,
			 "data was corrupted, after %" PRIu64 " operations", flow->operations);
}

static int run_frames(struct flow *flow, uint64_t deadline)
{
	const struct perf_plan *plan = flow->plan;
	uint8_t *data = flow->frame + SMBRDMA_PREFIX_SIZE + 1;
	uint64_t now = monotonic_nsec();

	for (; wants_more(flow, flow->operations, now, deadline); flow->operations++) {
		uint64_t started = now;
		int err;

		if (plan->verify)
			perf_fill(data, plan->size - 1, flow->operations);
		err = perf_send_frame(&flow->link, flow->frame, plan->size);
		if (!err && plan->mode == PERF_ECHO) {
			if (plan->verify)
				memset(data, 0, plan->size - 1);
			err = perf_receive_frame(&flow->link, flow->frame, plan->size);
			if (!err && plan->verify &&
			    !perf_matches(data, plan->size - 1, flow->operations))
				err = corrupt(flow);
		}
		if (err)
			return err;
		now = monotonic_nsec();
		if (plan->mode == PERF_ECHO)
			latency_add(flow->latency, now - started);
	}
	return 0;
}

static uint32_t slot_offset(const struct flow *flow, uint32_t index)
{
	return flow->plan->verify ? index * flow->plan->size : 0;
}

static int post(struct flow *flow, uint32_t index, const struct slot *slot)
{
	bool writing = flow->plan->mode == PERF_WRITE && !slot->reading_back;
	struct smbrdma_transfer_req request = {
		.cookie = index,
		.buffer = flow->handle,
		.offset = slot_offset(flow, index),
		.length = flow->plan->size,
		.descriptors = (uintptr_t)flow->descriptors,
		.count = flow->descriptor_count,
		.remote_offset = slot_offset(flow, index),
	};

	if (flow->plan->verify && writing)
		perf_fill(flow->memory + request.offset, request.length, slot->seed);
	else if (flow->plan->verify)
		memset(flow->memory + request.offset, 0, request.length);
	if (ioctl(flow->link.fd, writing ? SMBRDMA_IOC_WRITE : SMBRDMA_IOC_READ, &request))
		return dial_explain(flow->link.fd, errno, &flow->link.error);
	return 0;
}

/* The server fills each of its buffers with the pattern of its index. */
static int start(struct flow *flow, struct slot *slots, uint32_t index, uint64_t number,
		 uint64_t now)
{
	slots[index] = (struct slot){
		.started = now,
		.seed = flow->plan->mode == PERF_READ ? index : SMBRDMA_MAX_TRANSFERS + number,
	};
	return post(flow, index, &slots[index]);
}

/* Waits for completions, and returns how many there are. */
static int collect(struct flow *flow, struct smbrdma_completion *done)
{
	struct smbrdma_collect_req request = { (uintptr_t)done, flow->plan->depth, 0 };
	struct pollfd wait = { .fd = flow->link.fd, .events = POLLPRI };
	int count;

	do {
		count = poll(&wait, 1, SILENCE_SECONDS * 1000);
	} while (count < 0 && errno == EINTR);
	if (count <= 0)
		return dial_explain(flow->link.fd, count ? errno : EAGAIN, &flow->link.error);
	count = ioctl(flow->link.fd, SMBRDMA_IOC_COLLECT, &request);
	if (count < 0 || (!count && wait.revents & (POLLERR | POLLHUP)))
		return dial_explain(flow->link.fd, count ? errno : ECONNRESET, &flow->link.error);
	return count;
}

/* Returns 1 if the slot is free again, or 0 if a write is now being read back. */
static int complete(struct flow *flow, struct slot *slots, const struct smbrdma_completion *done,
		    uint64_t now)
{
	const struct perf_plan *plan = flow->plan;
	struct slot *slot = &slots[done->cookie];

	if (done->error)
		return dial_explain(flow->link.fd, done->error, &flow->link.error);
	if (!slot->reading_back)
		latency_add(flow->latency, now - slot->started);
	if (plan->verify && plan->mode == PERF_WRITE && !slot->reading_back) {
		slot->reading_back = true;
		return post(flow, done->cookie, slot);
	}
	if (plan->verify &&
	    !perf_matches(flow->memory + slot_offset(flow, done->cookie), plan->size, slot->seed))
		return corrupt(flow);
	flow->operations++;
	return 1;
}

static int run_transfers(struct flow *flow, uint64_t deadline)
{
	struct smbrdma_completion done[SMBRDMA_MAX_TRANSFERS] = {};
	struct slot slots[SMBRDMA_MAX_TRANSFERS] = {};
	uint64_t started = 0, now = monotonic_nsec();
	int result = 0;

	for (; !result && started < flow->plan->depth && wants_more(flow, started, now, deadline);
	     started++)
		result = start(flow, slots, started, started, now);
	while (result >= 0 && flow->operations < started) {
		int count = result = collect(flow, done);

		now = monotonic_nsec();
		for (int i = 0; i < count && result >= 0; i++) {
			result = complete(flow, slots, &done[i], now);
			if (result > 0 && wants_more(flow, started, now, deadline))
				result = start(flow, slots, done[i].cookie, started++, now);
		}
	}
	return result < 0 ? result : 0;
}

/* The answer proves that all that was sent or written before has arrived. */
static int finish(struct flow *flow)
{
	const struct perf_plan *plan = flow->plan;
	uint64_t frames = perf_is_rdma(plan->mode) ? 0 : flow->operations;
	struct perf_report report = {};
	int err;

	flow->frame[SMBRDMA_PREFIX_SIZE] = PERF_LAST;
	err = perf_send_frame(&flow->link, flow->frame, perf_frame_size(plan->mode, plan->size));
	err = err ?: perf_receive(&flow->link, &report, sizeof(report), sizeof(report));
	if (err < 0)
		return err;
	if (le64toh(report.frames) == frames && !report.corrupt)
		return 0;
	return error_set(&flow->link.error, EBADMSG,
			 "of %" PRIu64 " messages the server received %" PRIu64 ", %" PRIu64
			 " of them corrupted",
			 frames, le64toh(report.frames), le64toh(report.corrupt));
}

int flow_run(struct flow *flow, uint64_t deadline)
{
	int err = 0;

	if (perf_is_rdma(flow->plan->mode))
		err = run_transfers(flow, deadline);
	else if (flow->plan->mode != PERF_IDLE)
		err = run_frames(flow, deadline);
	return err ?: finish(flow);
}

void flow_close(struct flow *flow)
{
	close(flow->link.fd);
	perf_release(flow->memory, (size_t)flow->plan->size * buffer_count(flow->plan));
	free(flow->descriptors);
	free(flow->latency);
	free(flow->frame);
}
