// SPDX-License-Identifier: GPL-2.0
/*
 * Walks the elements of each SMB2 message, and hands READs, WRITEs and their replies to
 * listener.c or connector.c. Everything else is relayed unchanged.
 */
#include <inttypes.h>

#include "gateway/smb2/translate.h"

/* Bounds the saved descriptors of one connection to 4 MiB. */
#define MAX_PENDING_DESCRIPTORS (256 * 1024)

struct direction {
	const char *noun;
	enum gateway_reason malformed, too_large;
	int (*translate)(struct translator *translator, struct message *out,
			 const struct element *element);
};

/*
 * Whether a drain should wait for this exchange. A CANCEL has no reply ([MS-SMB2] 3.3.5.16), a
 * CHANGE_NOTIFY can wait for ever (3.3.5.19), and a break answers no request.
 */
static bool is_answered_soon(const struct element *element)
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

static int translate_request_element(struct translator *translator, struct message *out,
				     const struct element *element)
{
	uint8_t *channel = element_channel(element);

	translator->unanswered += is_answered_soon(element);
	if (channel)
		return translator->ops->request(translator, out, element, channel);

	if (element_command(element) == SMB2_NEGOTIATE && !translator->authenticated &&
	    element->length >= SMB2_NEGOTIATE_CLIENT_GUID + SMB2_GUID_SIZE)
		memcpy(translator->client_guid, element->data + SMB2_NEGOTIATE_CLIENT_GUID,
		       SMB2_GUID_SIZE);
	lease_breaks_note_request(&translator->breaks, element);
	return message_keep(out, element->data, element->length);
}

/* Notes the negotiated dialect and limits, a successful logon, and lease breaks. */
static void learn_from_reply(struct translator *translator, const struct element *element)
{
	if (element_status(element))
		return;
	if (element_command(element) == SMB2_NEGOTIATE &&
	    element->length >= SMB2_NEGOTIATE_REPLY_SIZE) {
		translator->dialect = get_le16(element->data + SMB2_NEGOTIATE_DIALECT);
		translator->max_read = get_le32(element->data + SMB2_NEGOTIATE_MAX_READ);
		translator->max_write = get_le32(element->data + SMB2_NEGOTIATE_MAX_WRITE);
	}
	if (element_command(element) == SMB2_SESSION_SETUP)
		translator->authenticated = true;
	lease_breaks_note_reply(&translator->breaks, element);
}

static int translate_reply_element(struct translator *translator, struct message *out,
				   const struct element *element)
{
	struct pending_request *request;
	int err;

	if (element_is_interim(element))
		return message_keep(out, element->data, element->length);
	if (is_answered_soon(element))
		count_answer(translator);

	request = pending_find(&translator->pending, element_id(element));
	if (!request || request->command != element_command(element)) {
		learn_from_reply(translator, element);
		return message_keep(out, element->data, element->length);
	}
	err = translator->ops->reply(translator, out, element, request);
	pending_remove(&translator->pending, request);
	return err;
}

/* Follows the NextCommand chain: [MS-SMB2] 3.2.4.1.4 for requests, 3.3.4.1.3 for replies. */
static int translate_compound(struct translator *translator, const struct direction *direction,
			      struct message *out, uint8_t *data, uint32_t length)
{
	for (;;) {
		uint32_t start = message_length(out), next, padding;
		struct element element = { data, length };

		if (length < SMB2_HEADER_SIZE)
			return gateway_end_set(translator->end, direction->malformed,
					       "a %s ends inside its header", direction->noun);
		next = get_le32(data + SMB2_HEADER_NEXT);
		if (!next)
			return direction->translate(translator, out, &element);
		if (next < SMB2_HEADER_SIZE || next > length || next % SMB2_ALIGNMENT)
			return gateway_end_set(
				translator->end, direction->malformed,
				"a compound %s has NextCommand %u with %u bytes left",
				direction->noun, next, length);

		element.length = next;
		if (direction->translate(translator, out, &element))
			return -1;
		/*
		 * Realign and relink, since translation may have resized the element. One that
		 * kept its size is not changed by this, so signatures stay valid.
		 */
		padding = -message_length(out) % SMB2_ALIGNMENT;
		if (padding && message_pad(out, padding))
			return -1;
		put_le32(data + SMB2_HEADER_NEXT, message_length(out) - start);
		data += next;
		length -= next;
	}
}

