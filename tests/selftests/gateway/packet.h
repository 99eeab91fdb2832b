/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Builds SMB2 messages for the gateway's tests. The offsets are written out as
 * [MS-SMB2] gives them, and so share no mistake with the gateway's own.
 */
#ifndef TESTS_GATEWAY_PACKET_H
#define TESTS_GATEWAY_PACKET_H

#include <linux/smbrdma.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
	NEGOTIATE,
	SESSION_SETUP,
	CREATE = 5,
	CLOSE,
	READ = 8,
	WRITE,
	CANCEL = 12,
	ECHO
};
enum {
	CHANGE_NOTIFY = 15,
	BREAK = 18
};
enum {
	REPLY = 1,
	ASYNC = 2,
	SIGNED = 8
};
enum {
	INLINE,
	RDMA,
	RDMA_INVALIDATE
};

#define STATUS_PENDING 0x103
#define STATUS_BUFFER_OVERFLOW 0x80000005
#define STATUS_INVALID_PARAMETER 0xc000000d
#define STATUS_END_OF_FILE 0xc0000011
#define STATUS_ACCESS_DENIED 0xc0000022
#define STATUS_CANCELLED 0xc0000120

/*
 * A message of one or more elements. Each add_*() appends an element and returns a pointer to
 * it, which is valid until the next is added.
 */
struct packet {
	uint8_t *data;
	uint32_t length;
	uint32_t last; /* where its last element starts */
};

static inline void poke(uint8_t *base, uint32_t offset, int size, uint64_t value)
{
	for (int i = 0; i < size; i++)
		base[offset + i] = value >> 8 * i;
}

static inline uint64_t peek(const uint8_t *base, uint32_t offset, int size)
{
	uint64_t value = 0;

	while (size--)
		value = value << 8 | base[offset + size];
	return value;
}

static inline void packet_clear(struct packet *packet)
{
	free(packet->data);
	*packet = (struct packet){};
}

static inline uint8_t *add_element(struct packet *packet, int command, uint64_t id, int flags,
				   int structure_size, uint32_t size)
{
	uint32_t start = (packet->length + 7) & ~7U;
	uint8_t *data = realloc(packet->data, start + size);

	if (!data)
		abort();
	memset(data + packet->length, 0, start + size - packet->length);
	if (start)
		poke(data, packet->last + 20, 4, start - packet->last);
	*packet = (struct packet){ data, start + size, start };
	data += start;
	poke(data, 0, 4, 0x424d53fe);
	poke(data, 4, 2, 64);
	poke(data, 12, 2, command);
	poke(data, 16, 4, flags);
	poke(data, 24, 8, id);
	poke(data, 64, 2, structure_size);
	return data;
}

static inline uint8_t *add_simple(struct packet *packet, int command, uint64_t id, int flags)
{
	return add_element(packet, command, id, flags, 4, 68);
}

static inline void add_encrypted(struct packet *packet, uint32_t size)
{
	uint8_t *data = add_element(packet, 0, 0, 0, 0, size);

	memset(data, 0x5a, size);
	poke(data, 0, 4, 0x424d53fd);
}

static inline void add_negotiate(struct packet *packet, uint64_t client_guid)
{
	poke(add_element(packet, NEGOTIATE, 0, 0, 36, 102), 76, 8, client_guid);
}

static inline void add_negotiate_reply(struct packet *packet, int dialect, uint32_t max_size)
{
	uint8_t *reply = add_element(packet, NEGOTIATE, 0, REPLY, 65, 128);

	poke(reply, 68, 2, dialect);
	for (int offset = 92; offset <= 100; offset += 4)
		poke(reply, offset, 4, max_size);
}

