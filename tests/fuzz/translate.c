// SPDX-License-Identifier: GPL-2.0
// SMB2 translation, as relay and module run it. Random bytes rarely make a request and its reply, so the input is
// a script: a byte for the role, then steps that add a sound element, damage it, or send it on.
// sources: tests/unit/gateway/flat.c ctl/gateway/smb2/*.c kmod/proto/*.c
#include <assert.h>
#include <stdlib.h>

#include "../selftests/gateway/packet.h"
#include "../unit/gateway/flat.h"

#define MAX_LENGTH 4096

struct step {
	uint8_t action, small, medium, large;
};

static uint32_t element_size(const uint8_t *data, uint32_t left)
{
	assert(left >= SMB2_HEADER_SIZE);
	return get_le32(data + SMB2_HEADER_NEXT) ?: left;
}

/*
 * The chain has the same elements, and those that were resized are aligned. Unless a request was
 * @refused, each status is as it was, and so is each signed element.
 */
static void check_chain(const uint8_t *in, uint32_t in_left, const uint8_t *out, uint32_t out_left,
			bool refused)
{
	while (in_left) {
		uint32_t in_size = element_size(in, in_left),
			 out_size = element_size(out, out_left);

		assert(out_size <= out_left);
		assert(out_size == out_left || out_size == in_size || !(out_size % 8));
		assert(!memcmp(in + SMB2_HEADER_COMMAND, out + SMB2_HEADER_COMMAND, 8));
		assert(!memcmp(in + SMB2_HEADER_MESSAGE_ID, out + SMB2_HEADER_MESSAGE_ID, 40));
		assert(refused || !memcmp(in, out, SMB2_HEADER_COMMAND));
		if (get_le32(in + SMB2_HEADER_FLAGS) & SMB2_FLAG_SIGNED)
			assert((in_size == out_size && !memcmp(in, out, in_size)) ||
			       (refused && get_le16(out + SMB2_STRUCTURE_SIZE) == 46));
		in += in_size;
		in_left -= in_size;
		out += out_size;
		out_left -= out_size;
	}
	assert(!out_left);
}

/* A listener's twin, which is given each message as the socket's SMB2 mode would give it */
static struct smb2_translator twin;

static void check_twin(const struct packet *packet, bool is_request, int err,
		       const struct flat_message *relayed)
{
	struct flat_message out;
	int twin_err;

	if (is_request && smb2_protocol(packet->data, packet->length) == SMB2_PROTOCOL_ENCRYPTED)
		twin.client_in_clear = false;
	twin_err = flat_translate_as_module(&twin, is_request, packet->data, packet->length, &out);

	/* The module looks at a request's size only if it translates it. */
	if (!err || twin_err || packet->length <= twin.max_request)
		assert(twin_err == err);
	if (!err)
		assert(out.length == relayed->length && out.rkey == relayed->rkey &&
		       out.placements == relayed->placements &&
		       !memcmp(out.data, relayed->data, out.length));
	free(out.data);
}

static void send_on(struct translator *translator, struct packet *packet, bool is_request)
{
	struct flat_message out;
	int err = flat_translate(translator, is_request, packet->data, packet->length, &out);

	if (!err) {
		assert(out.length <= translator->core.max_request);
		if (packet->length >= 4 && get_le32(packet->data) == SMB2_PROTOCOL_PLAIN)
			check_chain(packet->data, packet->length, out.data, out.length,
				    out.base.refusal || out.base.invalid_requests);
		else
			assert(out.length == packet->length &&
			       !memcmp(out.data, packet->data, out.length));
	}
	if (translator->ops == &listener_ops)
		check_twin(packet, is_request, err, &out);
	free(out.data);
	packet_clear(packet);
}

static void add(struct packet *packet, const struct step *step)
{
	static const uint8_t data[2 * MAX_LENGTH];
	uint32_t length = step->medium + step->large * 16, id = step->small % 4;
	const struct smbrdma_descriptor list[] = {
		{ .token = htole32(1), .length = htole32(step->medium + 1) },
		{ .token = htole32(2), .length = htole32(MAX_LENGTH) },
	};

	switch (step->small / 4 % 12) {
	case 0:
		add_placed(packet, READ + step->action % 2, id, length, RDMA_INVALIDATE, list, 2);
		break;
	case 1:
		add_read(packet, id, length);
		break;
	case 2:
		add_write(packet, id, data, length);
		break;
	case 3:
		add_read_reply(packet, id, data, length);
		break;
	case 4:
		add_placed_reply(packet, id, length);
		break;
	case 5:
		add_write_reply(packet, id, length);
		break;
	case 6:
		add_error(packet, READ, id, step->action % 2 ? STATUS_PENDING : STATUS_CANCELLED);
		break;
	case 7:
		add_negotiate_reply(packet, 0x300 + id, length);
		break;
	case 8:
		add_lease_break(packet, id);
		break;
	case 9:
		add_transform_reply(packet, id);
		break;
	case 10:
		add_encrypted(packet, 80 + length);
		poke(packet->data + packet->last, 44, 8, id);
		break;
	default:
		add_lease_ack(packet, id, id);
	}
}

static void take_step(struct translator *translator, struct packet *packet, const struct step *step)
{
	uint32_t action = step->action / 2 % 8, size = packet->length - packet->last;

	if (action < 3 || !size)
		add(packet, step);
	else if (action < 5)
		packet->data[packet->last + step->medium % size] = step->large;
	else if (action == 5 && size > 24)
		packet->length -= step->medium % (size - 24);
	else
		send_on(translator, packet, step->action % 2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint64_t counters[GATEWAY_NR_COUNTERS] = {};
	struct packet packet = {};
	struct gateway_end end = {};
	struct translator translator;

	translator_init(&translator, size && data[0] & 1 ? &connector_ops : &listener_ops, &end,
			counters);
	translator.core.dialect = size && data[0] & 2 ? SMB2_DIALECT_302 : 0;
	translator.core.authenticated = size && data[0] & 4;
	translator.core.max_transfer = MAX_LENGTH;
	translator.core.max_request = translator.core.max_reply = 6000;
	translator.placement_threshold = 8;
	translator.max_inline_reply = size && data[0] & 8 ? 3000 : 0;
	twin = translator.core;

	for (size_t at = 1; at + sizeof(struct step) <= size && !end.set; at += sizeof(struct step))
		take_step(&translator, &packet, (const struct step *)(data + at));
	packet_clear(&packet);
	translator_destroy(&translator);
	smbrdma_pending_clear(&twin.pending);
	assert(!flat_held_payloads);
	return 0;
}
