/* SPDX-License-Identifier: GPL-2.0 */
/* The READs and WRITEs whose replies need translating, by MessageId. */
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
	uint32_t length; /* of its data; 0 if the reply is to be an error */
	struct payload *payload; /* its data, if the server reads or writes that in place */
	bool invalidate; /* the token of the first descriptor */
	uint32_t descriptor_count;
	struct smbrdma_descriptor descriptors[]; /* a listener's */
};

struct pending_table {
	struct pending_request *buckets[1 << PENDING_HASH_BITS];
	size_t count, descriptor_count;
};

struct pending_request *pending_find(struct pending_table *requests, uint64_t id);
/* Returns a zeroed entry with room for the descriptors, or NULL. */
struct pending_request *pending_add(struct pending_table *requests, uint64_t id,
				    uint32_t descriptor_count);
/* These close the regions too. */
void pending_remove(struct pending_table *requests, struct pending_request *request);
void pending_clear(struct pending_table *requests);

#endif