/* For SMB 3.1.1, with a context of an odd size and then one that chooses an RDMA transform */
static inline void add_transform_reply(struct packet *packet, int transform)
{
	uint8_t *reply = add_element(packet, NEGOTIATE, 0, REPLY, 65, 1200 + 16 + 18);

	poke(reply, 68, 2, 0x311);
	poke(reply, 70, 2, 2);
	poke(reply, 124, 4, 1200);
	poke(reply, 1200, 2, 2);
	poke(reply, 1202, 2, 3);
	poke(reply, 1216, 2, 7);
	poke(reply, 1218, 2, 10);
	poke(reply, 1224, 2, 1);
	poke(reply, 1232, 2, transform);
}

/* Gives a request the StructureSize for which the gateway has the server fail it. */
static inline void spoil(uint8_t *request)
{
	poke(request, 64, 2, 46);
}

/* Takes the padding out from before the last element, which follows the one at @previous. */
static inline void unalign(struct packet *packet, uint32_t previous, uint32_t its_size)
{
	uint32_t start = previous + its_size;

	memmove(packet->data + start, packet->data + packet->last, packet->length - packet->last);
	packet->length -= packet->last - start;
	packet->last = start;
	poke(packet->data, previous + 20, 4, its_size);
}

static inline uint8_t *add_read(struct packet *packet, uint64_t id, uint32_t length)
{
	uint8_t *request = add_element(packet, READ, id, 0, 49, 113);

	poke(request, 68, 4, length);
	return request;
}

static inline uint8_t *add_write(struct packet *packet, uint64_t id, const void *data,
				 uint32_t length)
{
	uint8_t *request = add_element(packet, WRITE, id, 0, 49, 112 + length);

	poke(request, 66, 2, 112);
	poke(request, 68, 4, length);
	memcpy(request + 112, data, length);
	return request;
}

/* A READ or WRITE with an RDMA channel */
static inline uint8_t *add_placed(struct packet *packet, int command, uint64_t id, uint32_t length,
				  int channel, const struct smbrdma_descriptor *descriptors,
				  uint32_t count)
{
	uint8_t *request = add_element(packet, command, id, 0, 49, 112 + 16 * count);
	uint32_t fields = command == READ ? 100 : 96;

	poke(request, 68, 4, command == READ ? length : 0);
	poke(request, fields, 4, channel);
	poke(request, fields + 4, 4, length);
	poke(request, fields + 8, 2, 112);
	poke(request, fields + 10, 2, 16 * count);
	memcpy(request + 112, descriptors, 16 * count);
	return request;
}

/* Makes a READ with an RDMA channel into what a TCP server must see. */
static inline void strip_channel(uint8_t *read)
{
	memset(read + 100, 0, 8);
}

static inline uint8_t *add_read_reply(struct packet *packet, uint64_t id, const void *data,
				      uint32_t length)
{
	uint8_t *reply = add_element(packet, READ, id, REPLY, 17, 80 + length);

	poke(reply, 66, 1, 80);
	poke(reply, 68, 4, length);
	memcpy(reply + 80, data, length);
	return reply;
}

static inline uint8_t *add_placed_reply(struct packet *packet, uint64_t id, uint32_t length)
{
	uint8_t *reply = add_read_reply(packet, id, "", 0);

	poke(reply, 72, 4, length);
	return reply;
}

static inline uint8_t *add_write_reply(struct packet *packet, uint64_t id, uint32_t length)
{
	uint8_t *reply = add_element(packet, WRITE, id, REPLY, 17, 80);

	poke(reply, 68, 4, length);
	return reply;
}

static inline uint8_t *add_error(struct packet *packet, int command, uint64_t id, uint32_t status)
{
	int flags = status == STATUS_PENDING ? REPLY | ASYNC : REPLY;
	uint8_t *reply = add_element(packet, command, id, flags, 9, 73);

	poke(reply, 8, 4, status);
	return reply;
}

static inline void add_lease_break(struct packet *packet, uint64_t key)
{
	poke(add_element(packet, BREAK, UINT64_MAX, REPLY, 44, 108), 72, 8, key);
}

static inline void add_lease_ack(struct packet *packet, uint64_t id, uint64_t key)
{
	poke(add_element(packet, BREAK, id, 0, 36, 100), 72, 8, key);
}

#endif
