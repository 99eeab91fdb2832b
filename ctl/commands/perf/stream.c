// SPDX-License-Identifier: GPL-2.0
/* Runs the test on one of the client's connections: messages, or RDMA reads or writes. */
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lib/json.h"
#include "lib/socket.h"
#include "lib/units.h"
#include "lib/util.h"
#include "stream.h"

/* One RDMA transfer in flight. Its completion's cookie is the slot's index. */
struct slot {
	uint64_t started, seed;
	bool reading_back;
};

atomic_bool streams_stopped;

/* Transfers share one buffer unless their data is checked, as in the perftest tools. */
static uint32_t buffer_count(const struct perf_plan *plan)
{
	return plan->verify ? plan->depth : 1;
}

static size_t frame_room(const struct perf_plan *plan)
{
	return SMBRDMA_PREFIX_SIZE + perf_frame_size(plan->mode, plan->size);
}

static int check_size(struct stream *stream)
{
	const struct perf_plan *plan = stream->plan;
	bool rdma = perf_is_rdma(plan->mode);
	struct smbrdma_info info;
	uint32_t most;
	int err = socket_read_info(stream->link.fd, &info, &stream->link.error);

	most = rdma ? info.max_read_write_size : info.max_send_message;
	if (plan->mode == PERF_ECHO && info.max_receive_message < most)
		most = info.max_receive_message;
	if (err || plan->size <= most)
		return err;
	return error_set(&stream->link.error, EMSGSIZE,
			 "--size is above the %s that was negotiated, %s",
			 rdma ? "max-read-write-size" : "max-fragmented-size",
			 exact_bytes_text(most));
}

static int greet(struct stream *stream)
{
	const struct perf_plan *plan = stream->plan;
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
	int size = perf_send(&stream->link, &hello, sizeof(hello), NULL, 0);

	size = size ?: perf_receive(&stream->link, &reply, sizeof(reply.welcome), sizeof(reply));
	if (size < 0)
		return size;
	if (memcmp(reply.welcome.magic, hello.magic, sizeof(hello.magic)))
		return error_set(&stream->link.error, EPROTO, "the peer is not a perf server");
	if (*reply.welcome.refusal)
		return error_set(&stream->link.error, ECONNREFUSED, "the server says: %.*s",
				 (int)sizeof(reply.welcome.refusal), reply.welcome.refusal);
	stream->descriptor_count = (size - sizeof(reply.welcome)) / sizeof(*stream->descriptors);
	stream->descriptors =
		checked(calloc(stream->descriptor_count + 1, sizeof(*stream->descriptors)));
	memcpy(stream->descriptors, reply.descriptors,
	       stream->descriptor_count * sizeof(*stream->descriptors));
	return 0;
}

int stream_prepare(struct stream *stream)
{
	const struct timeval silence = { .tv_sec = PERF_SILENCE_SECONDS };
	const struct perf_plan *plan = stream->plan;
	int err = check_size(stream);

	if (err)
		return err;
	setsockopt(stream->link.fd, SOL_SOCKET, SO_RCVTIMEO, &silence, sizeof(silence));
	setsockopt(stream->link.fd, SOL_SOCKET, SO_SNDTIMEO, &silence, sizeof(silence));
	stream->frame = checked(calloc(1, frame_room(plan)));
	if (plan->mode != PERF_IDLE && plan->mode != PERF_SEND)
		stream->latency = checked(calloc(1, sizeof(*stream->latency)));
	if (perf_is_rdma(plan->mode)) {
		stream->memory = perf_allocate(&stream->link,
					       (size_t)plan->size * buffer_count(plan),
					       &stream->handle);
		if (!stream->memory)
			return -ENOMEM;
	}
	return greet(stream);
}

static bool wants_more(const struct stream *stream, uint64_t started, uint64_t now,
		       uint64_t deadline)
{
	return started < stream->plan->count && now < deadline &&
	       !atomic_load_explicit(&streams_stopped, memory_order_relaxed);
}

static int corrupt(struct stream *stream)
{
	return error_set(&stream->link.error, EBADMSG,
			 "data was corrupted, after %" PRIu64 " operations", stream->operations);
}

static int run_frames(struct stream *stream, uint64_t deadline)
{
	const struct perf_plan *plan = stream->plan;
	uint8_t *data = stream->frame + SMBRDMA_PREFIX_SIZE + 1;
	uint64_t now = monotonic_nsec();

	for (; wants_more(stream, stream->operations, now, deadline); stream->operations++) {
		uint64_t started = now;
		int err;

		if (plan->verify)
			perf_fill(data, plan->size - 1, stream->operations);
		err = perf_send_frame(&stream->link, stream->frame, plan->size);
		if (!err && plan->mode == PERF_ECHO) {
			if (plan->verify)
				memset(data, 0, plan->size - 1);
			err = perf_receive_frame(&stream->link, stream->frame, plan->size);
			if (!err && plan->verify &&
			    !perf_matches(data, plan->size - 1, stream->operations))
				err = corrupt(stream);
		}
		if (err)
			return err;
		now = monotonic_nsec();
		if (plan->mode == PERF_ECHO)
			latency_add(stream->latency, now - started);
	}
	return 0;
}

