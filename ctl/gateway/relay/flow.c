// SPDX-License-Identifier: GPL-2.0
/* Takes each received frame through translation to the output, and applies back-pressure. */
#include <sys/param.h>

#include "gateway/relay/flow.h"
#include "gateway/relay/message.h"

#define MAX_QUEUED_PIECES 1024
/* How long a peer may take over a frame that has a needed loan, which others may be waiting for */
#define NEEDED_SEC 20

enum step {
	STEP_DONE,
	STEP_AWAITS_INPUT,
	STEP_STARVED
};

bool flow_is_full(const struct flow *flow)
{
	const struct buffer *buffer = flow->input.buffer;
	/* The buffer being received into is not counted, or a large frame could never be completed. */
	size_t own = buffer && buffer->kind != BUFFER_SHARE ? buffer->size : 0;

	/* What is queued behind a half-sent frame cannot drain until the rest of that has come. */
	if (flow->input.passing && output_awaits_input(&flow->output))
		return false;
	return flow->pool.busy - own >= flow->pool.limit ||
	       flow->output.count >= MAX_QUEUED_PIECES ||
	       (flow->is_requests && smbrdma_translator_full(&flow->translator->core));
}

size_t flow_bookkeeping(const struct flow *flow)
{
	return flow->pool.budget->bookkeeping +
	       smbrdma_pending_size(&flow->translator->core.pending);
}

/*
 * Whether to take more input, which leaves @cost bytes of bookkeeping until it is answered. With
 * no loan for that, a flow goes on only when it has nothing of its own to wait for.
 */
static bool can_afford(struct flow *flow, size_t cost)
{
	size_t total = flow_bookkeeping(flow) + cost;

	if (budget_cover(flow->pool.budget, total, LOAN_WANTED))
		return true;
	if (!output_awaits_input(&flow->output) || (cost && flow->translator->core.pending.count))
		return false;
	return cost <= SHARE_ONE_REQUEST || budget_cover(flow->pool.budget, total, LOAN_NEEDED);
}

static void translate_frame(struct flow *flow, struct frame *frame)
{
	uint32_t length = frame->size - SMBRDMA_PREFIX_SIZE;
	uint8_t *data = frame->start + SMBRDMA_PREFIX_SIZE;
	struct relay_message message;
	int err;

	err = message_begin(&message, flow->translator, frame, &flow->output, flow->rdma_queue);
	if (!err && flow->is_requests)
		err = translate_request(flow->translator, &message.base, data, length);
	else if (!err)
		err = translate_reply(flow->translator, &message.base, data, length);

	if (err) {
		message_abandon(&message);
		return;
	}
	message_commit(&message);
	if (message.gap)
		flow->gap = message.gap;
}

/*
 * Translates a connector's request, unless it must wait for memory. Placement holds memory until
 * the reply, so without a wanted loan the data goes inline wherever it can.
 */
static bool translate_placing(struct flow *flow, struct frame *frame)
{
	struct translator *translator = flow->translator;
	uint32_t threshold = translator->placement_threshold;
	bool ready = frame->buffer->kind == BUFFER_WANTED &&
		     frame_get_read_buffers(frame, translator, LOAN_WANTED);

	if (!ready) {
		translator->placement_threshold = UINT32_MAX;
		ready = frame_get_read_buffers(frame, translator, LOAN_NEEDED);
	}
	if (ready)
		translate_frame(flow, frame);
	frame_put_read_buffers(frame);
	translator->placement_threshold = threshold;
	return ready;
}

static enum step take_frame(struct flow *flow, struct frame *frame)
{
	struct input *input = &flow->input;

	if (!can_afford(flow, flow->is_requests ? frame_cost(frame) : 0))
		return STEP_STARVED;
	if (!flow->pool.registers_input)
		translate_frame(flow, frame);
	else if (!translate_placing(flow, frame))
		return STEP_STARVED;
	input_take(input, frame->size, frame->held);
	flow->seconds_needed = 0;
	return STEP_DONE;
}

/* There is no loan for the frame that is arriving, so pass it in parts if translation allows. */
static enum step take_head(struct flow *flow)
{
	struct input *input = &flow->input;
	struct frame frame;
	enum step step;

	frame_init(&frame, input->buffer, input_data(input), input_awaited(input), INPUT_HEAD_SIZE);
	if (!frame_head_suffices(&frame, flow->translator, flow->is_requests))
		return input_insist(input, &flow->pool) ? STEP_AWAITS_INPUT : STEP_STARVED;

