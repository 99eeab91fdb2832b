// SPDX-License-Identifier: GPL-2.0
/* Walks a message's elements, and hands those that may need rewriting to the translator. */
#include <inttypes.h>

#include "gateway/smb2/translate.h"

/* Four MiB of them */
#define MAX_REMEMBERED_DESCRIPTORS (256 * 1024)

struct direction {
	const char *noun;
	enum gateway_reason malformed, too_large;
	int (*translate)(struct dialogue *dialogue, struct message *out,
			 const struct element *element);
};

/* A CANCEL has no reply, and a directory can be watched for ever. */
static bool is_answered_soon(const struct element *element)
{
	return element_command(element) != SMB2_CANCEL &&
	       element_command(element) != SMB2_CHANGE_NOTIFY &&
	       element_id(element) != SMB2_UNSOLICITED;
}

static void count_answer(struct dialogue *dialogue)
{
	if (dialogue->unanswered)
		dialogue->unanswered--;
}

static int translate_request(struct dialogue *dialogue, struct message *out,
			     const struct element *element)
{
	uint8_t *channel = element_channel(element);

	dialogue->unanswered += is_answered_soon(element);
	if (channel)
		return dialogue->translator->request(dialogue, out, element, channel);

	if (element_command(element) == SMB2_NEGOTIATE && !dialogue->authenticated &&
	    element->length >= SMB2_NEGOTIATE_CLIENT_GUID + SMB2_GUID_SIZE)
		memcpy(dialogue->client_guid, element->data + SMB2_NEGOTIATE_CLIENT_GUID,
		       SMB2_GUID_SIZE);
	breaks_note_request(&dialogue->breaks, element);
	return message_keep(out, element->data, element->length);
}

static void learn_from_reply(struct dialogue *dialogue, const struct element *element)
{
	if (element_status(element))
		return;
	if (element_command(element) == SMB2_NEGOTIATE &&
	    element->length >= SMB2_NEGOTIATE_REPLY_SIZE) {
		dialogue->dialect = get_le16(element->data + SMB2_NEGOTIATE_DIALECT);
		dialogue->max_read = get_le32(element->data + SMB2_NEGOTIATE_MAX_READ);
		dialogue->max_write = get_le32(element->data + SMB2_NEGOTIATE_MAX_WRITE);
	}
	if (element_command(element) == SMB2_SESSION_SETUP)
		dialogue->authenticated = true;
	breaks_note_reply(&dialogue->breaks, element);
}

static int translate_reply(struct dialogue *dialogue, struct message *out,
			   const struct element *element)
{
	struct request *request;
	int err;

	if (element_is_interim(element))
		return message_keep(out, element->data, element->length);
	if (is_answered_soon(element))
		count_answer(dialogue);

	request = requests_find(&dialogue->requests, element_id(element));
	if (!request || request->command != element_command(element)) {
		learn_from_reply(dialogue, element);
		return message_keep(out, element->data, element->length);
	}
	err = dialogue->translator->reply(dialogue, out, element, request);
	requests_remove(&dialogue->requests, request);
	return err;
}

static int translate_compound(struct dialogue *dialogue, const struct direction *direction,
			      struct message *out, uint8_t *data, uint32_t length)
{
	for (;;) {
		uint32_t start = message_length(out), next, padding;
		struct element element = { data, length };

		if (length < SMB2_HEADER_SIZE)
			return fault_set(dialogue->fault, direction->malformed,
					 "a %s ends inside its header", direction->noun);
		next = get_le32(data + SMB2_HEADER_NEXT);
		if (!next)
			return direction->translate(dialogue, out, &element);
		if (next < SMB2_HEADER_SIZE || next > length || next % SMB2_ALIGNMENT)
			return fault_set(dialogue->fault, direction->malformed,
					 "a compound %s has NextCommand %u with %u bytes left",
					 direction->noun, next, length);

		element.length = next;
		if (direction->translate(dialogue, out, &element))
			return -1;
		/* Neither step changes an element that kept its size, as signed ones do. */
		padding = -message_length(out) % SMB2_ALIGNMENT;
		if (padding && message_pad(out, padding))
			return -1;
		put_le32(data + SMB2_HEADER_NEXT, message_length(out) - start);
		data += next;
		length -= next;
	}
}

static int translate(struct dialogue *dialogue, const struct direction *direction,
		     struct message *out, uint8_t *data, uint32_t length, uint32_t limit)
{
	uint32_t protocol = length < sizeof(protocol) ? 0 : get_le32(data);
	const char *kind = "";

