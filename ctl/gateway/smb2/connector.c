// SPDX-License-Identifier: GPL-2.0
/*
 * A connector's translation. The TCP client sends and expects inline data; the gateway acts as
 * the RDMA client, and registers that data as an MR for the server to read or write.
 */
#include "gateway/smb2/translate.h"

/* Each pending request holds MRs, so stay well under the socket's SMBRDMA_MAX_REGIONS. */
#define MAX_REGISTERED_REQUESTS 256
/* Each placed READ allocates a buffer, so place only those in a compound's first bytes. */
#define MAX_COMPOUND_FOR_READS 1024
/* More than the READs that those bytes can hold */
#define COMPOUND_SHARES 16

/* Whether the server could answer a READ of @length bytes with the data inline */
static bool reply_fits(const struct translator *translator, uint32_t length)
{
	return !translator->max_inline_reply ||
	       length <= translator->max_inline_reply - SMB2_READ_REPLY_SIZE;
}

/* Returns the Length of an inline READ or WRITE that could be given an RDMA channel, or 0. */
static uint32_t placeable_length(const struct translator *translator,
				 const struct smb2_element *element)
{
	const uint8_t *channel = element_channel(element);
	uint32_t length;

	if (!channel || translator->core.dialect < SMB2_DIALECT_300 ||
	    get_le32(channel) != SMB2_CHANNEL_NONE || element_has_flag(element, SMB2_FLAG_SIGNED))
		return 0;
	length = get_le32(element->data + SMB2_IO_LENGTH);
	return length <= smbrdma_translator_limit(&translator->core, element) ? length : 0;
}

uint32_t connector_read_size(const struct translator *translator,
			     const struct smb2_element *element, uint32_t offset)
{
	uint32_t length = placeable_length(translator, element);
	bool alone = !offset && !get_le32(element->data + SMB2_HEADER_NEXT);
	/* The replies to a compound may share one message. */
	uint32_t room = alone ? length : length * COMPOUND_SHARES;

	if (element_command(element) != SMB2_READ || offset >= MAX_COMPOUND_FOR_READS ||
	    (length < translator->placement_threshold && reply_fits(translator, room)))
		return 0;
	return length;
}

/* Whether to give this request an RDMA channel. */
static bool should_place(const struct translator *translator, const struct smb2_message *out,
			 const struct smb2_element *element)
{
	uint32_t length;

	if (element_command(element) == SMB2_READ)
		return connector_read_size(translator, element,
					   element->data - translator->request);

	/* Relay a malformed WRITE unchanged, and let the server refuse it. */
	length = placeable_length(translator, element);
	if (!length || !element_holds(element, SMB2_IO_SIZE,
				      get_le16(element->data + SMB2_WRITE_DATA_OFFSET), length))
		return false;
	return length >= translator->placement_threshold ||
	       out->length + element->length > translator->core.max_request;
}

/*
 * Asks for no more than an inline reply can carry, since a server ends the connection
 * rather than send more. That may still reach the end of the file.
 */
static int shorten_read(struct translator *translator, struct smb2_message *out,
			const struct smb2_element *element)
{
	uint32_t length = translator->max_inline_reply - SMB2_READ_REPLY_SIZE;
	struct smb2_pending *request = smbrdma_translator_add(&translator->core, element, length,
							      0);

	if (!request)
		return -1;
	request->shortened = true;
	element->data[SMB2_READ_FLAGS] &= ~SMB2_READ_FLAG_COMPRESS;
	put_le32(element->data + SMB2_IO_LENGTH, length);
	if (get_le32(element->data + SMB2_READ_MINIMUM) > length)
		put_le32(element->data + SMB2_READ_MINIMUM, length);
	return smb2_keep_element(out, element);
}

/* Passes on a request that is not placed. One that the transport cannot carry fails alone. */
static int pass_request(struct translator *translator, struct smb2_message *out,
			const struct smb2_element *element, const uint8_t *channel)
{
	struct smb2_translator *core = &translator->core;

	if (out->length + element->length > core->max_request && element->length > SMB2_IO_SIZE) {
		smbrdma_translator_refuse(
			core, out, SMBRDMA_REASON_REQUEST_TOO_LARGE,
			"request of %u bytes, where the receiver takes at most %u",
			out->length + element->length, core->max_request);
		return smbrdma_reject_request(out, element, SMB2_IO_SIZE);
	}
	if (channel && element_command(element) == SMB2_READ &&
	    !element_has_flag(element, SMB2_FLAG_SIGNED) &&
	    !reply_fits(translator, get_le32(element->data + SMB2_IO_LENGTH)))
		return shorten_read(translator, out, element);
	return smb2_keep_element(out, element);
}

/*
 * Adds the channel fields and buffer descriptors that an RDMA client sends: [MS-SMB2] 3.2.4.6
 * for a READ, 3.2.4.7 for a WRITE.
 */
