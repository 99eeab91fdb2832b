// SPDX-License-Identifier: GPL-2.0
/* Looks through the elements of a frame for what their translation will need. */
#include "gateway/relay/frame.h"

/* Of a large element, translation reads no more than this unless the translator says so. */
#define ELEMENT_HEAD 512
/* A pending request and the pieces that it makes, without its descriptors */
#define CHANNEL_COST 512
/* Room for the descriptors by which the READs of a connector's compound can grow */
#define COMPOUND_GROWTH (64 * 1024)

static uint8_t *message_of(const struct frame *frame)
{
	return frame->start + SMBRDMA_PREFIX_SIZE;
}

static bool is_plain(const struct frame *frame)
{
	return smb2_protocol(message_of(frame), frame->size - SMBRDMA_PREFIX_SIZE) ==
	       SMB2_PROTOCOL_PLAIN;
}

/*
 * Steps @element, which starts zeroed, through a compound. It stops before one that is
 * malformed, or of which neither all nor ELEMENT_HEAD bytes are held.
 */
static bool next_element(const struct frame *frame, struct smb2_element *element)
{
	uint8_t *data = element->data ? element->data + element->length : message_of(frame);
	uint32_t offset = data - frame->start, left = frame->size - offset, next;

	if (left < SMB2_HEADER_SIZE || offset + min(left, ELEMENT_HEAD) > frame->held ||
	    !is_plain(frame))
		return false;
	next = get_le32(data + SMB2_HEADER_NEXT);
	if (next && (next < SMB2_HEADER_SIZE || next > left))
		return false;
	*element = (struct smb2_element){ data, next ?: left };
	return true;
}

bool frame_head_suffices(const struct frame *frame, const struct translator *translator,
			 bool is_request)
{
	uint32_t length = frame->size - SMBRDMA_PREFIX_SIZE;
	struct smb2_element last = {};

	if (!is_plain(frame))
		return true;
	while (next_element(frame, &last))
		;
	if (!last.data || get_le32(last.data + SMB2_HEADER_NEXT) ||
	    get_le32(last.data) != SMB2_PROTOCOL_PLAIN || element_command(&last) == SMB2_NEGOTIATE)
		return false;
	if (!is_request)
		return smbrdma_channel_reply_needs(last.data, last.length) < ELEMENT_HEAD;

	/* A connector must register the data of a WRITE that does not fit a message. */
	if (last.length < length)
		length += COMPOUND_GROWTH;
	if (translator->ops == &connector_ops && length > translator->core.max_request)
		return false;
	return !smbrdma_channel_wants_request(last.data, last.length);
}

size_t frame_cost(const struct frame *frame)
{
	struct smb2_element element = {};
	size_t cost = 0;

	while (next_element(frame, &element)) {
		const uint8_t *channel = element_channel(&element);

		if (channel && get_le32(channel) != SMB2_CHANNEL_NONE)
			cost += CHANNEL_COST +
				min(get_le16(channel + SMB2_CHANNEL_INFO_LENGTH), element.length);
	}
	return cost;
}

bool frame_get_read_buffers(struct frame *frame, const struct translator *translator,
			    enum loan loan)
{
	struct pool *pool = frame->buffer->pool;
	/* A pool has needed loans for only one frame at a time. */
	bool may_borrow = loan == LOAN_WANTED ||
			  pool->needed == (frame->buffer->kind == BUFFER_NEEDED);
	struct smb2_element element = {};

	while (frame->read_count < FRAME_MAX_READS && next_element(frame, &element)) {
		struct frame_read *read = &frame->reads[frame->read_count];

		read->length = connector_read_size(translator, &element,
						   element.data - message_of(frame));
		if (!read->length)
			continue;
		read->buffer = may_borrow ? pool_allocate(pool, read->length, loan, &read->data) :
					    NULL;
		if (!read->buffer) {
			frame_put_read_buffers(frame);
			return false;
		}
		frame->read_count++;
	}
	return true;
}

struct buffer *frame_take_read_buffer(struct frame *frame, uint32_t length, uint8_t **data)
{
	for (unsigned int i = 0; i < frame->read_count; i++) {
		struct frame_read *read = &frame->reads[i];
		struct buffer *buffer = read->buffer;

		if (buffer && read->length == length) {
			read->buffer = NULL;
			*data = read->data;
			return buffer;
		}
	}
	return NULL;
}

void frame_put_read_buffers(struct frame *frame)
{
	for (unsigned int i = 0; i < frame->read_count; i++) {
		if (frame->reads[i].buffer)
			buffer_put(frame->reads[i].buffer);
	}
	frame->read_count = 0;
}
