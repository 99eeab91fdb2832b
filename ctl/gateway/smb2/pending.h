/* SPDX-License-Identifier: GPL-2.0 */
/* The pending READs and WRITEs whose replies need translating. */
#ifndef CTL_GATEWAY_SMB2_PENDING_H
#define CTL_GATEWAY_SMB2_PENDING_H

#include <linux/smbrdma.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PENDING_HASH_BITS 7

struct pending_request {
	struct pending_request *next;
	uint64_t id;
	uint16_t command;
	uint32_t length; /* bytes to move by RDMA; 0 if the server is to reject the request */
	struct payload *payload; /* set if the server reads or writes the data in place */
	bool invalidate; /* the reply invalidates the first descriptor's rkey */
	uint32_t descriptor_count;
	struct smbrdma_descriptor descriptors[]; /* the client's, kept only by a listener */
};

struct pending_table {
	struct pending_request *buckets[1 << PENDING_HASH_BITS];
	size_t count, descriptor_count;
};

struct pending_request *pending_find(struct pending_table *requests, uint64_t id);
/* Returns a zeroed entry with room for the descriptors, or NULL. */
struct pending_request *pending_add(struct pending_table *requests, uint64_t id,
				    uint32_t descriptor_count);
/* Removing a request frees it, and releases its payload. */
void pending_remove(struct pending_table *requests, struct pending_request *request);
void pending_clear(struct pending_table *requests);

#endif
