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
	struct smb2_payload base;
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
	message->data = resize(message->data, message->base.length + length);
	message->base.length += length;
	return message->data + message->base.length - length;
}

static void check_in_source(const struct flat_message *message, const uint8_t *data,
			    uint32_t length)
{
	assert(length && data >= message->source && data <= message->source + message->visible);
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

static void flat_release(struct smb2_payload *payload)
{
	flat_held_payloads--;
	free(container_of(payload, struct flat_payload, base));
}

static struct smb2_payload *new_payload(uint32_t length)
{
	struct flat_payload *payload = resize(NULL, sizeof(*payload));

	*payload = (struct flat_payload){ .base.release = flat_release, .length = length };
	flat_held_payloads++;
	return &payload->base;
}

static int flat_keep(struct smb2_message *base, uint8_t *data, uint32_t length)
{
	struct flat_message *message = container_of(base, struct flat_message, base);

	check_in_source(message, data, length);
	message->kept = resize(message->kept, (message->kept_count + 1) * sizeof(struct kept));
	message->kept[message->kept_count++] = (struct kept){ data, message->base.length, length };
	extend(message, length);
	return 0;
}

static int flat_pad(struct smb2_message *base, uint32_t length)
{
	struct flat_message *message = container_of(base, struct flat_message, base);

	assert(!message->never_pads);
	memset(extend(message, length), 0, length);
	return 0;
}

static int flat_rdma_read(struct smb2_message *base, const void *descriptors, uint32_t count,
			  uint32_t length, struct smb2_payload **held)
{
	struct flat_message *message = container_of(base, struct flat_message, base);

	*held = new_payload(length);
	move(descriptors, count, extend(message, length), length, false);
	return 0;
}

static int flat_rdma_write(struct smb2_message *base, const void *descriptors, uint32_t count,
			   uint8_t *data, uint32_t length)
{
	struct flat_message *message = container_of(base, struct flat_message, base);

	check_in_source(message, data, length);
	move(descriptors, count, message->whole + (data - message->source), length, true);
	message->placements++;
	return 0;
}

static struct smb2_payload *flat_register_mr(struct smb2_message *base, uint8_t *data,
					     uint32_t length)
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

static int flat_append_payload(struct smb2_message *base, struct smb2_payload *held,
			       uint32_t length)
{
	struct flat_payload *payload = container_of(held, struct flat_payload, base);
	struct flat_message *message = container_of(base, struct flat_message, base);

	assert(length <= payload->length);
	memcpy(extend(message, length), flat_memory, length);
	return 0;
}

static const struct message_ops flat_message_ops = {
	.base.keep = flat_keep,
	.base.pad = flat_pad,
	.base.rdma_read = flat_rdma_read,
	.base.rdma_write = flat_rdma_write,
	.register_mr = flat_register_mr,
	.append_payload = flat_append_payload,
};

static void begin(struct flat_message *out, const uint8_t *data, uint32_t length, uint32_t visible)
{
	*out = (struct flat_message){
		.base.ops = &flat_message_ops.base,
		.source = memcpy(resize(NULL, visible), data, visible),
		.whole = memcpy(resize(NULL, length), data, length),
		.source_length = length,
		.visible = visible,
	};
}

static void finish(struct flat_message *out)
{
	memcpy(out->whole, out->source, out->visible);
	for (size_t i = 0; i < out->kept_count; i++)
		memcpy(out->data + out->kept[i].offset,
		       out->whole + (out->kept[i].data - out->source), out->kept[i].length);
	out->length = out->base.length;
	out->rkey = out->base.invalidate ? (int64_t)out->base.rkey : -1;
	free(out->kept);
	free(out->source);
	free(out->whole);
}

int flat_translate(struct translator *translator, bool is_request, const uint8_t *data,
		   uint32_t length, struct flat_message *out)
{
	int err;

	begin(out, data, length, length);
	err = (is_request ? translate_request : translate_reply)(translator, &out->base,
								 out->source, length);
	assert(!err == !translator->end->set);
	finish(out);
	return err;
}

/* Asks @question of a copy of only the first @size bytes. */
#define ask_of_head(question, data, length, size)                                            \
	({                                                                                   \
		uint8_t *head_ = resize(NULL, min(length, size));                            \
		uint32_t answer_ = question(memcpy(head_, data, min(length, size)), length); \
		free(head_);                                                                 \
		answer_;                                                                     \
	})

int flat_translate_as_module(struct smb2_translator *translator, bool is_request,
			     const uint8_t *data, uint32_t length, struct flat_message *out)
{
	int err;

	if (!is_request) {
		begin(out, data, length,
		      ask_of_head(smbrdma_channel_reply_needs, data, length, SMB2_READ_REPLY_SIZE));
		out->never_pads = true;
		err = smbrdma_translate_reply(translator, &out->base, out->source, length,
					      smbrdma_channel_reply);
	} else if (ask_of_head(smbrdma_channel_wants_request, data, length, SMB2_IO_SIZE)) {
		begin(out, data, length, length);
		err = smbrdma_translate_request(translator, &out->base, out->source, length,
						smbrdma_channel_request);
	} else {
		begin(out, data, length, length);
		err = flat_keep(&out->base, out->source, length);
	}
	assert(!err == !translator->reason);
	finish(out);
	return err;
}
