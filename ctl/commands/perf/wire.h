/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the two ends of "perf" say to each other, in little-endian:
 *
 *	client				server
 *	struct perf_hello	->
 *				<-	struct perf_welcome, and descriptors
 *	frames or transfers	->	(echoes the frames in PERF_ECHO)
 *	a PERF_LAST frame	->
 *				<-	struct perf_result
 *
 * After the hello all of the client's frames have one size, and begin with PERF_MORE or PERF_LAST.
 * A hello with the mode PERF_ORDERS starts the exchange of orders.h instead.
 *
 * This is a released interface: it only grows, by new modes and new orders.
 */
#ifndef CTL_COMMANDS_PERF_WIRE_H
#define CTL_COMMANDS_PERF_WIRE_H

#include <linux/smbrdma.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/error.h"

#define PERF_PORT 15445
#define PERF_MAGIC "smbperf1"
#define PERF_MAX_MEMORY (256U << 20) /* for one connection */
#define PERF_STACK_SIZE (128 << 10)
#define PERF_SILENCE_SECONDS 120
/* How every release refuses a mode that it does not know */
#define PERF_UNKNOWN_REQUEST "the request is from another program or release"

enum perf_mode {
	PERF_ECHO,
	PERF_SEND,
	PERF_READ,
	PERF_WRITE,
	PERF_IDLE,
	PERF_NR_MODES,
	PERF_ORDERS = 64, /* for "selftest"; it measures nothing */
};
enum {
	PERF_MORE,
	PERF_LAST
};

struct perf_hello {
	char magic[8];
	__le32 mode;
	__le32 size;
	__le32 slots; /* how many buffers of @size the server registers */
	__le32 verify;
};

struct perf_welcome {
	char magic[8];
	char refusal[184]; /* empty if the test may start */
};

struct perf_result {
	__le64 frames; /* received, not counting PERF_LAST */
	__le64 corrupt;
};

/* One end of a connection. Calls return 0 or a negative errno, with the cause in @error. */
struct perf_link {
	int fd;
	uint64_t deadline; /* as monotonic_nsec(), or 0; past it, calls fail with -EAGAIN */
	struct error error;
};

static inline bool perf_is_rdma(enum perf_mode mode)
{
	return mode == PERF_READ || mode == PERF_WRITE;
}

static inline uint32_t perf_frame_size(enum perf_mode mode, uint32_t size)
{
	return mode == PERF_ECHO || mode == PERF_SEND ? size : 1;
}

/* A @frame has SMBRDMA_PREFIX_SIZE bytes of room before its @size bytes. */
int perf_send_frame(struct perf_link *link, uint8_t *frame, uint32_t size);
int perf_receive_frame(struct perf_link *link, uint8_t *frame, uint32_t size);

int perf_send(struct perf_link *link, const void *head, size_t head_size, const void *tail,
	      size_t tail_size);
/* Receives a message of @least to @most bytes, and returns its size. */
int perf_receive(struct perf_link *link, void *message, size_t least, size_t most);

/* Both wait until the deadline, or else for PERF_SILENCE_SECONDS. This returns poll()'s revents. */
int perf_await(struct perf_link *link, short events);
/* Takes up to @room completions, and returns how many. */
int perf_collect(struct perf_link *link, struct smbrdma_completion *done, uint32_t room);
bool perf_has_ended(const struct perf_link *link);
/* Makes close() disconnect at once, and not wait for a peer that may never answer. */
void perf_abort_on_close(struct perf_link *link);

/* Returns zeroed memory, pinned as the socket's buffer *@handle, or NULL. */
void *perf_allocate(struct perf_link *link, size_t size, uint32_t *handle);
void perf_release(void *memory, size_t size);

/* The pattern differs with the seed and the position, so stale and misplaced data both show. */
void perf_fill(uint8_t *data, size_t size, uint64_t seed);
bool perf_matches(const uint8_t *data, size_t size, uint64_t seed);

#endif
