// SPDX-License-Identifier: GPL-2.0
/* Walks the elements of an SMB2 message, and matches replies with their pending requests. */
#include "translate.h"

/* Bounds the saved descriptors of one connection to 4 MiB. */
#define MAX_PENDING_DESCRIPTORS (256 * 1024)

struct direction {
	const char *noun;
	enum smbrdma_reason malformed, too_large;
	u32 limit;
	smb2_element_fn *each;
};

/* Records why the connection must end. Always returns -1, for the caller to pass on. */
int smbrdma_translator_fail(struct smb2_translator *translator, enum smbrdma_reason reason,
			    const char *format, ...)
{
	va_list arguments;

	translator->reason = reason;
	va_start(arguments, format);
	vsnprintf(translator->detail, sizeof(translator->detail), format, arguments);
	va_end(arguments);
	return -1;
}

/* Follows the NextCommand chain: [MS-SMB2] 3.2.4.1.4 for requests, 3.3.4.1.3 for replies. */
static int translate_compound(struct smb2_translator *translator, const struct direction *direction,
			      struct smb2_message *out, u8 *data, u32 length)
{
	for (;;) {
		struct smb2_element element = { data, length };
		u32 start = out->length, next, padding;

		if (length < SMB2_HEADER_SIZE)
			return smbrdma_translator_fail(translator, direction->malformed,
						       "a %s ends inside its header",
						       direction->noun);
		next = get_le32(data + SMB2_HEADER_NEXT);
		if (!next)
			return direction->each(translator, out, &element);
		if (next < SMB2_HEADER_SIZE || next > length || next % SMB2_ALIGNMENT)
			return smbrdma_translator_fail(translator, direction->malformed,
						       "a %s has NextCommand %u with %u bytes left",
						       direction->noun, next, length);

		element.length = next;
		if (direction->each(translator, out, &element))
			return -1;
		/*
		 * Realign and relink, since translation may have resized the element. One that
		 * kept its size is not changed by this, so signatures stay valid.
		 */
		padding = -out->length % SMB2_ALIGNMENT;
		if (padding && out->ops->pad(out, padding))
			return -1;
		put_le32(data + SMB2_HEADER_NEXT, out->length - start);
		data += next;
		length -= next;
	}
}

static int translate(struct smb2_translator *translator, const struct direction *direction,
		     struct smb2_message *out, u8 *data, u32 length)
{
	u32 protocol = smb2_protocol(data, length);
	const char *kind = protocol == SMB2_PROTOCOL_ENCRYPTED ? "encrypted " : "";

	if (protocol == SMB2_PROTOCOL_PLAIN) {
		if (translate_compound(translator, direction, out, data, length))
			return -1;
		if (get_le32(data + SMB2_HEADER_FLAGS) & SMB2_FLAG_SIGNED)
			kind = "signed ";
	} else if (out->ops->keep(out, data, length)) {
		return -1;
	}

	if (out->length > direction->limit)
		return smbrdma_translator_fail(
			translator, direction->too_large,
			"%s%s of %u bytes, where the receiver takes at most %u", kind,
			direction->noun, out->length, direction->limit);
	return 0;
}

/* Translates the message in @data, which it may edit, into @out with @each. */
int smbrdma_translate_request(struct smb2_translator *translator, struct smb2_message *out,
			      u8 *data, u32 length, smb2_element_fn *each)
{
	const struct direction requests = {
		.noun = "request",
		.malformed = SMBRDMA_REASON_BAD_REQUEST,
		.too_large = SMBRDMA_REASON_REQUEST_TOO_LARGE,
		.limit = translator->max_request,
		.each = each,
	};

	return translate(translator, &requests, out, data, length);
}

int smbrdma_translate_reply(struct smb2_translator *translator, struct smb2_message *out, u8 *data,
			    u32 length, smb2_element_fn *each)
{
	const struct direction replies = {
		.noun = "reply",
		.malformed = SMBRDMA_REASON_BAD_REPLY,
		.too_large = SMBRDMA_REASON_REPLY_TOO_LARGE,
		.limit = translator->max_reply,
		.each = each,
	};

	return translate(translator, &replies, out, data, length);
}

/* Makes @request pending. It moves @length bytes by RDMA. */
struct smb2_pending *smbrdma_translator_add(struct smb2_translator *translator,
					    const struct smb2_element *request, u32 length,
					    u32 nr_descriptors)
{
	u64 id = element_id(request);
	struct smb2_pending *pending;

	if (smbrdma_pending_find(&translator->pending, id)) {
		smbrdma_translator_fail(translator, SMBRDMA_REASON_BAD_REQUEST,
					"MessageId %llu is used twice", id);
		return NULL;
	}
	/* Input pauses only between messages, so one compound could overshoot without bound. */
	if (translator->pending.count >= 2 * translator->max_pending) {
		smbrdma_translator_fail(translator, SMBRDMA_REASON_BAD_REQUEST,
					"more than %u READs and WRITEs await a reply",
					translator->pending.count);
		return NULL;
	}
	if (translator->pending.nr_descriptors >= 4 * MAX_PENDING_DESCRIPTORS) {
		smbrdma_translator_fail(translator, SMBRDMA_REASON_BAD_REQUEST,
					"more than %u descriptors await a reply",
					4 * MAX_PENDING_DESCRIPTORS);
		return NULL;
	}
	pending = smbrdma_pending_add(&translator->pending, id, nr_descriptors);
	if (!pending) {
		smbrdma_translator_fail(translator, SMBRDMA_REASON_NO_RESOURCES, "out of memory");
		return NULL;
	}
	pending->command = element_command(request);
	pending->length = length;
	return pending;
}

/* Notes the negotiated dialect and limits, and a successful logon. */
static void learn_from_reply(struct smb2_translator *translator, const struct smb2_element *reply)
{
	if (element_status(reply))
		return;
	if (element_command(reply) == SMB2_NEGOTIATE &&
	    reply->length >= SMB2_NEGOTIATE_REPLY_SIZE) {
		translator->dialect = get_le16(reply->data + SMB2_NEGOTIATE_DIALECT);
		translator->max_read = get_le32(reply->data + SMB2_NEGOTIATE_MAX_READ);
		translator->max_write = get_le32(reply->data + SMB2_NEGOTIATE_MAX_WRITE);
	}
	if (element_command(reply) == SMB2_SESSION_SETUP)
		translator->authenticated = true;
}

/*
 * Returns the pending request to which @reply is the final answer, and which the caller
 * then removes. NULL is no failure here: such a reply goes on unchanged.
 */
struct smb2_pending *smbrdma_translator_match(struct smb2_translator *translator,
					      const struct smb2_element *reply)
{
	struct smb2_pending *request;

	if (element_is_interim(reply))
		return NULL;
	request = smbrdma_pending_find(&translator->pending, element_id(reply));
	if (request && request->command == element_command(reply))
		return request;

	learn_from_reply(translator, reply);
	return NULL;
}

/* The most data that this READ or WRITE may move by RDMA */
u32 smbrdma_translator_limit(const struct smb2_translator *translator,
			     const struct smb2_element *request)
{
	u32 limit = translator->max_write;

	if (element_command(request) == SMB2_READ)
		limit = translator->max_read;
	return limit ? min(limit, translator->max_transfer) : translator->max_transfer;
}

/* Whether to take no more requests until some pending ones are answered */
bool smbrdma_translator_full(const struct smb2_translator *translator)
{
	return translator->pending.count >= translator->max_pending ||
	       translator->pending.nr_descriptors >= MAX_PENDING_DESCRIPTORS;
}
