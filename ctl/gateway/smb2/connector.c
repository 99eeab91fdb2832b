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

/* Whether the server could answer a READ of @length bytes with the data inline */
static bool reply_fits(const struct translator *translator, uint32_t length)
{
	return !translator->max_inline_reply ||
	       length <= translator->max_inline_reply - SMB2_READ_REPLY_SIZE;
}

/* Whether to give this inline READ or WRITE an RDMA channel. */
static bool should_place(const struct translator *translator, const struct smb2_message *out,
			 const struct smb2_element *element, const uint8_t *channel)
{
	uint32_t length = get_le32(element->data + SMB2_IO_LENGTH);

	if (translator->core.dialect < SMB2_DIALECT_300 || get_le32(channel) != SMB2_CHANNEL_NONE ||
	    element_has_flag(element, SMB2_FLAG_SIGNED))
		return false;
	if (!length || length > smbrdma_translator_limit(&translator->core, element))
		return false;
	if (element_command(element) == SMB2_READ)
		return (length >= translator->placement_threshold ||
			!reply_fits(translator, length)) &&
		       out->length < MAX_COMPOUND_FOR_READS;

	/* Relay a malformed WRITE unchanged, and let the server refuse it. */
	if (!element_holds(element, SMB2_IO_SIZE, get_le16(element->data + SMB2_WRITE_DATA_OFFSET),
			   length))
		return false;
	return length >= translator->placement_threshold ||
	       out->length + element->length > translator->core.max_request;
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

	if (!channel || !should_place(translator_of(core), out, element, channel))
		return smb2_keep_element(out, element);

	length = get_le32(element->data + SMB2_IO_LENGTH);
	request = smbrdma_translator_add(core, element, length, 0);
	if (!request || out->ops->keep(out, element->data, SMB2_IO_SIZE))
		return -1;
	if (request->command == SMB2_WRITE) {
		data = element->data + get_le16(element->data + SMB2_WRITE_DATA_OFFSET);
		put_le16(element->data + SMB2_WRITE_DATA_OFFSET, 0);
		put_le32(element->data + SMB2_IO_LENGTH, 0);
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

static int connector_reply(struct smb2_translator *core, struct smb2_message *out,
			   const struct smb2_element *element)
{
	struct smb2_pending *request = smbrdma_translator_match(core, element);
	int err;

	if (!request)
		return smb2_keep_element(out, element);
	if (request->command == SMB2_WRITE && !element_status(element))
		translator_count_placement(translator_of(core), SMB2_WRITE, request->length);
	if (request->command == SMB2_READ && element_is_read_result(element))
		err = inline_read(translator_of(core), out, element, request);
	else
		err = smb2_keep_element(out, element);
	smbrdma_pending_remove(&core->pending, request);
	return err;
}

const struct translator_ops connector_ops = {
	.request = connector_request,
	.reply = connector_reply,
	.max_pending = MAX_REGISTERED_REQUESTS,
};
