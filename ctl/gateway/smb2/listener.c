// SPDX-License-Identifier: GPL-2.0
/*
 * A listener's translation. The client uses RDMA channels and the TCP server knows only inline
 * data, so the gateway does the RDMA server's part of READ ([MS-SMB2] 3.3.5.12) and WRITE
 * (3.3.5.13).
 */
#include "gateway/smb2/translate.h"

#define DESCRIPTOR_SIZE sizeof(struct smbrdma_descriptor)

/* An array of buffer descriptors ([MS-SMBD] 2.2.3.1) inside a request, at any alignment. */
struct descriptor_list {
	const uint8_t *data;
	uint32_t count;
};

static uint32_t descriptor_length(const struct descriptor_list *list, uint32_t index)
{
	return get_le32(list->data + index * DESCRIPTOR_SIZE +
			offsetof(struct smbrdma_descriptor, length));
}

/* Drops the descriptors that @length bytes do not need. Returns false if they cover too few. */
static bool trim_descriptors(struct descriptor_list *list, uint32_t length)
{
	uint64_t total = 0;

	for (uint32_t i = 0; i < list->count; i++) {
		total += descriptor_length(list, i);
		if (total >= length) {
			list->count = i + 1;
			return true;
		}
	}
	return false;
}

/*
 * Which 3.x dialects allow which Channel: [MS-SMB2] 3.3.5.12, 3.3.5.13. The gateway
 * also refuses a Channel on 2.x, where the server would not check it. Before NEGOTIATE
 * (dialect 0) either RDMA channel passes, since the server refuses any READ or WRITE
 * then.
 */
static bool dialect_has_channel(uint16_t dialect, uint32_t channel)
{
	if (channel == SMB2_CHANNEL_RDMA)
		return !dialect || dialect >= SMB2_DIALECT_300;
	if (channel == SMB2_CHANNEL_RDMA_INVALIDATE)
		return !dialect || dialect >= SMB2_DIALECT_302;
	return false;
}

/* Returns an empty list if Channel is invalid or the descriptors lie outside the request. */
static struct descriptor_list find_descriptors(const struct translator *translator,
					       const struct element *element,
					       const uint8_t *channel)
{
	uint32_t offset = get_le16(channel + SMB2_CHANNEL_INFO_OFFSET);
	uint32_t length = get_le16(channel + SMB2_CHANNEL_INFO_LENGTH);

	if (!dialect_has_channel(translator->dialect, get_le32(channel)) ||
	    !element_holds(element, SMB2_IO_SIZE, offset, length))
		return (struct descriptor_list){ element->data, 0 };
	return (struct descriptor_list){ element->data + offset, length / DESCRIPTOR_SIZE };
}

/*
 * Returns how many bytes to move by RDMA, or 0 if the request must fail with
 * STATUS_INVALID_PARAMETER: [MS-SMB2] 3.3.5.12, 3.3.5.13. The gateway also requires the
 * data to fit max_transfer, and a READ's descriptors to cover it.
 */
static uint32_t check_request(const struct translator *translator, const struct element *element,
			      const uint8_t *channel, struct descriptor_list *list)
{
	uint32_t length = get_le32(element->data + SMB2_IO_LENGTH);

	if (!list->count)
		return 0;
	if (element_command(element) == SMB2_WRITE) {
		if (length || get_le16(element->data + SMB2_WRITE_DATA_OFFSET) ||
		    !descriptor_length(list, 0))
			return 0;
		length = get_le32(channel + SMB2_CHANNEL_REMAINING);
	}
	if (length > translator_placement_limit(translator, element) ||
	    !trim_descriptors(list, length))
		return 0;
	return length;
}

/*
 * Saves the first @count descriptors for the reply. A valid READ needs all of them for its RDMA
 * write; any other request needs only the first, whose rkey the reply may invalidate.
 */
static struct pending_request *add_pending(struct translator *translator,
					   const struct element *element, const uint8_t *channel,
					   uint32_t length, const uint8_t *descriptors,
					   uint32_t count)
{
	struct pending_request *request = translator_add_pending(translator, element, length,
								 count);

	if (!request)
		return NULL;
	memcpy(request->descriptors, descriptors, count * DESCRIPTOR_SIZE);
	request->invalidate = count && get_le32(channel) == SMB2_CHANNEL_RDMA_INVALIDATE;
	return request;
}

/*
 * Makes the server fail the request with STATUS_INVALID_PARAMETER, by giving it a wrong
 * StructureSize ([MS-SMB2] 3.3.5.2.6). The gateway cannot answer by itself: a reply settles SMB2
 * credits, and may need a signature.
 */