	if (protocol == SMB2_PROTOCOL_PLAIN) {
		if (translate_compound(dialogue, direction, out, data, length))
			return -1;
		if (get_le32(data + SMB2_HEADER_FLAGS) & SMB2_FLAG_SIGNED)
			kind = "signed ";
	} else if (message_keep(out, data, length)) {
		return -1;
	}
	if (protocol == SMB2_PROTOCOL_ENCRYPTED)
		kind = "encrypted ";

	if (message_length(out) > limit)
		return fault_set(dialogue->fault, direction->too_large,
				 "%s%s of %u bytes, where the receiver takes at most %u", kind,
				 direction->noun, message_length(out), limit);
	return 0;
}

static bool note_opaque(struct dialogue *dialogue, const uint8_t *data, uint32_t length)
{
	if (length < sizeof(uint32_t) || (get_le32(data) != SMB2_PROTOCOL_ENCRYPTED &&
					  get_le32(data) != SMB2_PROTOCOL_COMPRESSED))
		return false;
	dialogue->opaque = true;
	dialogue->counters[GATEWAY_COUNTER_OPAQUE]++;
	return true;
}

int dialogue_request(struct dialogue *dialogue, struct message *out, uint8_t *data, uint32_t length)
{
	static const struct direction requests = {
		.noun = "request",
		.malformed = GATEWAY_REASON_BAD_REQUEST,
		.too_large = GATEWAY_REASON_REQUEST_TOO_LARGE,
		.translate = translate_request,
	};

	if (note_opaque(dialogue, data, length))
		dialogue->unanswered++;
	if (translate(dialogue, &requests, out, data, length, dialogue->max_request))
		return -1;
	dialogue->counters[GATEWAY_COUNTER_REQUESTS]++;
	return 0;
}

int dialogue_reply(struct dialogue *dialogue, struct message *out, uint8_t *data, uint32_t length)
{
	static const struct direction replies = {
		.noun = "reply",
		.malformed = GATEWAY_REASON_BAD_REPLY,
		.too_large = GATEWAY_REASON_REPLY_TOO_LARGE,
		.translate = translate_reply,
	};

	if (note_opaque(dialogue, data, length))
		count_answer(dialogue);
	if (translate(dialogue, &replies, out, data, length, dialogue->max_reply))
		return -1;
	dialogue->counters[GATEWAY_COUNTER_REPLIES]++;
	return 0;
}

bool dialogue_is_full(const struct dialogue *dialogue)
{
	return dialogue->requests.count >= dialogue->translator->max_requests ||
	       dialogue->requests.descriptor_count >= MAX_REMEMBERED_DESCRIPTORS;
}

void dialogue_destroy(struct dialogue *dialogue)
{
	requests_clear(&dialogue->requests);
	breaks_clear(&dialogue->breaks);
}

struct request *dialogue_remember(struct dialogue *dialogue, const struct element *element,
				  uint32_t length, uint32_t descriptor_count)
{
	uint64_t id = element_id(element);
	struct request *request;

	if (requests_find(&dialogue->requests, id)) {
		fault_set(dialogue->fault, GATEWAY_REASON_BAD_REQUEST,
			  "MessageId %" PRIu64 " is used twice", id);
		return NULL;
	}
	/* Input pauses only between messages, and one message could hold any number. */
	if (dialogue->requests.count >= 2 * dialogue->translator->max_requests) {
		fault_set(dialogue->fault, GATEWAY_REASON_BAD_REQUEST,
			  "a compound holds more than %zu READs and WRITEs",
			  dialogue->translator->max_requests);
		return NULL;
	}
	request = requests_add(&dialogue->requests, id, descriptor_count);
	if (!request) {
		fault_no_memory(dialogue->fault);
		return NULL;
	}
	request->command = element_command(element);
	request->length = length;
	return request;
}

uint32_t dialogue_placement_limit(const struct dialogue *dialogue, const struct element *element)
{
	uint32_t limit = dialogue->max_write;

	if (element_command(element) == SMB2_READ)
		limit = dialogue->max_read;
	return limit && limit < dialogue->max_transfer ? limit : dialogue->max_transfer;
}

void dialogue_count_placement(struct dialogue *dialogue, uint16_t command, uint32_t length)
{
	if (command == SMB2_READ) {
		dialogue->counters[GATEWAY_COUNTER_PLACED_READS]++;
		dialogue->counters[GATEWAY_COUNTER_PLACED_READ_BYTES] += length;
	} else {
		dialogue->counters[GATEWAY_COUNTER_PLACED_WRITES]++;
		dialogue->counters[GATEWAY_COUNTER_PLACED_WRITE_BYTES] += length;
	}
}
