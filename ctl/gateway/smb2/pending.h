/* SPDX-License-Identifier: GPL-2.0 */
/* The READs and WRITEs whose replies need translating, by MessageId. */
#ifndef CTL_GATEWAY_REQUESTS_H
#define CTL_GATEWAY_REQUESTS_H

#include <linux/smbrdma.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define REQUEST_HASH_BITS 7

struct request {
	struct request *next;
	uint64_t id;
	uint16_t command;
	uint32_t length; /* of its data; 0 if the reply is to be an error */
	struct region *region; /* its data, if the server reads or writes that in place */
	bool invalidate; /* the token of the first descriptor */
	uint32_t descriptor_count;
	struct smbrdma_descriptor descriptors[]; /* a listener's */
};

struct requests {
	struct request *buckets[1 << REQUEST_HASH_BITS];
	size_t count, descriptor_count;
};

struct request *requests_find(struct requests *requests, uint64_t id);
/* Returns a zeroed entry with room for the descriptors, or NULL. */
struct request *requests_add(struct requests *requests, uint64_t id, uint32_t descriptor_count);
/* These close the regions too. */
void requests_remove(struct requests *requests, struct request *request);
void requests_clear(struct requests *requests);

#endif