static int connector_request(struct smb2_translator *core, struct smb2_message *out,
			     const struct smb2_element *element)
{
	uint8_t *channel = element_channel(element), *data = NULL;
	struct smb2_pending *request;
	uint32_t length, start;

	if (!channel || !should_place(translator_of(core), out, element))
		return pass_request(translator_of(core), out, element, channel);

	length = get_le32(element->data + SMB2_IO_LENGTH);
	request = smbrdma_translator_add(core, element, length, 0);
	if (!request || out->ops->keep(out, element->data, SMB2_IO_SIZE))
		return -1;
	if (request->command == SMB2_WRITE) {
		data = element->data + get_le16(element->data + SMB2_WRITE_DATA_OFFSET);
		put_le16(element->data + SMB2_WRITE_DATA_OFFSET, 0);
		put_le32(element->data + SMB2_IO_LENGTH, 0);
	} else {
		/* A compressed reply would hide which READ it answers. */
		element->data[SMB2_READ_FLAGS] &= ~SMB2_READ_FLAG_COMPRESS;
	}
	start = out->length;
	request->payload = message_ops(out)->register_mr(out, data, length);
	if (!request->payload)
		return -1;

	put_le32(channel, core->dialect >= SMB2_DIALECT_302 ? SMB2_CHANNEL_RDMA_INVALIDATE :
							      SMB2_CHANNEL_RDMA);
	put_le32(channel + SMB2_CHANNEL_REMAINING, length);
	put_le16(channel + SMB2_CHANNEL_INFO_OFFSET, SMB2_IO_SIZE);
	put_le16(channel + SMB2_CHANNEL_INFO_LENGTH, out->length - start);
	return 0;
}

/*
 * Puts the data that the server wrote to the MR back into the READ response: [MS-SMB2] 2.2.20,
 * 3.2.5.11.
 */
static int inline_read(struct translator *translator, struct smb2_message *out,
		       const struct smb2_element *element, const struct smb2_pending *request)
{
	uint8_t *reply = element->data;
	uint32_t length;

	/* A server may ignore the RDMA channel and answer inline, as ksmbd does for pipes. */
	length = get_le32(reply + SMB2_READ_REPLY_REMAINING);
	if (!length || get_le32(reply + SMB2_READ_REPLY_LENGTH))
		return smb2_keep_element(out, element);
	if (element_has_flag(element, SMB2_FLAG_SIGNED))
		return gateway_end_set(translator->end, GATEWAY_REASON_SIGNED_PLACEMENT,
				       "the server signed its reply to an unsigned READ");
	if (length > request->length)
		return gateway_end_set(translator->end, GATEWAY_REASON_BAD_REPLY,
				       "the server claims to have placed %u bytes for a READ of %u",
				       length, request->length);

	translator_count_placement(translator, SMB2_READ, length);
	reply[SMB2_READ_REPLY_DATA_OFFSET] = SMB2_READ_REPLY_SIZE;
	put_le32(reply + SMB2_READ_REPLY_LENGTH, length);
	put_le32(reply + SMB2_READ_REPLY_REMAINING, 0);
	if (out->ops->keep(out, reply, SMB2_READ_REPLY_SIZE))
		return -1;
	return message_ops(out)->append_payload(out, request->payload, length);
}

/* A shortened READ that was filled must fail: its client would take it for the end of the file. */
static int finish_shortened_read(struct smb2_translator *core, struct smb2_message *out,
				 const struct smb2_element *element,
				 const struct smb2_pending *request)
{
	if (get_le32(element->data + SMB2_READ_REPLY_LENGTH) < request->length)
		return smb2_keep_element(out, element);
	if (element_has_flag(element, SMB2_FLAG_SIGNED))
		return smbrdma_translator_fail(core, SMBRDMA_REASON_REPLY_TOO_LARGE,
					       "a signed reply would exceed %u bytes of data",
					       request->length);

	smbrdma_translator_refuse(core, out, SMBRDMA_REASON_REPLY_TOO_LARGE,
				  "a reply would exceed %u bytes of data", request->length);
	return smbrdma_fail_reply(out, element, SMB2_ERROR_SIZE);
}

static int connector_reply(struct smb2_translator *core, struct smb2_message *out,
			   const struct smb2_element *element)
{
	struct smb2_pending *request = smbrdma_translator_match(core, element);
	int err;

	if (!request)
		return smb2_keep_element(out, element);
	if (request->command == SMB2_WRITE && !element_status(element))
		translator_count_placement(translator_of(core), SMB2_WRITE, request->length);
	if (request->command != SMB2_READ || !element_is_read_result(element))
		err = smb2_keep_element(out, element);
	else if (request->shortened)
		err = finish_shortened_read(core, out, element, request);
	else
		err = inline_read(translator_of(core), out, element, request);
	smbrdma_pending_remove(&core->pending, request);
	return err;
}

const struct translator_ops connector_ops = {
	.request = connector_request,
	.reply = connector_reply,
	.max_pending = MAX_REGISTERED_REQUESTS,
	.server_is_rdma = true,
};
