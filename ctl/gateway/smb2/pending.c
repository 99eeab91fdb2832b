// SPDX-License-Identifier: GPL-2.0
/* A hash table of the requests that await a reply, keyed by MessageId. */
#include <stdlib.h>

#include "gateway/smb2/message.h"
#include "gateway/smb2/pending.h"
#include "lib/util.h"

/*
 * Hash by multiplication, not by the low bits: a multi-credit request consumes several
 * MessageIds ([MS-SMB2] 3.2.4.1.3), so large I/O steps them by a power of two.
 */
static struct pending_request **bucket(struct pending_table *requests, uint64_t id)
{
	return &requests->buckets[id * 0x9e3779b97f4a7c15ULL >> (64 - PENDING_HASH_BITS)];
}

struct pending_request *pending_find(struct pending_table *requests, uint64_t id)
{
	struct pending_request *request = *bucket(requests, id);

	while (request && request->id != id)
		request = request->next;
	return request;
}

struct pending_request *pending_add(struct pending_table *requests, uint64_t id,
				    uint32_t descriptor_count)
{
	struct pending_request **head = bucket(requests, id);
	struct pending_request *request;

	request = malloc(sizeof(*request) + descriptor_count * sizeof(request->descriptors[0]));
	if (!request)
		return NULL;
	*request = (struct pending_request){
		.next = *head,
		.id = id,
		.descriptor_count = descriptor_count,
	};
	*head = request;
	requests->count++;
	requests->descriptor_count += descriptor_count;
	return request;
}

static void unlink_request(struct pending_table *requests, struct pending_request **link)
{
	struct pending_request *request = *link;

	*link = request->next;
	requests->count--;
	requests->descriptor_count -= request->descriptor_count;
	if (request->payload)
		payload_release(request->payload);
	free(request);
}

void pending_remove(struct pending_table *requests, struct pending_request *request)
{
	struct pending_request **link = bucket(requests, request->id);

	while (*link != request)
		link = &(*link)->next;
	unlink_request(requests, link);
}

void pending_clear(struct pending_table *requests)
{
	for (size_t i = 0; i < ARRAY_SIZE(requests->buckets); i++) {
		while (requests->buckets[i])
			unlink_request(requests, &requests->buckets[i]);
	}
}
