/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The lease breaks that a client may not have received.
 *
 * Samba takes TCP's acknowledgement as proof that a break arrived, but here that comes from the
 * gateway's host. If the RDMA connection is then cut, only the gateway can send the break again,
 * on another channel. It needs no keys for that, since a lease break belongs to no session.
 */
#ifndef CTL_GATEWAY_SMB2_LEASE_BREAK_H
#define CTL_GATEWAY_SMB2_LEASE_BREAK_H

#include <stdint.h>

#include "proto/smb2.h"

#define LEASE_BREAKS_MAX 256
/*
 * How long Windows waits for an acknowledgement: [MS-SMB2] 3.3.2.5, and the product
 * note to 3.3.4.7.
 */
#define LEASE_BREAK_TIMEOUT_SEC 35

struct lease_break {
	uint8_t message[SMB2_LEASE_BREAK_SIZE];
	unsigned int age_sec;
};

struct lease_breaks {
	struct lease_break *entries; /* oldest first; at most one for each LeaseKey */
	unsigned int count;
};

/* Remember a notification, and forget it on its acknowledgement. Both ignore other elements. */
void lease_breaks_note_reply(struct lease_breaks *breaks, const struct smb2_element *reply);
void lease_breaks_note_request(struct lease_breaks *breaks, const struct smb2_element *request);

/* Call once a second, to drop the breaks that have timed out. */
void lease_breaks_age(struct lease_breaks *breaks);
void lease_breaks_clear(struct lease_breaks *breaks);

#endif
