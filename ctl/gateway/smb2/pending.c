// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "lib/util.h"
#include "gateway/smb2/message.h"
#include "gateway/smb2/pending.h"

/* Large requests step MessageId by a power of two, so its low bits would not do. */
static struct request **bucket(struct requests *requests, uint64_t id)
{
	return &requests->buckets[id * 0x9e3779b97f4a7c15ULL >> (64 - REQUEST_HASH_BITS)];
}

struct request *requests_find(struct requests *requests, uint64_t id)
{
	struct request *request = *bucket(requests, id);

	while (request && request->id != id)
		request = request->next;
	return request;
}

struct request *requests_add(struct requests *requests, uint64_t id, uint32_t descriptor_count)
{
	struct request **head = bucket(requests, id);
	struct request *request;

	request = malloc(sizeof(*request) + descriptor_count * sizeof(request->descriptors[0]));
	if (!request)
		return NULL;
	*request = (struct request){
		.next = *head,
		.id = id,
		.descriptor_count = descriptor_count,
	};
	*head = request;
	requests->count++;
	requests->descriptor_count += descriptor_count;
	return request;
}

static void unlink_request(struct requests *requests, struct request **link)
{
	struct request *request = *link;

	*link = request->next;
	requests->count--;
	requests->descriptor_count -= request->descriptor_count;
	if (request->region)
		region_close(request->region);
	free(request);
}

void requests_remove(struct requests *requests, struct request *request)
{
	struct request **link = bucket(requests, request->id);

	while (*link != request)
		link = &(*link)->next;
	unlink_request(requests, link);
}

void requests_clear(struct requests *requests)
{
	for (size_t i = 0; i < ARRAY_SIZE(requests->buckets); i++) {
		while (requests->buckets[i])
			unlink_request(requests, &requests->buckets[i]);
	}
}
