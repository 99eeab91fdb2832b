// SPDX-License-Identifier: GPL-2.0
/* Building and checking the messages of [MS-SMBD]. */
#include "wire.h"

#define VERSION_1_0 0x0100
#define MIN_RECEIVE_SIZE 128U
#define MIN_FRAGMENTED_SIZE 131072U
#define MAX_FRAMED_SIZE ((u32)SMBRDMA_MAX_MESSAGE)

/* The last three fields of both negotiate messages */
struct wire_sizes {
	__le32 preferred_send;
	__le32 max_receive;
	__le32 max_fragmented;
};

/* [MS-SMBD] 2.2.1 */
struct wire_request {
	__le16 min_version;
	__le16 max_version;
	__le16 reserved;
	__le16 credits_requested;
	struct wire_sizes sizes;
};

/* [MS-SMBD] 2.2.2 */
struct wire_response {
	__le16 min_version;
	__le16 max_version;
	__le16 version;
	__le16 reserved;
	__le16 credits_requested;
	__le16 credits_granted;
	__le32 status;
	__le32 max_read_write;
	struct wire_sizes sizes;
};

_Static_assert(sizeof(struct wire_request) == SMBRDMA_REQUEST_SIZE, "request");
_Static_assert(sizeof(struct wire_response) == SMBRDMA_RESPONSE_SIZE, "reply");
_Static_assert(sizeof(struct wire_header) == SMBRDMA_HEADER_SIZE, "header");

static struct wire_sizes own_sizes(const struct smbrdma_terms *terms)
{
	struct wire_sizes sizes = {
		.preferred_send = cpu_to_le32(terms->send_size),
		.max_receive = cpu_to_le32(terms->receive_size),
		.max_fragmented = cpu_to_le32(terms->max_receive_message),
	};

	return sizes;
}

/* [MS-SMBD] 3.1.5.2. Like every builder, it returns the number of bytes that it wrote. */
u32 smbrdma_build_request(void *out, const struct smbrdma_terms *terms)
{
	struct wire_request request = {
		.min_version = cpu_to_le16(VERSION_1_0),
		.max_version = cpu_to_le16(VERSION_1_0),
		.credits_requested = cpu_to_le16(terms->credits_requested),
		.sizes = own_sizes(terms),
	};

	memcpy(out, &request, sizeof(request));
	return sizeof(request);
}

/* [MS-SMBD] 3.1.5.3 */
u32 smbrdma_build_response(void *out, const struct smbrdma_terms *terms, u32 granted)
{
	struct wire_response response = {
		.min_version = cpu_to_le16(VERSION_1_0),
		.max_version = cpu_to_le16(VERSION_1_0),
		.version = cpu_to_le16(VERSION_1_0),
		.credits_requested = cpu_to_le16(terms->credits_requested),
		.credits_granted = cpu_to_le16(granted),
		.max_read_write = cpu_to_le32(terms->max_read_write_size),
		.sizes = own_sizes(terms),
	};

	memcpy(out, &response, sizeof(response));
	return sizeof(response);
}

/* A negotiate response that reports a failure ([MS-SMBD] 3.1.5.3) */
u32 smbrdma_build_refusal(void *out, u32 status)
{
	struct wire_response response = {
		.min_version = cpu_to_le16(VERSION_1_0),
		.max_version = cpu_to_le16(VERSION_1_0),
		.status = cpu_to_le32(status),
	};

	memcpy(out, &response, sizeof(response));
	return sizeof(response);
}

/* [MS-SMBD] 3.1.5.4. header->offset is ignored: a payload always goes at SMBRDMA_DATA_OFFSET. */
u32 smbrdma_build_header(void *out, const struct smbrdma_header *header)
{
	struct wire_header wire = {
		.credits_requested = cpu_to_le16(header->credits_requested),
		.credits_granted = cpu_to_le16(header->credits_granted),
		.remaining = cpu_to_le32(header->remaining),
		.length = cpu_to_le32(header->length),
	};

	if (header->response_requested)
		wire.flags = cpu_to_le16(WIRE_RESPONSE_REQUESTED);
	if (header->length)
		wire.offset = cpu_to_le32(SMBRDMA_DATA_OFFSET);

	memcpy(out, &wire, sizeof(wire));
	if (!header->length)
		return sizeof(wire);

	memset((u8 *)out + sizeof(wire), 0, SMBRDMA_DATA_OFFSET - sizeof(wire));
	return SMBRDMA_DATA_OFFSET;
}

/*
 * The IRD/ORD header of [MS-SMBD] 6.1, which names no byte order; Linux and Samba use
 * big-endian.
 */
u32 smbrdma_build_depths(void *out, const struct smbrdma_depths *depths)
{
	__be32 wire[] = { cpu_to_be32(depths->ird), cpu_to_be32(depths->ord) };

	memcpy(out, wire, sizeof(wire));
	return sizeof(wire);
}