static int translate(struct translator *translator, const struct direction *direction,
		     struct message *out, uint8_t *data, uint32_t length, uint32_t limit)
{
	uint32_t protocol = length < sizeof(protocol) ? 0 : get_le32(data);
	const char *kind = "";

	if (protocol == SMB2_PROTOCOL_PLAIN) {
		if (translate_compound(translator, direction, out, data, length))
			return -1;
		if (get_le32(data + SMB2_HEADER_FLAGS) & SMB2_FLAG_SIGNED)
			kind = "signed ";
	} else if (message_keep(out, data, length)) {
		return -1;
	}
	if (protocol == SMB2_PROTOCOL_ENCRYPTED)
		kind = "encrypted ";

	if (message_length(out) > limit)
		return gateway_end_set(translator->end, direction->too_large,
				       "%s%s of %u bytes, where the receiver takes at most %u",
				       kind, direction->noun, message_length(out), limit);
	return 0;
}

/* Counts an encrypted or compressed message, which the gateway cannot look into. */
static bool note_opaque(struct translator *translator, const uint8_t *data, uint32_t length)
{
	if (length < sizeof(uint32_t) || (get_le32(data) != SMB2_PROTOCOL_ENCRYPTED &&
					  get_le32(data) != SMB2_PROTOCOL_COMPRESSED))
		return false;
	translator->opaque = true;
	translator->counters[GATEWAY_COUNTER_OPAQUE]++;
	return true;
}

int translate_request(struct translator *translator, struct message *out, uint8_t *data,
		      uint32_t length)
{
	static const struct direction requests = {
		.noun = "request",
		.malformed = GATEWAY_REASON_BAD_REQUEST,
		.too_large = GATEWAY_REASON_REQUEST_TOO_LARGE,
		.translate = translate_request_element,
	};

	if (note_opaque(translator, data, length))
		translator->unanswered++;
	if (translate(translator, &requests, out, data, length, translator->max_request))
		return -1;
	translator->counters[GATEWAY_COUNTER_REQUESTS]++;
	return 0;
}

int translate_reply(struct translator *translator, struct message *out, uint8_t *data,
		    uint32_t length)
{
	static const struct direction replies = {
		.noun = "reply",
		.malformed = GATEWAY_REASON_BAD_REPLY,
		.too_large = GATEWAY_REASON_REPLY_TOO_LARGE,
		.translate = translate_reply_element,
	};

	if (note_opaque(translator, data, length))
		count_answer(translator);
	if (translate(translator, &replies, out, data, length, translator->max_reply))
		return -1;
	translator->counters[GATEWAY_COUNTER_REPLIES]++;
	return 0;
}

bool translator_is_full(const struct translator *translator)
{
	return translator->pending.count >= translator->ops->max_pending ||
	       translator->pending.descriptor_count >= MAX_PENDING_DESCRIPTORS;
}

void translator_destroy(struct translator *translator)
{
	pending_clear(&translator->pending);
	lease_breaks_clear(&translator->breaks);
}

struct pending_request *translator_add_pending(struct translator *translator,
					       const struct element *element, uint32_t length,
					       uint32_t descriptor_count)
{
	uint64_t id = element_id(element);
	struct pending_request *request;

	if (pending_find(&translator->pending, id)) {
		gateway_end_set(translator->end, GATEWAY_REASON_BAD_REQUEST,
				"MessageId %" PRIu64 " is used twice", id);
		return NULL;
	}
	/* Input pauses only between messages, so one compound could overshoot without bound. */
	if (translator->pending.count >= 2 * translator->ops->max_pending) {
		gateway_end_set(translator->end, GATEWAY_REASON_BAD_REQUEST,
				"a compound holds more than %zu READs and WRITEs",
				translator->ops->max_pending);
		return NULL;
	}
	request = pending_add(&translator->pending, id, descriptor_count);
	if (!request) {
		gateway_end_no_memory(translator->end);
		return NULL;
	}
	request->command = element_command(element);
	request->length = length;
	return request;
}

uint32_t translator_placement_limit(const struct translator *translator,
				    const struct element *element)
{
	uint32_t limit = translator->max_write;

	if (element_command(element) == SMB2_READ)
		limit = translator->max_read;
	return limit && limit < translator->max_transfer ? limit : translator->max_transfer;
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
