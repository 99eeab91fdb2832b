// SPDX-License-Identifier: GPL-2.0
/* Takes each received frame through translation to the output, and applies back-pressure. */
#include "gateway/relay/flow.h"
#include "gateway/relay/message.h"

#define MAX_QUEUED_PIECES 1024

/* The buffer being received into is not counted, or a large frame could never be completed. */
bool flow_is_full(const struct flow *flow)
{
	size_t own = flow->input.buffer ? flow->input.buffer->size : 0;

	return flow->pool.busy - own >= pool_allowance(&flow->pool) ||
	       flow->output.count >= MAX_QUEUED_PIECES ||
	       (flow->is_requests && smbrdma_translator_full(&flow->translator->core));
}

static void translate_frame(struct flow *flow, struct buffer *buffer, uint8_t *frame, uint32_t size)
{
	uint32_t length = size - SMBRDMA_PREFIX_SIZE;
	uint8_t *data = frame + SMBRDMA_PREFIX_SIZE;
	struct relay_message message;
	int err;

	err = message_begin(&message, flow->translator, buffer, frame, &flow->output,
			    flow->rdma_queue);
	if (!err && flow->is_requests)
		err = translate_request(flow->translator, &message.base, data, length);
	else if (!err)
		err = translate_reply(flow->translator, &message.base, data, length);

	if (err)
		message_abandon(&message);
	else
		message_commit(&message);
}

static void reject_prefix(struct flow *flow, const uint8_t *prefix)
{
	struct gateway_end *end = flow->translator->end;

	if (!flow->is_requests && prefix[0] == NETBIOS_REFUSAL)
		gateway_end_set(end, GATEWAY_REASON_SERVER_REFUSED,
				"the server refused this client");
	else
		gateway_end_set(end,
				flow->is_requests ? GATEWAY_REASON_BAD_REQUEST :
						    GATEWAY_REASON_BAD_REPLY,
				"the bytes %02x %02x %02x %02x do not start an SMB frame",
				prefix[0], prefix[1], prefix[2], prefix[3]);
}

void flow_translate(struct flow *flow)
{
	bool was_paused = flow->paused;

	while (!flow->translator->end->set) {
		uint8_t *frame;
		int size;

		flow->paused = flow_is_full(flow);
		if (flow->paused) {
			flow->translator->counters[GATEWAY_COUNTER_PAUSES] += !was_paused;
			return;
		}
		size = input_take(&flow->input, &frame);
		if (!size)
			return;
		if (size < 0)
			reject_prefix(flow, frame);
		else
			translate_frame(flow, flow->input.buffer, frame, size);
	}
}

void flow_inject(struct flow *flow, const uint8_t *message, uint32_t length)
{
	uint8_t *frame;
	struct buffer *buffer = pool_allocate(&flow->pool, SMBRDMA_PREFIX_SIZE + length, &frame);

	if (!buffer)
		return;
	frame[0] = 0;
	memcpy(frame + SMBRDMA_PREFIX_SIZE, message, length);
	translate_frame(flow, buffer, frame, SMBRDMA_PREFIX_SIZE + length);
	buffer_put(buffer);
}

void flow_discard(struct flow *flow)
{
	uint8_t *frame;
	int size;

	while ((size = input_take(&flow->input, &frame)) > 0) {
		struct smb2_element element = { frame + SMBRDMA_PREFIX_SIZE,
						size - SMBRDMA_PREFIX_SIZE };

		if (element.length >= SMB2_HEADER_SIZE &&
		    get_le32(element.data) == SMB2_PROTOCOL_PLAIN)
			lease_breaks_note_reply(&flow->translator->breaks, &element);
	}
	if (size < 0)
		input_destroy(&flow->input);
}

void flow_trim(struct flow *flow)
{
	input_trim(&flow->input);
	pool_trim(&flow->pool);
}
