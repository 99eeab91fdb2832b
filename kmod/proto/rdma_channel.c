// SPDX-License-Identifier: GPL-2.0
/*
 * Rewrites READs and WRITEs for a server that knows only inline data, by doing the RDMA
 * server's part of READ ([MS-SMB2] 3.3.5.12) and WRITE (3.3.5.13) for it.
 */
#include "translate.h"

#define DESCRIPTOR_SIZE sizeof(struct smbrdma_descriptor)
/* Only file data, listings and the like make a reply larger than this. */
#define LARGE_REPLY 4096

/* An array of buffer descriptors ([MS-SMBD] 2.2.3.1) inside a request, at any alignment */
struct descriptor_list {
	const u8 *data;
	u32 count;
};

static u32 descriptor_length(const struct descriptor_list *list, u32 index)
{
	return get_le32(list->data + index * DESCRIPTOR_SIZE +
			offsetof(struct smbrdma_descriptor, length));
}

static bool descriptor_wraps(const struct descriptor_list *list, u32 index)
{
	u64 address = get_le64(list->data + index * DESCRIPTOR_SIZE);
	u32 length = descriptor_length(list, index);

	return length && address > U64_MAX - (length - 1);
}

/* Drops the descriptors that @length bytes do not need. Returns whether the others cover them. */
static bool trim_descriptors(struct descriptor_list *list, u32 length)
{
	u64 total = 0;
	u32 i;

	for (i = 0; i < list->count && !descriptor_wraps(list, i); i++) {
		total += descriptor_length(list, i);
		if (total >= length) {
			list->count = i + 1;
			return true;
		}
	}
	return false;
}

/*
 * Which 3.x dialects allow which Channel: [MS-SMB2] 3.3.5.12, 3.3.5.13. A Channel is
 * also refused on 2.x, where the server would not check it.
 */
static bool dialect_has_channel(u16 dialect, u32 channel)
{
	if (channel == SMB2_CHANNEL_RDMA)
		return dialect >= SMB2_DIALECT_300;
	return channel == SMB2_CHANNEL_RDMA_INVALIDATE && dialect >= SMB2_DIALECT_302;
}

/* Returns an empty list if Channel is invalid or the descriptors lie outside the request. */
static struct descriptor_list find_descriptors(const struct smb2_translator *translator,
					       const struct smb2_element *element,
					       const u8 *channel)
{
	u32 offset = get_le16(channel + SMB2_CHANNEL_INFO_OFFSET);
	u32 length = get_le16(channel + SMB2_CHANNEL_INFO_LENGTH);

	if (!dialect_has_channel(translator->dialect, get_le32(channel)) ||
	    !element_holds(element, SMB2_IO_SIZE, offset, length))
		return (struct descriptor_list){ element->data, 0 };
	return (struct descriptor_list){ element->data + offset, length / DESCRIPTOR_SIZE };
}

/*
 * Returns how many bytes to move by RDMA, or 0 if the request must fail with
 * STATUS_INVALID_PARAMETER: [MS-SMB2] 3.3.5.12, 3.3.5.13. Beyond those rules, the data
 * must fit max_transfer, and a READ's descriptors must cover it.
 */
static u32 check_request(const struct smb2_translator *translator,
			 const struct smb2_element *element, const u8 *channel,
			 struct descriptor_list *list)
{
	u32 length = get_le32(element->data + SMB2_IO_LENGTH);

	if (!list->count)
		return 0;
	if (element_command(element) == SMB2_WRITE) {
		if (length || get_le16(element->data + SMB2_WRITE_DATA_OFFSET) ||
		    !descriptor_length(list, 0))
			return 0;
		length = get_le32(channel + SMB2_CHANNEL_REMAINING);
	}
	if (length > smbrdma_translator_limit(translator, element) ||
	    !trim_descriptors(list, length))
		return 0;
	return length;
}

/*
 * Saves the descriptors that the reply needs. A valid READ needs all of them for its
 * RDMA Write; any other request needs only the first, whose rkey the reply may
 * invalidate.
 */
static struct smb2_pending *add_pending(struct smb2_translator *translator,
					const struct smb2_element *element, const u8 *channel,
					u32 length, const struct descriptor_list *list)
{
	u32 count = element_command(element) == SMB2_READ && length ? list->count : !!list->count;
	struct smb2_pending *request = smbrdma_translator_add(translator, element, length, count);

	if (!request)
		return NULL;
	memcpy(request->descriptors, list->data, count * DESCRIPTOR_SIZE);
	request->invalidate = count && get_le32(channel) == SMB2_CHANNEL_RDMA_INVALIDATE;
	return request;
}

