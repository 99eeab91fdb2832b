/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The lease breaks that a client may not have received.
 *
 * Samba takes TCP's acknowledgement as proof that a break arrived, and here the
 * gateway's host gives that. If the RDMA connection is then cut, only the gateway
 * can send the break again. That needs no keys: breaks belong to no session.
 */
#ifndef CTL_GATEWAY_BREAKS_H
#define CTL_GATEWAY_BREAKS_H

#include "gateway/smb2/smb2.h"

#define BREAKS_MAX 256
/* A server has stopped waiting for the acknowledgement by then. */
#define BREAKS_LIFETIME_SEC 35

struct lease_break {
	uint8_t message[SMB2_LEASE_BREAK_SIZE];
	unsigned int age_sec;
};

struct breaks {
	struct lease_break *entries; /* oldest first; one for a lease */
	unsigned int count;
};

/* Both pass over elements of any other kind. */
void breaks_note_reply(struct breaks *breaks, const struct element *reply);
void breaks_note_request(struct breaks *breaks, const struct element *request);

/* Call once a second. */
void breaks_age(struct breaks *breaks);
void breaks_clear(struct breaks *breaks);

#endif