static int force_rejection(struct translator *translator, struct message *out,
			   const struct element *element)
{
	translator->counters[GATEWAY_COUNTER_INVALID_REQUESTS]++;
	put_le16(element->data + SMB2_STRUCTURE_SIZE, SMB2_IO_SIZE - SMB2_HEADER_SIZE);
	return message_keep(out, element->data, element->length);
}

/* Rewrites a WRITE ([MS-SMB2] 2.2.21) to carry its data inline, fetched by RDMA read. */
static int inline_write(struct translator *translator, struct message *out,
			const struct element *element, const struct descriptor_list *list,
			struct pending_request *request)
{
	uint32_t length = request->length;

	if ((uint64_t)message_length(out) + SMB2_IO_SIZE + length > translator->max_request)
		return gateway_end_set(
			translator->end, GATEWAY_REASON_REQUEST_TOO_LARGE,
			"a request and its WRITE data exceed the %u bytes of a TCP frame",
			translator->max_request);

	put_le16(element->data + SMB2_WRITE_DATA_OFFSET, SMB2_IO_SIZE);
	put_le32(element->data + SMB2_IO_LENGTH, length);
	memset(element->data + SMB2_WRITE_CHANNEL, 0, SMB2_CHANNEL_SIZE);
	if (message_keep(out, element->data, SMB2_IO_SIZE) ||
	    message_rdma_read(out, list->data, list->count, length, &request->payload))
		return -1;
	translator_count_placement(translator, SMB2_WRITE, length);
	return 0;
}

/*
 * A READ goes to the server unchanged, since smbd ignores its Channel; only its reply is
 * rewritten.
 */
static int listener_request(struct translator *translator, struct message *out,
			    const struct element *element, uint8_t *channel)
{
	bool is_read = element_command(element) == SMB2_READ;
	struct descriptor_list list;
	struct pending_request *request;
	uint32_t length;

	if (get_le32(channel) == SMB2_CHANNEL_NONE)
		return message_keep(out, element->data, element->length);
	if (element_has_flag(element, SMB2_FLAG_SIGNED))
		return gateway_end_set(translator->end, GATEWAY_REASON_SIGNED_PLACEMENT,
				       "a signed %s asks for an RDMA channel",
				       is_read ? "READ" : "WRITE");

	list = find_descriptors(translator, element, channel);
	length = check_request(translator, element, channel, &list);
	request = add_pending(translator, element, channel, length, list.data,
			      is_read && length ? list.count : !!list.count);
	if (!request)
		return -1;
	if (!length)
		return force_rejection(translator, out, element);
	if (is_read)
		return message_keep(out, element->data, element->length);
	return inline_write(translator, out, element, &list, request);
}

/*
 * Moves a READ's data out of the response and into an RDMA write, and reports its size in
 * DataRemaining in place of DataLength: [MS-SMB2] 2.2.20, 3.3.5.12.
 */
static int listener_reply(struct translator *translator, struct message *out,
			  const struct element *element, const struct pending_request *request)
{
	uint8_t *reply = element->data;
	uint32_t offset, length;

	/*
	 * Invalidate the first descriptor's rkey ([MS-SMB2] 3.3.5.12, 3.3.5.13), on errors
	 * too: stock cifs.ko never invalidates it itself.
	 */
	if (request->invalidate)
		message_invalidate(out, le32toh(request->descriptors[0].token));
	if (request->command != SMB2_READ || !element_is_read_result(element))
		return message_keep(out, reply, element->length);

	offset = reply[SMB2_READ_REPLY_DATA_OFFSET];
	length = get_le32(reply + SMB2_READ_REPLY_LENGTH);
	if (!length)
		return message_keep(out, reply, element->length);
	if (element_has_flag(element, SMB2_FLAG_SIGNED))
		return gateway_end_set(
			translator->end, GATEWAY_REASON_SIGNED_PLACEMENT,
			"the server signed its reply to a READ with an RDMA channel");
	if (length > request->length ||
	    !element_holds(element, SMB2_READ_REPLY_SIZE, offset, length))
		return gateway_end_set(translator->end, GATEWAY_REASON_BAD_REPLY,
				       "a reply of %u bytes to a READ of %u claims %u at offset %u",
				       element->length, request->length, length, offset);

	if (message_rdma_write(out, request->descriptors, request->descriptor_count, reply + offset,
			       length))
		return -1;
	translator_count_placement(translator, SMB2_READ, length);
	reply[SMB2_READ_REPLY_DATA_OFFSET] = SMB2_READ_REPLY_SIZE;
	put_le32(reply + SMB2_READ_REPLY_LENGTH, 0);
	put_le32(reply + SMB2_READ_REPLY_REMAINING, length);
	return message_keep(out, reply, SMB2_READ_REPLY_SIZE);
}

const struct translator_ops listener_ops = {
	.request = listener_request,
	.reply = listener_reply,
	/* As many as the SMB2 credits that Samba and Windows grant a connection. */
	.max_pending = 8192,
};
