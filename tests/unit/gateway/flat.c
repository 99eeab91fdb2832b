// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <stdlib.h>

#include "flat.h"

struct kept {
	const uint8_t *data;
	uint32_t offset, length;
};

struct region {
	uint32_t length;
};

uint8_t flat_memory[FLAT_MEMORY_SIZE];
unsigned int flat_open_regions;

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

int message_fetch(struct message *message, const void *descriptors, uint32_t count, uint32_t length,
		  struct region **loan)
{
	*loan = resize(NULL, sizeof(**loan));
	flat_open_regions++;
	move(descriptors, count, extend(message, length), length, false);
	return 0;
}

int message_place(struct message *message, const void *descriptors, uint32_t count, uint8_t *data,
		  uint32_t length)
{
	check_in_source(message, data, length);
	move(descriptors, count, data, length, true);
	message->placements++;
	return 0;
}

void message_invalidate(struct message *message, uint32_t token)
{
	if (message->token < 0)
		message->token = token;
}

struct region *message_expose(struct message *message, uint8_t *data, uint32_t length)
{
	struct smbrdma_descriptor descriptor = { 0, htole32(FLAT_REGION_TOKEN), htole32(length) };
	struct region *region = resize(NULL, sizeof(*region));

	assert(length && length <= FLAT_MEMORY_SIZE);
	if (data) {
		check_in_source(message, data, length);
		memcpy(flat_memory, data, length);
	}
	memcpy(extend(message, sizeof(descriptor)), &descriptor, sizeof(descriptor));
	region->length = length;
	flat_open_regions++;
	return region;
}

int message_take(struct message *message, struct region *region, uint32_t length)
{
	assert(length <= region->length);
	memcpy(extend(message, length), flat_memory, length);
	return 0;
}

void region_close(struct region *region)
{
	flat_open_regions--;
	free(region);
}

int flat_translate(struct dialogue *dialogue, bool is_request, const uint8_t *data, uint32_t length,
		   struct message *out)
{
	uint8_t *copy = memcpy(resize(NULL, length), data, length);
	int err;

	*out = (struct message){ .token = -1, .source = copy, .source_length = length };
	err = (is_request ? dialogue_request : dialogue_reply)(dialogue, out, copy, length);
	assert(!err == !dialogue->fault->set);
	for (size_t i = 0; i < out->kept_count; i++)
		memcpy(out->data + out->kept[i].offset, out->kept[i].data, out->kept[i].length);
	free(out->kept);
	free(copy);
	return err;
}
