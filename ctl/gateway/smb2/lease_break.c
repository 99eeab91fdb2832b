// SPDX-License-Identifier: GPL-2.0
/*
 * Tracks Lease Break Notifications ([MS-SMB2] 2.2.23.2) until the client acknowledges
 * them (2.2.24.2), or they time out. A break from a read lease is never acknowledged
 * (3.3.4.7).
 */
#include <stdlib.h>

#include "gateway/smb2/lease_break.h"

#define LEASE_KEY_SIZE 16

/* Lease and oplock messages share a command code, and differ in their StructureSize. */
static bool is_about_lease(const struct smb2_element *element, uint32_t size)
{
	return element_command(element) == SMB2_OPLOCK_BREAK && element->length >= size &&
	       get_le16(element->data + SMB2_STRUCTURE_SIZE) == size - SMB2_HEADER_SIZE;
}

static void forget(struct lease_breaks *breaks, unsigned int index)
{
	breaks->count--;
	memmove(&breaks->entries[index], &breaks->entries[index + 1],
		(breaks->count - index) * sizeof(breaks->entries[0]));
}

static void forget_lease(struct lease_breaks *breaks, const struct smb2_element *element)
{
	for (unsigned int i = 0; i < breaks->count; i++) {
		if (!memcmp(breaks->entries[i].message + SMB2_LEASE_KEY,
			    element->data + SMB2_LEASE_KEY, LEASE_KEY_SIZE)) {
			forget(breaks, i);
			return;
		}
	}
}

void lease_breaks_note_reply(struct lease_breaks *breaks, const struct smb2_element *reply)
{
	struct lease_break *entry;

	if (element_id(reply) != SMB2_UNSOLICITED || !is_about_lease(reply, SMB2_LEASE_BREAK_SIZE))
		return;
	/*
	 * Skip a break that is compounded, or signed: a signature is valid only on its own
	 * channel.
	 */
	if (element_has_flag(reply, SMB2_FLAG_SIGNED) || get_le32(reply->data + SMB2_HEADER_NEXT))
		return;
	if (!breaks->entries) {
		breaks->entries = malloc(LEASE_BREAKS_MAX * sizeof(*entry));
		breaks->count = 0;
	}
	if (!breaks->entries)
		return;

	forget_lease(breaks, reply);
	if (breaks->count == LEASE_BREAKS_MAX)
		forget(breaks, 0);
	entry = &breaks->entries[breaks->count++];
	memcpy(entry->message, reply->data, sizeof(entry->message));
	entry->age_sec = 0;
}

void lease_breaks_note_request(struct lease_breaks *breaks, const struct smb2_element *request)
{
	if (is_about_lease(request, SMB2_LEASE_ACK_SIZE))
		forget_lease(breaks, request);
}

void lease_breaks_age(struct lease_breaks *breaks)
{
	for (unsigned int i = 0; i < breaks->count; i++)
		breaks->entries[i].age_sec++;
	while (breaks->count && breaks->entries[0].age_sec > LEASE_BREAK_TIMEOUT_SEC)
		forget(breaks, 0);
	if (!breaks->count)
		lease_breaks_clear(breaks);
}

void lease_breaks_clear(struct lease_breaks *breaks)
{
	free(breaks->entries);
	*breaks = (struct lease_breaks){};
}
