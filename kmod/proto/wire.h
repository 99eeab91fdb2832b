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
/* Our own: the private data, with its NUL, that rejects a request for a released address */
#define SMBRDMA_REJECT_RELEASED "released"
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
bool smbrdma_parse_depths(const void *in, u32 size, struct smbrdma_depths *depths);

bool smbrdma_locate(const struct smbrdma_descriptor *list, u32 count, u64 offset, u32 length,
		    struct smbrdma_span *span);

/* Every fragment passes through the rest of this file, so it is inline. */

#define WIRE_RESPONSE_REQUESTED 0x0001

/* [MS-SMBD] 2.2.3 */
struct wire_header {
	__le16 credits_requested;
	__le16 credits_granted;
	__le16 flags;
	__le16 reserved;
	__le32 remaining;
	__le32 offset;
	__le32 length;
} __packed;

/*
 * The checks of [MS-SMBD] 3.1.5.8. It also refuses a message above the negotiated size,
 * and a payload that overlaps the header.
 */
static inline enum smbrdma_reason smbrdma_parse_header(const void *in, u32 size,
						       const struct smbrdma_terms *terms,
						       struct smbrdma_header *header)
{
	const struct wire_header *wire = in;

	if (size < sizeof(*wire))
		return SMBRDMA_REASON_SHORT_MESSAGE;
	if (size > terms->receive_size)
		return SMBRDMA_REASON_LONG_MESSAGE;

	header->credits_requested = le16_to_cpu(wire->credits_requested);
	header->credits_granted = le16_to_cpu(wire->credits_granted);
	header->response_requested = le16_to_cpu(wire->flags) & WIRE_RESPONSE_REQUESTED;
	header->remaining = le32_to_cpu(wire->remaining);
	header->offset = le32_to_cpu(wire->offset);
	header->length = le32_to_cpu(wire->length);

	if (!header->credits_requested)
		return SMBRDMA_REASON_NO_CREDITS_REQUESTED;
	if (header->offset % 8 || (header->length && header->offset < SMBRDMA_DATA_OFFSET))
		return SMBRDMA_REASON_BAD_DATA_OFFSET;
	if ((u64)header->offset + header->length > size)
		return SMBRDMA_REASON_BAD_DATA_LENGTH;
	if ((u64)header->length + header->remaining > terms->max_receive_message)
		return SMBRDMA_REASON_MESSAGE_TOO_LARGE;
	return SMBRDMA_REASON_NONE;
}

/*
 * Checks a fragment against *@missing, the bytes that the message in progress still
 * lacks (FragmentReassemblyRemaining in [MS-SMBD] 3.1.5.8), and updates that. Older
 * Linux sends empty messages between fragments, so those count as no part of any
 * message.
 */
static inline enum smbrdma_reason smbrdma_check_fragment(u32 *missing,
							 const struct smbrdma_header *header)
{
	u32 announced = header->length + header->remaining;

	if (!announced)
		return SMBRDMA_REASON_NONE;
	if (*missing && announced != *missing)
		return SMBRDMA_REASON_BAD_FRAGMENT;

	*missing = header->remaining;
	return SMBRDMA_REASON_NONE;
}

#endif /* _SMBRDMA_PROTO_WIRE_H */
