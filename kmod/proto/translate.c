// SPDX-License-Identifier: GPL-2.0
/* Walks the elements of an SMB2 message, and matches replies with their pending requests. */
#include "translate.h"

/* Bounds the saved descriptors of one connection to 4 MiB. */
#define MAX_PENDING_DESCRIPTORS (256 * 1024)

/* Not the StructureSize of any request */
#define WRONG_STRUCTURE_SIZE 46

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

/* Records why one request is made to fail, while the connection goes on. */
void smbrdma_translator_refuse(struct smb2_translator *translator, struct smb2_message *out,
			       enum smbrdma_reason reason, const char *format, ...)
{
	va_list arguments;

	out->refusal = reason;
	va_start(arguments, format);
	vsnprintf(translator->detail, sizeof(translator->detail), format, arguments);
	va_end(arguments);
}

/*
 * Keeps @length bytes of a request, of at least SMB2_IO_SIZE, and gives it a wrong
 * StructureSize. The server then fails it with STATUS_INVALID_PARAMETER ([MS-SMB2]
 * 3.3.5.2.6), or with STATUS_ACCESS_DENIED if it was signed (3.3.5.2.4). We cannot answer
 * by ourselves: a reply settles SMB2 credits, and may need a signature.
 */
int smbrdma_reject_request(struct smb2_message *out, const struct smb2_element *request, u32 length)
{
	put_le16(request->data + SMB2_STRUCTURE_SIZE, WRONG_STRUCTURE_SIZE);
	return out->ops->keep(out, request->data, length);
}

/*
 * Makes the first @length bytes of an unsigned reply an ERROR response, and keeps those.
 * Its header still grants the SMB2 credits.
 */
int smbrdma_fail_reply(struct smb2_message *out, const struct smb2_element *reply, u32 length)
{
	put_le32(reply->data + SMB2_HEADER_STATUS, SMB2_STATUS_INVALID_PARAMETER);
	memset(reply->data + SMB2_HEADER_SIZE, 0, length - SMB2_HEADER_SIZE);
	put_le16(reply->data + SMB2_STRUCTURE_SIZE, SMB2_ERROR_SIZE - SMB2_HEADER_SIZE);
	return out->ops->keep(out, reply->data, length);
}

/* Points an element that translation has resized, at @start of @out, to the next. */
static int relink(struct smb2_message *out, u8 *header, u32 start, bool is_last)
{
	u32 padding = is_last ? 0 : (start - out->length) % SMB2_ALIGNMENT;

	if (padding && out->ops->pad(out, padding))
		return -1;
	put_le32(header + SMB2_HEADER_NEXT, is_last ? 0 : out->length - start);
	return 0;
}

/*
 * Follows the NextCommand chain: [MS-SMB2] 3.2.4.1.4 for requests, 3.3.4.1.3 for replies.
 * Like Samba and Windows, it takes links that are unaligned, and a last one that points
 * to the end.
 */
static int translate_compound(struct smb2_translator *translator, const struct direction *direction,
			      struct smb2_message *out, u8 *data, u32 length)
{
	for (;;) {
		struct smb2_element element = { data, length };
		u32 start = out->length, next;

		if (length < SMB2_HEADER_SIZE)
			return smbrdma_translator_fail(translator, direction->malformed,
						       "a %s ends inside its header",
						       direction->noun);
		next = get_le32(data + SMB2_HEADER_NEXT);
		if (!next)
			return direction->each(translator, out, &element);
		if (next < SMB2_HEADER_SIZE || next > length)
			return smbrdma_translator_fail(translator, direction->malformed,
						       "a %s has NextCommand %u with %u bytes left",
						       direction->noun, next, length);

		element.length = next;
		if (direction->each(translator, out, &element))
			return -1;
		/* An element that kept its size stays as it is, so its signature stays valid. */
		if (out->length - start != next && relink(out, data, start, next == length))
			return -1;
		if (next == length)
			return 0;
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

	if (smb2_protocol(data, length) == SMB2_PROTOCOL_ENCRYPTED)
		translator->client_in_clear = false;
	return translate(translator, &requests, out, data, length);
}

/*
 * Whether an encrypted message may hide the reply to a pending request. Only a break
 * comes unasked, and a client that encrypts nothing has asked in the clear.
 */
static bool hides_pending_reply(const struct smb2_translator *translator, const u8 *data,
				u32 length)
{
	if (!translator->client_in_clear || length < SMB2_ENCRYPTED_SIZE + SMB2_HEADER_SIZE ||
	    length == SMB2_ENCRYPTED_SIZE + SMB2_OPLOCK_BREAK_SIZE ||
	    length == SMB2_ENCRYPTED_SIZE + SMB2_LEASE_BREAK_SIZE)
		return false;
	return smbrdma_pending_has_session(&translator->pending,
					   get_le64(data + SMB2_ENCRYPTED_SESSION));
}

static int check_encrypted_reply(struct smb2_translator *translator, const u8 *data, u32 length)
{
	/* The client will put RDMA channels in encrypted requests, where we cannot see them. */
	if (translator->encrypts_rdma) {
		translator->obstacle = SMB2_OBSTACLE_RDMA_TRANSFORM;
		return smbrdma_translator_fail(
			translator, SMBRDMA_REASON_BAD_REPLY,
			"the server encrypts, and has negotiated the RDMA transform for that");
	}
	if (hides_pending_reply(translator, data, length)) {
		translator->obstacle = SMB2_OBSTACLE_ENCRYPTED_REPLY;
		return smbrdma_translator_fail(
			translator, SMBRDMA_REASON_BAD_REPLY,
			"the server encrypts its replies to plain READs or WRITEs");
	}
	return 0;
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

	if (smb2_protocol(data, length) == SMB2_PROTOCOL_ENCRYPTED &&
	    check_encrypted_reply(translator, data, length))
		return -1;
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
	pending->session = get_le64(request->data + SMB2_HEADER_SESSION);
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
