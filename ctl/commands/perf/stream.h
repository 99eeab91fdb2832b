/* SPDX-License-Identifier: GPL-2.0 */
/* One connection of the client. Calls return 0 or a negative errno, explained in @link.error. */
#ifndef CTL_COMMANDS_PERF_STREAM_H
#define CTL_COMMANDS_PERF_STREAM_H

#include <stdatomic.h>

#include "latency.h"
#include "perf.h"

struct stream {
	struct perf_link link;
	const struct perf_plan *plan;
	uint8_t *frame;
	uint8_t *memory; /* the pinned buffer for RDMA reads and writes */
	uint32_t handle;
	struct smbrdma_descriptor *descriptors;
	uint32_t descriptor_count;
	uint64_t operations;
	struct latency *latency;
};

/* Setting this ends every stream, as its deadline would. */
extern atomic_bool streams_stopped;

/* Allocates buffers and exchanges the greeting. The caller has already connected @link. */
int stream_prepare(struct stream *stream);
int stream_run(struct stream *stream, uint64_t deadline);
void stream_close(struct stream *stream);

#endif