/* Whether a legal request, which is to move @length bytes, can be rewritten */
static bool can_serve(struct smb2_translator *translator, struct smb2_message *out,
		      const struct smb2_element *element, u32 length)
{
	bool is_read = element_command(element) == SMB2_READ;

	if (element_has_flag(element, SMB2_FLAG_SIGNED)) {
		smbrdma_translator_refuse(translator, out, SMBRDMA_REASON_SIGNED_PLACEMENT,
					  "a signed %s asks for an RDMA channel",
					  is_read ? "READ" : "WRITE");
		return false;
	}
	if (!is_read && (u64)out->length + SMB2_IO_SIZE + length > translator->max_request) {
		smbrdma_translator_refuse(translator, out, SMBRDMA_REASON_REQUEST_TOO_LARGE,
					  "a request and its WRITE data exceed %u bytes",
					  translator->max_request);
		return false;
	}
	return true;
}

/*
 * A server on TCP fails a signed WRITE as it is, since it lacks its data. But smbd would
 * answer a signed READ inline, and its client could take that for the end of the file.
 */
static int force_rejection(struct smb2_message *out, const struct smb2_element *element)
{
	out->invalid_requests++;
	if (element_has_flag(element, SMB2_FLAG_SIGNED) && element_command(element) == SMB2_WRITE)
		return smb2_keep_element(out, element);
	return smbrdma_reject_request(out, element, element->length);
}

/* Rewrites a WRITE ([MS-SMB2] 2.2.21) to carry its data inline, fetched by RDMA Read. */
static int inline_write(struct smb2_message *out, const struct smb2_element *element,
			const struct descriptor_list *list, struct smb2_pending *request)
{
	u32 length = request->length;

	put_le16(element->data + SMB2_WRITE_DATA_OFFSET, SMB2_IO_SIZE);
	put_le32(element->data + SMB2_IO_LENGTH, length);
	if (out->ops->keep(out, element->data, SMB2_IO_SIZE))
		return -1;
	return out->ops->rdma_read(out, list->data, list->count, length, &request->payload);
}

/*
 * Takes the RDMA channel out of a READ or WRITE. Before a logon it changes nothing, so
 * a stranger cannot make us fetch or save anything; the server refuses such a request.
 */
int smbrdma_channel_request(struct smb2_translator *translator, struct smb2_message *out,
			    const struct smb2_element *element)
{
	u8 *channel = element_channel(element);
	struct descriptor_list list;
	struct smb2_pending *request;
	u32 length;

	if (!translator->authenticated || !channel || get_le32(channel) == SMB2_CHANNEL_NONE)
		return smb2_keep_element(out, element);

	list = find_descriptors(translator, element, channel);
	length = check_request(translator, element, channel, &list);
	if (length && !can_serve(translator, out, element, length))
		length = 0;
	request = add_pending(translator, element, channel, length, &list);
	if (!request)
		return -1;
	if (!length)
		return force_rejection(out, element);

	/* A server must refuse a Channel that reaches it over TCP. */
	if (request->command == SMB2_WRITE) {
		memset(channel, 0, SMB2_CHANNEL_SIZE);
		return inline_write(out, element, &list, request);
	}

	/*
	 * The descriptors stay, and so do their offset and length. A server ignores those
	 * when there is no Channel (2.2.19), but ksmbd checks the request's size by them.
	 */
	memset(channel, 0, SMB2_CHANNEL_INFO_OFFSET);
	/* A compressed reply would hide the data that is to be placed. */
	element->data[SMB2_READ_FLAGS] &= ~SMB2_READ_FLAG_COMPRESS;
	return smb2_keep_element(out, element);
}

/*
 * Moves a READ's data out of the response and into an RDMA Write, and reports its size
 * in DataRemaining in place of DataLength: [MS-SMB2] 2.2.20, 3.3.5.12.
 */
static int place_read(struct smb2_translator *translator, struct smb2_message *out,
		      const struct smb2_element *element, const struct smb2_pending *request)
{
	u8 *reply = element->data;
	u32 offset = reply[SMB2_READ_REPLY_DATA_OFFSET];
	u32 length = get_le32(reply + SMB2_READ_REPLY_LENGTH);

	if (!length)
		return smb2_keep_element(out, element);
	if (element_has_flag(element, SMB2_FLAG_SIGNED))
		return smbrdma_translator_fail(translator, SMBRDMA_REASON_SIGNED_PLACEMENT,
					       "the server signed its reply to a placed READ");
	if (length > request->length ||
	    !element_holds(element, SMB2_READ_REPLY_SIZE, offset, length))
		return smbrdma_translator_fail(
			translator, SMBRDMA_REASON_BAD_REPLY,
			"a reply of %u bytes to a READ of %u claims %u at %u", element->length,
			request->length, length, offset);

	if (out->ops->rdma_write(out, request->descriptors, request->nr_descriptors, reply + offset,
				 length))
		return -1;
	reply[SMB2_READ_REPLY_DATA_OFFSET] = SMB2_READ_REPLY_SIZE;
	put_le32(reply + SMB2_READ_REPLY_LENGTH, 0);
	put_le32(reply + SMB2_READ_REPLY_REMAINING, length);
	return out->ops->keep(out, reply, SMB2_READ_REPLY_SIZE);
}

