/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The lease breaks that a client may not have received.
 *
 * Samba takes TCP's acknowledgement as proof that a break arrived, and here the
 * gateway's host gives that. If the RDMA connection is then cut, only the gateway
 * can send the break again. That needs no keys: breaks belong to no session.
 */
#ifndef CTL_GATEWAY_SMB2_LEASE_BREAK_H
#define CTL_GATEWAY_SMB2_LEASE_BREAK_H

#include "gateway/smb2/smb2.h"

#define LEASE_BREAKS_MAX 256
/* A server has stopped waiting for the acknowledgement by then. */
#define LEASE_BREAK_TIMEOUT_SEC 35

struct lease_break {
	uint8_t message[SMB2_LEASE_BREAK_SIZE];
	unsigned int age_sec;
};

struct lease_breaks {
	struct lease_break *entries; /* oldest first; one for a lease */
	unsigned int count;
};

/* Both pass over elements of any other kind. */
void lease_breaks_note_reply(struct lease_breaks *breaks, const struct element *reply);
void lease_breaks_note_request(struct lease_breaks *breaks, const struct element *request);

/* Call once a second. */
void lease_breaks_age(struct lease_breaks *breaks);
void lease_breaks_clear(struct lease_breaks *breaks);

#endif
