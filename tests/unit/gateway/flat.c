// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <stdlib.h>

#include "flat.h"

struct kept {
	const uint8_t *data;
	uint32_t offset, length;
};

struct payload {
	uint32_t length;
};

uint8_t flat_memory[FLAT_MEMORY_SIZE];
unsigned int flat_held_payloads;

static void *resize(void *memory, size_t size)
{
	memory = realloc(memory, size);
	assert(memory);
	return memory;
}

static uint8_t *extend(struct message *message, uint32_t length)
{
	assert(length);
	message->data = resize(message->data, message->length + length);
	message->length += length;
	return message->data + message->length - length;
}

static void check_in_source(const struct message *message, const uint8_t *data, uint32_t length)
{
	assert(length && data >= message->source);
	assert((size_t)(data - message->source) + length <= message->source_length);
}

static void move(const uint8_t *descriptors, uint32_t count, uint8_t *data, uint32_t length,
		 bool to_peer)
{
	assert(length);
	for (; length; descriptors += sizeof(struct smbrdma_descriptor), count--) {
		uint64_t address;
		uint32_t room;

		assert(count);
		address = get_le64(descriptors);
		for (room = get_le32(descriptors + 12); room && length; room--, length--) {
			uint8_t *remote = &flat_memory[address++ % FLAT_MEMORY_SIZE];

			if (to_peer)
				*remote = *data++;
			else
				*data++ = *remote;
		}
	}
}

uint32_t message_length(const struct message *message)
{
	return message->length;
}

int message_keep(struct message *message, uint8_t *data, uint32_t length)
{
	check_in_source(message, data, length);
	message->kept = resize(message->kept, (message->kept_count + 1) * sizeof(struct kept));
	message->kept[message->kept_count++] = (struct kept){ data, message->length, length };
	extend(message, length);
	return 0;
}

int message_pad(struct message *message, uint32_t length)
{
	memset(extend(message, length), 0, length);
	return 0;
}

int message_rdma_read(struct message *message, const void *descriptors, uint32_t count,
		      uint32_t length, struct payload **held)
{
	*held = resize(NULL, sizeof(**held));
	flat_held_payloads++;
	move(descriptors, count, extend(message, length), length, false);
	return 0;
}

int message_rdma_write(struct message *message, const void *descriptors, uint32_t count,
		       uint8_t *data, uint32_t length)
{
	check_in_source(message, data, length);
	move(descriptors, count, data, length, true);
	message->placements++;
	return 0;
}

void message_invalidate(struct message *message, uint32_t rkey)
{
	if (message->rkey < 0)
		message->rkey = rkey;
}

struct payload *message_register_mr(struct message *message, uint8_t *data, uint32_t length)
{
	struct smbrdma_descriptor descriptor = { 0, htole32(FLAT_RKEY), htole32(length) };
	struct payload *payload = resize(NULL, sizeof(*payload));

	assert(length && length <= FLAT_MEMORY_SIZE);
	if (data) {
		check_in_source(message, data, length);
		memcpy(flat_memory, data, length);
	}
	memcpy(extend(message, sizeof(descriptor)), &descriptor, sizeof(descriptor));
	payload->length = length;
	flat_held_payloads++;
	return payload;
}

int message_append_payload(struct message *message, struct payload *payload, uint32_t length)
{
	assert(length <= payload->length);
	memcpy(extend(message, length), flat_memory, length);
	return 0;
}

void payload_release(struct payload *payload)
{
	flat_held_payloads--;
	free(payload);
}

int flat_translate(struct translator *translator, bool is_request, const uint8_t *data,
		   uint32_t length, struct message *out)
{
	uint8_t *copy = memcpy(resize(NULL, length), data, length);
	int err;

	*out = (struct message){ .rkey = -1, .source = copy, .source_length = length };
	err = (is_request ? translate_request : translate_reply)(translator, out, copy, length);
	assert(!err == !translator->end->set);
	for (size_t i = 0; i < out->kept_count; i++)
		memcpy(out->data + out->kept[i].offset, out->kept[i].data, out->kept[i].length);
	free(out->kept);
	free(copy);
	return err;
}