static uint32_t slot_offset(const struct stream *stream, uint32_t index)
{
	return stream->plan->verify ? index * stream->plan->size : 0;
}

static int post(struct stream *stream, uint32_t index, const struct slot *slot)
{
	bool writing = stream->plan->mode == PERF_WRITE && !slot->reading_back;
	struct smbrdma_transfer_req request = {
		.cookie = index,
		.buffer = stream->handle,
		.offset = slot_offset(stream, index),
		.length = stream->plan->size,
		.descriptors = (uintptr_t)stream->descriptors,
		.count = stream->descriptor_count,
		.remote_offset = slot_offset(stream, index),
	};

	if (stream->plan->verify && writing)
		perf_fill(stream->memory + request.offset, request.length, slot->seed);
	else if (stream->plan->verify)
		memset(stream->memory + request.offset, 0, request.length);
	if (ioctl(stream->link.fd, writing ? SMBRDMA_IOC_WRITE : SMBRDMA_IOC_READ, &request))
		return socket_explain(stream->link.fd, errno, &stream->link.error);
	return 0;
}

/* To verify a read, use the slot's index as the seed: the server filled its buffers that way. */
static int start(struct stream *stream, struct slot *slots, uint32_t index, uint64_t number,
		 uint64_t now)
{
	slots[index] = (struct slot){
		.started = now,
		.seed = stream->plan->mode == PERF_READ ? index : SMBRDMA_MAX_TRANSFERS + number,
	};
	return post(stream, index, &slots[index]);
}

/* Returns 1 if the slot is free again, or 0 if a write is now being read back. */
static int complete(struct stream *stream, struct slot *slots,
		    const struct smbrdma_completion *done, uint64_t now)
{
	const struct perf_plan *plan = stream->plan;
	struct slot *slot = &slots[done->cookie];

	if (done->error)
		return socket_explain(stream->link.fd, done->error, &stream->link.error);
	if (!slot->reading_back)
		latency_add(stream->latency, now - slot->started);
	if (plan->verify && plan->mode == PERF_WRITE && !slot->reading_back) {
		slot->reading_back = true;
		return post(stream, done->cookie, slot);
	}
	if (plan->verify && !perf_matches(stream->memory + slot_offset(stream, done->cookie),
					  plan->size, slot->seed))
		return corrupt(stream);
	stream->operations++;
	return 1;
}

static int run_transfers(struct stream *stream, uint64_t deadline)
{
	struct smbrdma_completion done[SMBRDMA_MAX_TRANSFERS] = {};
	struct slot slots[SMBRDMA_MAX_TRANSFERS] = {};
	uint64_t started = 0, now = monotonic_nsec();
	int result = 0;

	for (;
	     !result && started < stream->plan->depth && wants_more(stream, started, now, deadline);
	     started++)
		result = start(stream, slots, started, started, now);
	while (result >= 0 && stream->operations < started) {
		int count = result = perf_collect(&stream->link, done, stream->plan->depth);

		now = monotonic_nsec();
		for (int i = 0; i < count && result >= 0; i++) {
			result = complete(stream, slots, &done[i], now);
			if (result > 0 && wants_more(stream, started, now, deadline))
				result = start(stream, slots, done[i].cookie, started++, now);
		}
	}
	return result < 0 ? result : 0;
}

/*
 * Sends PERF_LAST and checks the server's result, whose arrival proves that all earlier messages
 * and RDMA writes were delivered.
 */
static int finish(struct stream *stream)
{
	const struct perf_plan *plan = stream->plan;
	uint64_t frames = perf_is_rdma(plan->mode) ? 0 : stream->operations;
	struct perf_result outcome = {};
	int err;

	stream->frame[SMBRDMA_PREFIX_SIZE] = PERF_LAST;
	err = perf_send_frame(&stream->link, stream->frame,
			      perf_frame_size(plan->mode, plan->size));
	err = err ?: perf_receive(&stream->link, &outcome, sizeof(outcome), sizeof(outcome));
	if (err < 0)
		return err;
	if (le64toh(outcome.frames) == frames && !outcome.corrupt)
		return 0;
	return error_set(&stream->link.error, EBADMSG,
			 "of %" PRIu64 " messages the server received %" PRIu64 ", %" PRIu64
			 " of them corrupted",
			 frames, le64toh(outcome.frames), le64toh(outcome.corrupt));
}

int stream_run(struct stream *stream, uint64_t deadline)
{
	int err = 0;

	if (perf_is_rdma(stream->plan->mode))
		err = run_transfers(stream, deadline);
	else if (stream->plan->mode != PERF_IDLE)
		err = run_frames(stream, deadline);
	return err ?: finish(stream);
}

void stream_close(struct stream *stream)
{
	close(stream->link.fd);
	perf_release(stream->memory, (size_t)stream->plan->size * buffer_count(stream->plan));
	free(stream->descriptors);
	free(stream->latency);
	free(stream->frame);
}
