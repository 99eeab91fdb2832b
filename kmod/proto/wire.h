/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The messages of [MS-SMBD] 2.2, and the checks of their fields. These functions are
 * pure, and also build in user space for tests and fuzzing. Those that check return
 * SMBRDMA_REASON_NONE, or the reason that the connection must end.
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
/* The receive for a negotiate message ([MS-SMBD] 3.1.4.1, 3.1.7.2) */
#define SMBRDMA_FIRST_RECEIVE_SIZE 512U

/* The NTSTATUS values of a failed negotiate response */
#define SMBRDMA_STATUS_NOT_SUPPORTED 0xc00000bbU
#define SMBRDMA_STATUS_NO_RESOURCES 0xc000009aU

/*
 * A connection's parameters, with their names in [MS-SMBD] 3.1.1.1. They begin as this
 * end's offer, which parsing the peer's negotiate message lowers and completes.
 */
struct smbrdma_terms {
	u32 credits_requested; /* SendCreditTarget */
	u32 send_size; /* MaxSendSize */
	u32 receive_size; /* MaxReceiveSize */
	u32 max_receive_message; /* MaxFragmentedRecvSize */
	u32 max_read_write_size; /* MaxReadWriteSize */
	/* Learned from the peer */
	u32 max_send_message; /* MaxFragmentedSendSize */
	u32 peer_credit_target; /* ReceiveCreditTarget */
	u32 credits_granted; /* the first SendCredits; 0 in an acceptor */
};

/* The header of a data transfer message ([MS-SMBD] 2.2.3), in host order */
struct smbrdma_header {
	u32 credits_requested;
	u32 credits_granted;
	bool response_requested;
	u32 remaining;
	u32 offset;
	u32 length;
};

/* How many RDMA Reads may be in flight ([MS-SMBD] 6) */
struct smbrdma_depths {
	u32 ird; /* incoming: issued by the peer */
	u32 ord; /* outgoing: issued by this end */
};

/* The part of a descriptor list that a transfer uses */
struct smbrdma_span {
	u32 first;
	u32 skip; /* bytes to skip in the first descriptor */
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
