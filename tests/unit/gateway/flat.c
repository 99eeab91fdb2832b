// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <stdlib.h>

#include "lib/util.h"
#include "flat.h"

struct kept {
	const uint8_t *data;
	uint32_t offset, length;
};

struct flat_payload {
	struct payload base;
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

static uint8_t *extend(struct flat_message *message, uint32_t length)
{
	assert(length);
	message->data = resize(message->data, message->length + length);
	message->length += length;
	return message->data + message->length - length;
}

static void check_in_source(const struct flat_message *message, const uint8_t *data,
			    uint32_t length)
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

static void flat_release(struct payload *payload)
{
	flat_held_payloads--;
	free(container_of(payload, struct flat_payload, base));
}

static struct payload *new_payload(uint32_t length)
{
	struct flat_payload *payload = resize(NULL, sizeof(*payload));

	*payload = (struct flat_payload){ .base.release = flat_release, .length = length };
	flat_held_payloads++;
	return &payload->base;
}

static uint32_t flat_length(const struct message *base)
{
	const struct flat_message *message = container_of(base, struct flat_message, base);

	return message->length;
}

static int flat_keep(struct message *base, uint8_t *data, uint32_t length)
{
	struct flat_message *message = container_of(base, struct flat_message, base);

	check_in_source(message, data, length);
	message->kept = resize(message->kept, (message->kept_count + 1) * sizeof(struct kept));
	message->kept[message->kept_count++] = (struct kept){ data, message->length, length };
	extend(message, length);
	return 0;
}

static int flat_pad(struct message *base, uint32_t length)
{
	struct flat_message *message = container_of(base, struct flat_message, base);

	memset(extend(message, length), 0, length);
	return 0;
}

static int flat_rdma_read(struct message *base, const void *descriptors, uint32_t count,
			  uint32_t length, struct payload **held)
{
	struct flat_message *message = container_of(base, struct flat_message, base);

	*held = new_payload(length);
	move(descriptors, count, extend(message, length), length, false);
	return 0;
}

static int flat_rdma_write(struct message *base, const void *descriptors, uint32_t count,
			   uint8_t *data, uint32_t length)
{
	struct flat_message *message = container_of(base, struct flat_message, base);

	check_in_source(message, data, length);
	move(descriptors, count, data, length, true);
	message->placements++;
	return 0;
}

static void flat_invalidate(struct message *base, uint32_t rkey)
{
	struct flat_message *message = container_of(base, struct flat_message, base);

	if (message->rkey < 0)
		message->rkey = rkey;
}

static struct payload *flat_register_mr(struct message *base, uint8_t *data, uint32_t length)
{
	struct flat_message *message = container_of(base, struct flat_message, base);
	struct smbrdma_descriptor descriptor = { 0, htole32(FLAT_RKEY), htole32(length) };

	assert(length && length <= FLAT_MEMORY_SIZE);
	if (data) {
		check_in_source(message, data, length);
		memcpy(flat_memory, data, length);
	}
	memcpy(extend(message, sizeof(descriptor)), &descriptor, sizeof(descriptor));
	return new_payload(length);
}

static int flat_append_payload(struct message *base, struct payload *held, uint32_t length)
{
	struct flat_payload *payload = container_of(held, struct flat_payload, base);
	struct flat_message *message = container_of(base, struct flat_message, base);

	assert(length <= payload->length);
	memcpy(extend(message, length), flat_memory, length);
	return 0;
}

static const struct message_ops flat_message_ops = {
	.length = flat_length,
	.keep = flat_keep,
	.pad = flat_pad,
	.rdma_read = flat_rdma_read,
	.rdma_write = flat_rdma_write,
	.invalidate = flat_invalidate,
	.register_mr = flat_register_mr,
	.append_payload = flat_append_payload,
};

int flat_translate(struct translator *translator, bool is_request, const uint8_t *data,
		   uint32_t length, struct flat_message *out)
{
	uint8_t *copy = memcpy(resize(NULL, length), data, length);
	int err;

	*out = (struct flat_message){ .base.ops = &flat_message_ops,
				      .rkey = -1,
				      .source = copy,
				      .source_length = length };
	err = (is_request ? translate_request : translate_reply)(translator, &out->base, copy,
								 length);
	assert(!err == !translator->end->set);
	for (size_t i = 0; i < out->kept_count; i++)
		memcpy(out->data + out->kept[i].offset, out->kept[i].data, out->kept[i].length);
	free(out->kept);
	free(copy);
	return err;
}