/* Whether a NEGOTIATE response chooses the RDMA transform for encryption: [MS-SMB2] 2.2.4.1.6 */
static bool chooses_rdma_encryption(const struct smb2_element *reply)
{
	u32 count, at, end, id;

	if (reply->length < SMB2_NEGOTIATE_REPLY_SIZE || element_status(reply) ||
	    get_le16(reply->data + SMB2_NEGOTIATE_DIALECT) != SMB2_DIALECT_311)
		return false;

	count = get_le16(reply->data + SMB2_NEGOTIATE_CONTEXT_COUNT);
	at = get_le32(reply->data + SMB2_NEGOTIATE_CONTEXT_OFFSET);
	for (; count && element_holds(reply, SMB2_NEGOTIATE_REPLY_SIZE, at, SMB2_CONTEXT_SIZE);
	     count--, at = end + -end % SMB2_ALIGNMENT) {
		end = at + SMB2_CONTEXT_SIZE + get_le16(reply->data + at + SMB2_CONTEXT_LENGTH);
		if (end > reply->length ||
		    get_le16(reply->data + at) != SMB2_CONTEXT_RDMA_TRANSFORM)
			continue;
		for (id = at + SMB2_CONTEXT_TRANSFORM_IDS; id + sizeof(u16) <= end;
		     id += sizeof(u16))
			if (get_le16(reply->data + id) == SMB2_RDMA_TRANSFORM_ENCRYPTION)
				return true;
	}
	return false;
}

/*
 * Passes on a reply that has no RDMA channel. If the client could not reassemble it, an
 * error takes its place, unless it is signed or has further elements behind it.
 */
static int pass_reply(struct smb2_translator *translator, struct smb2_message *out,
		      const struct smb2_element *element)
{
	if (element_command(element) == SMB2_NEGOTIATE)
		translator->encrypts_rdma = chooses_rdma_encryption(element);

	if (out->length + element->length <= translator->max_reply ||
	    element->length <= LARGE_REPLY || element_has_flag(element, SMB2_FLAG_SIGNED) ||
	    get_le32(element->data + SMB2_HEADER_NEXT))
		return smb2_keep_element(out, element);

	smbrdma_translator_refuse(translator, out, SMBRDMA_REASON_REPLY_TOO_LARGE,
				  "reply of %u bytes, where the receiver takes at most %u",
				  out->length + element->length, translator->max_reply);
	return smbrdma_fail_reply(out, element, SMB2_ERROR_SIZE);
}

int smbrdma_channel_reply(struct smb2_translator *translator, struct smb2_message *out,
			  const struct smb2_element *element)
{
	struct smb2_pending *request = smbrdma_translator_match(translator, element);
	int err;

	if (!request)
		return pass_reply(translator, out, element);

	/*
	 * Invalidate the first descriptor's rkey ([MS-SMB2] 3.3.5.12, 3.3.5.13), on errors
	 * too: stock cifs.ko never invalidates it itself. A message carries only one, and
	 * the client invalidates the others of a compound.
	 */
	if (request->invalidate && !out->invalidate) {
		out->invalidate = true;
		out->rkey = le32_to_cpu(request->descriptors[0].token);
	}
	if (request->command == SMB2_READ && element_is_read_result(element))
		err = place_read(translator, out, element, request);
	else
		err = smb2_keep_element(out, element);
	smbrdma_pending_remove(&translator->pending, request);
	return err;
}

/*
 * Whether translation might change or refuse a request of @length bytes, going by @head,
 * which holds the first SMB2_IO_SIZE of them or all. If not, it can be passed on as it
 * arrives.
 */
bool smbrdma_channel_wants_request(u8 *head, u32 length)
{
	const struct smb2_element element = { head, length };
	const u8 *channel;

	if (smb2_protocol(head, length) != SMB2_PROTOCOL_PLAIN)
		return false;
	if (length < SMB2_HEADER_SIZE || get_le32(head + SMB2_HEADER_NEXT))
		return true;

	channel = element_channel(&element);
	return channel && get_le32(channel) != SMB2_CHANNEL_NONE;
}

/*
 * How many bytes of a reply translation may read, write or point to, going by @head,
 * which holds the first SMB2_READ_REPLY_SIZE of them or all. The rest, such as a READ's
 * data, need not be in the buffer: it is only the end of a range given to keep() or
 * rdma_write().
 */
u32 smbrdma_channel_reply_needs(u8 *head, u32 length)
{
	const struct smb2_element element = { head, length };
	u32 needed = SMB2_READ_REPLY_SIZE;

	if (length <= needed || smb2_protocol(head, length) != SMB2_PROTOCOL_PLAIN)
		return min(length, needed);
	if (get_le32(head + SMB2_HEADER_NEXT) || element_command(&element) == SMB2_NEGOTIATE)
		return length;

	if (element_command(&element) == SMB2_READ)
		needed = max(needed, (u32)head[SMB2_READ_REPLY_DATA_OFFSET]);
	return min(length, needed);
}
