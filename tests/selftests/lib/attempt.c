// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "attempt.h"
#include "check.h"
#include "gateway/packet.h"
#include "placement.h"
#include "sock.h"

#define MOVED 20000
/* Few credits keep the run short: the allocation of every receive buffer fails alike. */
#define FEW_BUFFERS OPTIONS(CREDITS(4))

/* Any call may fail, but not by reaching the socket's time-out, which means a hang. */
static bool worked(long result)
{
	CHECK(result >= 0 || (errno != EAGAIN && errno != EINPROGRESS));
	return result >= 0;
}

static bool try_connecting(struct pair *pair)
{
	static const struct smbrdma_network anyone = { .family = AF_INET };
	int port = fresh_port();
	int listener = sock_new(AF_INET, FEW_BUFFERS);

	pair->client = sock_new(AF_INET, FEW_BUFFERS);
	pair->server = -1;
	if (worked(setsockopt(listener, SOL_SMBRDMA, SMBRDMA_SO_ALLOW, &anyone, sizeof(anyone))) &&
	    worked(sock_bind(listener, address_of("0.0.0.0", port))) &&
	    worked(listen(listener, 1)) &&
	    worked(sock_connect(pair->client, device_address(AF_INET, port)))) {
		set_blocking(listener, false);
		WAIT_UNTIL((pair->server = accept(listener, NULL, NULL)) >= 0 ||
			   poll_for(pair->client, POLLRDHUP, 0));
	}
	close(listener);
	return pair->server >= 0;
}

static bool try_frame(struct pair pair, uint32_t length)
{
	uint8_t *frame = new_frame(length, length), *seen = malloc(length + 4);
	ssize_t size = SMBRDMA_PREFIX_SIZE + length, received;

	/* A write that ran out of memory half way goes on from there. */
	for (ssize_t done = 0, sent; done < size; done += sent)
		if (!worked(sent = write(pair.client, frame + done, size - done)))
			return false;
	if (!worked(received = recv(pair.server, seen, size, MSG_WAITALL)))
		return false;
	expect_bytes(seen, frame, received);
	return received == size;
}

static bool try_transfer(int fd, unsigned long command, struct smbrdma_transfer_req *request)
{
	return worked(ioctl(fd, command, request)) && !await_completion(fd).error;
}

static bool try_placing(struct pair pair)
{
	struct buffer local = { .data = map_memory(2 * MOVED) };
	struct smbrdma_descriptor descriptor;
	struct smbrdma_register_req offer = {
		0, REMOTE_ACCESS, 0, MOVED, (uintptr_t)&descriptor, 1, 0,
	};
	struct smbrdma_transfer_req request;

	fill_pattern(local.data, MOVED, 1);
	if (!worked(add_buffer(pair.server, local.data, 2 * MOVED, 0, &local.handle)) ||
	    !worked(add_buffer(pair.client, map_memory(MOVED), MOVED, 0, &offer.buffer)) ||
	    !worked(ioctl(pair.client, SMBRDMA_IOC_REGISTER, &offer)))
		return false;

	request = transfer_of(local, 0, MOVED, (struct region){ 0, 1, &descriptor });
	request.frame = (uintptr_t)new_frame(80, 1);
	request.frame_length = 84;
	if (!try_transfer(pair.server, SMBRDMA_IOC_WRITE, &request))
		return false;
	request = transfer_of(local, MOVED, MOVED, (struct region){ 0, 1, &descriptor });
	if (!try_transfer(pair.server, SMBRDMA_IOC_READ, &request))
		return false;
	expect_pattern(local.data + MOVED, MOVED, 1);
	MUST(deregister(pair.client, offer.handle));
	return true;
}

/* Sends @packet, and reads @length bytes of what becomes of it. */
static bool try_packet(int from, struct packet *packet, int to, uint32_t length)
{
	uint8_t *frame = map_memory(SMBRDMA_PREFIX_SIZE + packet->length + length);
	ssize_t size = SMBRDMA_PREFIX_SIZE + packet->length, sent, received;

	put_prefix(frame, packet->length);
	memcpy(frame + SMBRDMA_PREFIX_SIZE, packet->data, packet->length);
	packet_clear(packet);
	for (ssize_t done = 0; done < size; done += sent)
		if (!worked(sent = write(from, frame + done, size - done)))
			return false;
	received = recv(to, frame, SMBRDMA_PREFIX_SIZE + length, MSG_WAITALL);
	return worked(received) && received == SMBRDMA_PREFIX_SIZE + length;
}

/* A compound of a WRITE and a READ, whose reply is placed. */
static bool try_smb2(struct pair pair)
{
	struct smbrdma_descriptor descriptor;
	struct smbrdma_register_req offer = {
		0, REMOTE_ACCESS, 0, MOVED, (uintptr_t)&descriptor, 1, 0,
	};
	uint8_t *memory = map_memory(MOVED);
	struct packet packet = {};

	if (!worked(set_option(pair.server, SOL_SMBRDMA, SMBRDMA_SO_SMB2, 1)) ||
	    !worked(add_buffer(pair.client, memory, MOVED, 0, &offer.buffer)) ||
	    !worked(ioctl(pair.client, SMBRDMA_IOC_REGISTER, &offer)))
		return false;

	add_negotiate_reply(&packet, 0x311, MOVED);
	add_simple(&packet, SESSION_SETUP, 1, REPLY);
	if (!try_packet(pair.server, &packet, pair.client, 128 + 68))
		return false;
	add_placed(&packet, WRITE, 2, MOVED, RDMA, &descriptor, 1);
	add_placed(&packet, READ, 3, MOVED, RDMA, &descriptor, 1);
	if (!try_packet(pair.client, &packet, pair.server, 112 + MOVED + 128))
		return false;
	add_read_reply(&packet, 3, new_pattern(MOVED, 1), MOVED);
	if (!try_packet(pair.server, &packet, pair.client, 80))
		return false;
	MUST(deregister(pair.client, offer.handle));
	expect_pattern(memory, MOVED, 1);
	return true;
}

bool attempt_smb2_mode(void)
{
	struct pair pair;
	bool succeeded = try_connecting(&pair) && try_smb2(pair);
	char byte;

	/* Samba would retry ENOMEM for ever. */
	if (pair.server >= 0 && get_option(pair.server, SOL_SMBRDMA, SMBRDMA_SO_SMB2))
		CHECK(recv(pair.server, &byte, 1, MSG_DONTWAIT) >= 0 || errno != ENOMEM);
	close(pair.client);
	close(pair.server);
	return succeeded;
}

bool attempt_connection(void)
{
	struct pair pair;
	bool succeeded = try_connecting(&pair) && try_frame(pair, 100) && try_placing(pair) &&
			 try_frame(pair, 30000);

	close(pair.client);
	close(pair.server);
	return succeeded;
}
