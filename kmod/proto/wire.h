/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The wire format and every check of what a peer sends. These functions are
 * pure, and also build in user space. Those that check return
 * SMBRDMA_REASON_NONE, or why the connection must end.
 */
#ifndef _SMBRDMA_PROTO_WIRE_H
#define _SMBRDMA_PROTO_WIRE_H

#include <linux/smbrdma.h>

#include "portable.h"

#define SMBRDMA_REQUEST_SIZE 20U
#define SMBRDMA_RESPONSE_SIZE 32U
#define SMBRDMA_HEADER_SIZE 20U
#define SMBRDMA_DATA_OFFSET 24U
#define SMBRDMA_DEPTHS_SIZE 8U
#define SMBRDMA_FIRST_RECEIVE_SIZE 512U

#define SMBRDMA_STATUS_NOT_SUPPORTED 0xc00000bbU
#define SMBRDMA_STATUS_NO_RESOURCES 0xc000009aU

/* One end's offer, which negotiation turns into the terms that it obeys. */
struct smbrdma_terms {
	u32 credits_requested;
	u32 send_size;
	u32 receive_size;
	u32 max_receive_message;
	u32 max_read_write_size;
	/* Learned from the peer */
	u32 max_send_message;
	u32 peer_credit_target;
	u32 credits_granted;
};

/* A data transfer message's header */
struct smbrdma_header {
	u32 credits_requested;
	u32 credits_granted;
	bool response_requested;
	u32 remaining;
	u32 offset;
	u32 length;
};

/* RDMA reads in flight: those taken from the peer, and those sent to it */
struct smbrdma_depths {
	u32 ird;
	u32 ord;
};

/* The part of a descriptor list that a transfer uses */
struct smbrdma_span {
	u32 first;
	u32 skip; /* bytes of the first entry */
	u32 count;
};

u32 smbrdma_build_request(void *out, const struct smbrdma_terms *terms);
u32 smbrdma_build_response(void *out, const struct smbrdma_terms *terms, u32 granted);
u32 smbrdma_build_refusal(void *out, u32 status);
u32 smbrdma_build_header(void *out, const struct smbrdma_header *header);
u32 smbrdma_build_depths(void *out, const struct smbrdma_depths *depths);

enum smbrdma_reason smbrdma_parse_request(const void *in, u32 size, struct smbrdma_terms *terms);
enum smbrdma_reason smbrdma_parse_response(const void *in, u32 size, struct smbrdma_terms *terms);
enum smbrdma_reason smbrdma_parse_header(const void *in, u32 size,
					 const struct smbrdma_terms *terms,
					 struct smbrdma_header *header);
enum smbrdma_reason smbrdma_check_fragment(u32 *missing, const struct smbrdma_header *header);
bool smbrdma_parse_depths(const void *in, u32 size, struct smbrdma_depths *depths);

bool smbrdma_locate(const struct smbrdma_descriptor *list, u32 count, u64 offset, u32 length,
		    struct smbrdma_span *span);

#endif /* _SMBRDMA_PROTO_WIRE_H */
