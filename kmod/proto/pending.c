// SPDX-License-Identifier: GPL-2.0
/* A hash table of the requests that await a reply, keyed by MessageId. */
#include "pending.h"

/*
 * The client chooses MessageIds, so the hash is keyed. It mixes all bits: a multi-credit
 * request consumes several ([MS-SMB2] 3.2.4.1.3), so large I/O steps them by a power of two.
 */
static struct smb2_pending **bucket(struct smb2_pending_table *table, u64 id)
{
	const u64 golden_ratio = 0x9e3779b97f4a7c15ULL;
	u64 hash = (id ^ table->key) * golden_ratio;

	hash = (hash ^ hash >> 32) * golden_ratio;
	return &table->buckets[hash >> (64 - SMB2_PENDING_HASH_BITS)];
}

struct smb2_pending *smbrdma_pending_find(struct smb2_pending_table *table, u64 id)
{
	struct smb2_pending *request = *bucket(table, id);

	while (request && request->id != id)
		request = request->next;
	return request;
}

/* Looks at every entry. */
bool smbrdma_pending_has_session(const struct smb2_pending_table *table, u64 session)
{
	const struct smb2_pending *request;
	int i;

	for (i = 0; i < 1 << SMB2_PENDING_HASH_BITS; i++)
		for (request = table->buckets[i]; request; request = request->next)
			if (request->session == session)
				return true;
	return false;
}

/* Returns a zeroed entry with room for the descriptors, or NULL. */
struct smb2_pending *smbrdma_pending_add(struct smb2_pending_table *table, u64 id,
					 u32 nr_descriptors)
{
	struct smb2_pending **head, *request;

	if (!table->key)
		table->key = smbrdma_random() | 1;
	head = bucket(table, id);
	request = smbrdma_alloc(sizeof(*request) + nr_descriptors * sizeof(*request->descriptors));
	if (!request)
		return NULL;
	*request = (struct smb2_pending){
		.next = *head,
		.id = id,
		.nr_descriptors = nr_descriptors,
	};
	*head = request;
	table->count++;
	table->nr_descriptors += nr_descriptors;
	return request;
}

static void unlink_request(struct smb2_pending_table *table, struct smb2_pending **link)
{
	struct smb2_pending *request = *link;

	*link = request->next;
	table->count--;
	table->nr_descriptors -= request->nr_descriptors;
	if (request->payload)
		request->payload->release(request->payload);
	smbrdma_free(request);
}

/* Frees @request, and releases its payload. */
void smbrdma_pending_remove(struct smb2_pending_table *table, struct smb2_pending *request)
{
	struct smb2_pending **link = bucket(table, request->id);

	while (*link != request)
		link = &(*link)->next;
	unlink_request(table, link);
}

void smbrdma_pending_clear(struct smb2_pending_table *table)
{
	int i;

	for (i = 0; i < 1 << SMB2_PENDING_HASH_BITS; i++)
		while (table->buckets[i])
			unlink_request(table, &table->buckets[i]);
}