/* The checks and limits that both roles apply ([MS-SMBD] 3.1.5.6, 3.1.5.7) */
static enum smbrdma_reason agree(struct smbrdma_terms *terms, __le16 requested,
				 const struct wire_sizes *peer)
{
	u32 preferred_send = le32_to_cpu(peer->preferred_send);
	u32 max_receive = le32_to_cpu(peer->max_receive);
	u32 max_fragmented = le32_to_cpu(peer->max_fragmented);

	if (!requested)
		return SMBRDMA_REASON_NO_CREDITS_REQUESTED;
	if (max_receive < MIN_RECEIVE_SIZE)
		return SMBRDMA_REASON_BAD_RECEIVE_SIZE;
	if (max_fragmented < MIN_FRAGMENTED_SIZE)
		return SMBRDMA_REASON_BAD_FRAGMENTED_SIZE;

	terms->receive_size = min(terms->receive_size, preferred_send);
	terms->receive_size = max(terms->receive_size, MIN_RECEIVE_SIZE);
	terms->send_size = min(terms->send_size, max_receive);
	terms->max_send_message = min(max_fragmented, MAX_FRAMED_SIZE);
	terms->peer_credit_target = le16_to_cpu(requested);
	return SMBRDMA_REASON_NONE;
}

/* [MS-SMBD] 3.1.5.6 */
enum smbrdma_reason smbrdma_parse_request(const void *in, u32 size, struct smbrdma_terms *terms)
{
	struct wire_request request;

	if (size < sizeof(request))
		return SMBRDMA_REASON_SHORT_MESSAGE;
	memcpy(&request, in, sizeof(request));

	if (le16_to_cpu(request.min_version) > VERSION_1_0 ||
	    le16_to_cpu(request.max_version) < VERSION_1_0)
		return SMBRDMA_REASON_BAD_VERSION;
	return agree(terms, request.credits_requested, &request.sizes);
}

/* [MS-SMBD] 3.1.5.7 */
enum smbrdma_reason smbrdma_parse_response(const void *in, u32 size, struct smbrdma_terms *terms)
{
	struct wire_response response;

	if (size < sizeof(response))
		return SMBRDMA_REASON_SHORT_MESSAGE;
	memcpy(&response, in, sizeof(response));

	if (response.status)
		return SMBRDMA_REASON_NEGOTIATE_REFUSED;
	if (le16_to_cpu(response.version) != VERSION_1_0)
		return SMBRDMA_REASON_BAD_VERSION;
	if (!response.credits_granted)
		return SMBRDMA_REASON_NO_CREDITS_GRANTED;
	if (le32_to_cpu(response.sizes.preferred_send) > terms->receive_size)
		return SMBRDMA_REASON_BAD_SEND_SIZE;

	terms->credits_granted = le16_to_cpu(response.credits_granted);
	terms->max_read_write_size = min(terms->max_read_write_size,
					 le32_to_cpu(response.max_read_write));
	return agree(terms, response.credits_requested, &response.sizes);
}

/* Older Linux sends depths little-endian. No real depth is plausible in both byte orders. */
static u32 parse_depth(const u8 *in)
{
	__be32 big;
	__le32 little;

	memcpy(&big, in, sizeof(big));
	memcpy(&little, in, sizeof(little));
	if (be32_to_cpu(big) > U16_MAX && le32_to_cpu(little) <= U16_MAX)
		return le32_to_cpu(little);
	return be32_to_cpu(big);
}

/*
 * Reads the IRD/ORD header ([MS-SMBD] 6.1) from iWARP private data, if it has one. A
 * depth of 0, which 6.2 would reject, counts as not stated: Samba and older Linux send
 * it.
 */
bool smbrdma_parse_depths(const void *in, u32 size, struct smbrdma_depths *depths)
{
	if (!in || size < SMBRDMA_DEPTHS_SIZE)
		return false;

	depths->ird = parse_depth(in);
	depths->ord = parse_depth((const u8 *)in + sizeof(__be32));
	return true;
}

/*
 * Finds the descriptors that hold @length bytes, which is not 0, at @offset of the
 * peer's buffer ([MS-SMBD] 3.1.4.5, 3.1.4.6). It fails if @list is too short, or if the
 * address range of a descriptor that it needs wraps around.
 */
bool smbrdma_locate(const struct smbrdma_descriptor *list, u32 count, u64 offset, u32 length,
		    struct smbrdma_span *span)
{
	u32 i = 0;

	while (i < count && offset >= le32_to_cpu(list[i].length))
		offset -= le32_to_cpu(list[i++].length);
	span->first = i;
	span->skip = offset;

	for (; i < count && length; i++, offset = 0) {
		u32 size = le32_to_cpu(list[i].length);

		if (size && le64_to_cpu(list[i].offset) > U64_MAX - (size - 1))
			return false;
		length -= min(length, (u32)(size - offset));
	}
	span->count = i - span->first;
	return !length;
}