	/* A READ's reply is sent after its data, for which the input's buffer must be free. */
	frame.buffer = pool_get_scrap(&flow->pool, frame.held);
	if (!frame.buffer)
		return STEP_DONE;
	frame.start = memcpy(frame.buffer->data, frame.start, frame.held);
	step = take_frame(flow, &frame);
	buffer_put(frame.buffer);
	return step;
}

static enum step take_part(struct flow *flow)
{
	struct input *input = &flow->input;
	uint32_t length = MIN(input_held(input), input->passing);
	struct piece *gap = flow->gap;

	if (gap) {
		if (!can_afford(flow, 0))
			return STEP_STARVED;
		if (length >= gap->length) {
			length = gap->length;
			flow->gap = NULL;
		}
		output_fill(&flow->output, gap, input->buffer, input_data(input), length);
	}
	input_take(input, input->passing, length);
	return STEP_DONE;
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

static enum step take_next(struct flow *flow)
{
	struct input *input = &flow->input;
	int size = input_peek(input);
	struct frame frame;

	if (size > 0) {
		frame_init(&frame, input->buffer, input_data(input), size, size);
		return take_frame(flow, &frame);
	}
	if (size < 0) {
		reject_prefix(flow, input_data(input));
		return STEP_DONE;
	}
	if (input->passing && input_held(input))
		return take_part(flow);
	if (!input->lacks_room || input_make_room(input, &flow->pool))
		return STEP_AWAITS_INPUT;
	return input_has_head(input) ? take_head(flow) : STEP_STARVED;
}

void flow_translate(struct flow *flow)
{
	bool was_paused = flow->paused;
	enum step step = STEP_DONE;

	flow->paused = false;
	while (step == STEP_DONE && !flow->paused && !flow->translator->end->set) {
		flow->paused = flow_is_full(flow);
		if (!flow->paused)
			step = take_next(flow);
	}
	flow->starved = step == STEP_STARVED;
	flow->paused |= flow->starved;
	flow->translator->counters[GATEWAY_COUNTER_PAUSES] += flow->paused && !was_paused;
}

/* The message joins the end of the output, and so stays out of a frame that passes in parts. */
void flow_inject(struct flow *flow, const uint8_t *message, uint32_t length)
{
	uint32_t size = SMBRDMA_PREFIX_SIZE + length;
	struct buffer *scrap;
	struct frame frame;

	/* Other channels must not be able to queue without bound for a client that reads nothing. */
	if (flow->output.count >= MAX_QUEUED_PIECES + LEASE_BREAKS_MAX)
		return;
	scrap = pool_get_scrap(&flow->pool, size);
	if (!scrap)
		return;
	scrap->data[0] = 0;
	memcpy(scrap->data + SMBRDMA_PREFIX_SIZE, message, length);
	frame_init(&frame, scrap, scrap->data, size, size);
	translate_frame(flow, &frame);
	buffer_put(scrap);
}

static void note_break(struct flow *flow, uint8_t *frame, uint32_t size)
{
	struct smb2_element element = { frame + SMBRDMA_PREFIX_SIZE, size - SMBRDMA_PREFIX_SIZE };

	if (element.length >= SMB2_HEADER_SIZE && get_le32(element.data) == SMB2_PROTOCOL_PLAIN)
		lease_breaks_note_reply(&flow->translator->breaks, &element);
}

void flow_discard(struct flow *flow)
{
	struct input *input = &flow->input;

	for (;;) {
		int whole = input_peek(input);
		uint32_t size = input->passing ?: input_awaited(input);

		if (whole < 0) {
			input_destroy(input);
			return;
		}
		/* A large frame is no lease break, so it is dropped as it comes. */
		if (whole)
			note_break(flow, input_data(input), size);
		else if (!input_held(input) || (!input->passing && size <= SHARE_BUFFER_SIZE))
			return;
		input_take(input, size, MIN(size, input_held(input)));
	}
}

void flow_tick(struct flow *flow)
{
	const struct buffer *buffer = flow->input.buffer;

	if (buffer && buffer->kind == BUFFER_NEEDED && !flow->paused &&
	    ++flow->seconds_needed > NEEDED_SEC)
		gateway_end_set(flow->translator->end, GATEWAY_REASON_NO_RESOURCES,
				"memory is short, and a %s of %u bytes took over %d s to arrive",
				flow->is_requests ? "request" : "reply",
				input_awaited(&flow->input), NEEDED_SEC);
	input_trim(&flow->input);
	pool_tick(&flow->pool);
}
