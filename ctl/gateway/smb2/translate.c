// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a listener's or a connector's translation on each element, and meanwhile counts messages
 * and notes what draining and lease breaks depend on.
 */
#include "gateway/smb2/translate.h"

const struct translator_ops listener_ops = {
	.request = smbrdma_channel_request,
	.reply = smbrdma_channel_reply,
	.max_pending = SMB2_MAX_PENDING,
};

/*
 * Whether a drain should wait for this exchange. A CANCEL has no reply ([MS-SMB2] 3.3.5.16), a
 * CHANGE_NOTIFY can wait for ever (3.3.5.19), and a break answers no request.
 */
static bool is_answered_soon(const struct smb2_element *element)
{
	return element_command(element) != SMB2_CANCEL &&
	       element_command(element) != SMB2_CHANGE_NOTIFY &&
	       element_id(element) != SMB2_UNSOLICITED;
}

static void count_answer(struct translator *translator)
{
	if (translator->unanswered)
		translator->unanswered--;
}

static int each_request(struct smb2_translator *core, struct smb2_message *out,
			const struct smb2_element *element)
{
	struct translator *translator = translator_of(core);

	translator->unanswered += is_answered_soon(element);
	if (element_command(element) == SMB2_NEGOTIATE && !core->authenticated &&
	    element->length >= SMB2_NEGOTIATE_CLIENT_GUID + SMB2_GUID_SIZE)
		memcpy(translator->client_guid, element->data + SMB2_NEGOTIATE_CLIENT_GUID,
		       SMB2_GUID_SIZE);
	lease_breaks_note_request(&translator->breaks, element);
	return translator->ops->request(core, out, element);
}

static int each_reply(struct smb2_translator *core, struct smb2_message *out,
		      const struct smb2_element *element)
{
	struct translator *translator = translator_of(core);

	if (!element_is_interim(element) && is_answered_soon(element))
		count_answer(translator);
	if (!element_status(element))
		lease_breaks_note_reply(&translator->breaks, element);
	return translator->ops->reply(core, out, element);
}

static bool note_opaque(struct translator *translator, const uint8_t *data, uint32_t length)
{
	if (!smb2_is_opaque(data, length))
		return false;
	translator->opaque = true;
	translator->counters[GATEWAY_COUNTER_OPAQUE]++;
	return true;
}

/* If an operation of the message failed, it has already set the reason, which stays. */
static int end_connection(struct translator *translator)
{
	const struct smb2_translator *core = &translator->core;
	enum gateway_reason reason = gateway_reason_of(core->reason);

	if (core->obstacle == SMB2_OBSTACLE_RDMA_TRANSFORM)
		reason = GATEWAY_REASON_RDMA_TRANSFORM;
	else if (core->obstacle == SMB2_OBSTACLE_ENCRYPTED_REPLY)
		reason = GATEWAY_REASON_ENCRYPTED_REPLY;
	return gateway_end_set(translator->end, reason, "%s", core->detail);
}

static void count_refusal(struct translator *translator, const struct smb2_message *out)
{
	if (out->refusal == SMBRDMA_REASON_REQUEST_TOO_LARGE)
		translator->counters[GATEWAY_COUNTER_OVERSIZED_REQUESTS]++;
	else if (out->refusal == SMBRDMA_REASON_REPLY_TOO_LARGE)
		translator->counters[GATEWAY_COUNTER_OVERSIZED_REPLIES]++;
	else if (out->refusal == SMBRDMA_REASON_SIGNED_PLACEMENT)
		translator->counters[GATEWAY_COUNTER_SIGNED_PLACEMENTS]++;
}

int translate_request(struct translator *translator, struct smb2_message *out, uint8_t *data,
		      uint32_t length)
{
	if (note_opaque(translator, data, length))
		translator->unanswered++;
	/* Windows discards it without an answer, and its MessageId cannot be seen. */
	if (translator->ops->server_is_rdma &&
	    smb2_protocol(data, length) == SMB2_PROTOCOL_COMPRESSED)
		return gateway_end_set(translator->end, GATEWAY_REASON_COMPRESSED_REQUEST,
				       "SMB Direct does not carry compressed messages");
	translator->request = data;
	if (smbrdma_translate_request(&translator->core, out, data, length, each_request))
		return end_connection(translator);
	translator->counters[GATEWAY_COUNTER_REQUESTS]++;
	translator->counters[GATEWAY_COUNTER_INVALID_REQUESTS] += out->invalid_requests;
	count_refusal(translator, out);
	return 0;
}

int translate_reply(struct translator *translator, struct smb2_message *out, uint8_t *data,
		    uint32_t length)
{
	if (note_opaque(translator, data, length))
		count_answer(translator);
	if (smbrdma_translate_reply(&translator->core, out, data, length, each_reply))
		return end_connection(translator);
	translator->end->logged_on = translator->core.authenticated;
	translator->counters[GATEWAY_COUNTER_REPLIES]++;
	count_refusal(translator, out);
	return 0;
}

void translator_init(struct translator *translator, const struct translator_ops *ops,
		     struct gateway_end *end, uint64_t *counters)
{
	*translator = (struct translator){
		.core.max_pending = ops->max_pending,
		.core.client_in_clear = true,
		.ops = ops,
		.end = end,
	};
	translator->counters = counters;
}

void translator_destroy(struct translator *translator)
{
	smbrdma_pending_clear(&translator->core.pending);
	lease_breaks_clear(&translator->breaks);
}

void translator_count_placement(struct translator *translator, uint16_t command, uint32_t length)
{
	if (command == SMB2_READ) {
		translator->counters[GATEWAY_COUNTER_PLACED_READS]++;
		translator->counters[GATEWAY_COUNTER_PLACED_READ_BYTES] += length;
	} else {
		translator->counters[GATEWAY_COUNTER_PLACED_WRITES]++;
		translator->counters[GATEWAY_COUNTER_PLACED_WRITE_BYTES] += length;
	}
}
