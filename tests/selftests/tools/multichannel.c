// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: multichannel ADDRESS PORT USER NT_HASH SCENARIO
 *
 * Arrives at "share" as Windows does: it logs in over TCP, asks for the
 * server's interfaces, and binds two SMB Direct channels to the session on the
 * first that is capable of RDMA. The scenarios are:
 *
 * io: it cuts a channel while writing, replays on the other, reads all back and
 *	compares, and leaves on standard output what the file "multichannel" must hold.
 * lease: it cuts a channel on which a lease break is unread. The break must come on the other.
 * clogged, clogged-cut: the same, but the break cannot leave the server for lack of
 *	credits; the first does not cut the channel, and leaves that to the server.
 * delivered: it is slow to acknowledge a break that has arrived, and loses no channel.
 */
#include <arpa/inet.h>
#include <err.h>
#include <linux/smbrdma.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "smb2_client.h"

#define BLOCK_SIZE (256 << 10)
#define NR_BLOCKS 16
#define FILE_SIZE (NR_BLOCKS * BLOCK_SIZE)
/* More than the default window holds, but not so much more that smbd cannot write behind it */
#define CLOG_SIZE (2560 << 10)
#define LEASE_KEY "lease of a test"
#define LEASE_READ_WRITE_HANDLE 7
#define CHANNEL_RDMA_V1_INVALIDATE 2
#define QUERY_NETWORK_INTERFACE_INFO 0x001401fc
#define INTERFACE_RDMA 2
#define INTERFACE_IPV4 2
/* A little more than smbd takes to look whether a break has left, and to give its channel up */
#define SAMBA_POLL_SECONDS 2
#define SAMBA_PATIENCE_SECONDS 8

struct direct_channel {
	struct smbc_channel smb;
	uint32_t buffer;
	/* For each block in flight, its registration and its MessageId */
	uint32_t registrations[NR_BLOCKS];
	uint64_t message_ids[NR_BLOCKS];
};

static struct direct_channel channels[2];
static uint8_t file_id[SMBC_FILE_ID_SIZE];
/* What is written, then what is read back. */
static uint8_t memory[2 * FILE_SIZE];

static struct sockaddr_in discover_rdma_interface(struct smbc_channel *tcp)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	struct smbc_request request;
	struct smbc_reply reply;
	size_t entry, next;

	smbc_begin(&request, SMBC_IOCTL, 57);
	smbc_put(&request, 68, 4, QUERY_NETWORK_INTERFACE_INFO);
	memset(request.bytes + 72, 0xff, SMBC_FILE_ID_SIZE);
	smbc_put(&request, 108, 4, 65536); /* MaxOutputResponse */
	smbc_put(&request, 112, 4, 1); /* it is an FSCTL */
	reply = smbc_call(tcp, &request);

	for (entry = smbc_get(&reply, 96, 4);; entry += next) {
		if ((smbc_get(&reply, entry + 8, 4) & INTERFACE_RDMA) &&
		    smbc_get(&reply, entry + 24, 2) == INTERFACE_IPV4)
			break;
		next = smbc_get(&reply, entry, 4);
		if (!next)
			errx(1, "the server advertises no RDMA interface");
	}
	memcpy(&address.sin_addr, smbc_bytes(&reply, entry + 28, 4), 4);
	return address;
}

static void bind_channel(struct direct_channel *channel, struct smbc_session *session,
			 struct sockaddr_in address)
{
	struct smbrdma_buffer_req buffer = {
		.address = (uintptr_t)memory,
		.length = sizeof(memory),
	};

	smbc_join(&channel->smb, session, smbc_dial(address, IPPROTO_SMBRDMA));
	if (ioctl(channel->smb.fd, SMBRDMA_IOC_ADD_BUFFER, &buffer))
		err(1, "adding a buffer");
	channel->buffer = buffer.handle;
}

static void append_lease(struct smbc_request *request)
{
	size_t context = (request->length + 7) & ~7UL;

	smbc_put(request, 67, 1, 0xff); /* RequestedOplockLevel */
	smbc_put(request, 112, 4, context);
	smbc_put(request, 116, 4, 24 + 32);
	smbc_put(request, context + 4, 2, 16); /* the name */
	smbc_put(request, context + 6, 2, 4);
	smbc_put(request, context + 10, 2, 24); /* the data */
	smbc_put(request, context + 12, 4, 32);
	memcpy(request->bytes + context + 16, "RqLs", 4);
	memcpy(request->bytes + context + 24, LEASE_KEY, sizeof(LEASE_KEY));
	smbc_put(request, context + 40, 4, LEASE_READ_WRITE_HANDLE);
	request->length = context + 24 + 32;
}

static void open_file(struct smbc_channel *channel)
{
	struct smbc_request request;
	struct smbc_reply reply;

	smbc_begin_create(&request, "multichannel");
	reply = smbc_call(channel, &request);
	memcpy(file_id, smbc_bytes(&reply, 128, SMBC_FILE_ID_SIZE), SMBC_FILE_ID_SIZE);
}

static void start_block(struct direct_channel *channel, enum smbc_command command,
			unsigned int block, uint32_t flags)
{
	bool reading = command == SMBC_READ;
	struct smbrdma_descriptor descriptors[16];
	struct smbrdma_register_req range = {
		.buffer = channel->buffer,
		.flags = reading ? SMBRDMA_REMOTE_WRITE : SMBRDMA_REMOTE_READ,
		.offset = (reading ? FILE_SIZE : 0) + block * BLOCK_SIZE,
		.length = BLOCK_SIZE,
		.descriptors = (uintptr_t)descriptors,
		.count = sizeof(descriptors) / sizeof(*descriptors),
	};
	struct smbc_request request;

	if (ioctl(channel->smb.fd, SMBRDMA_IOC_REGISTER, &range))
		err(1, "registering");

	smbc_begin_io(&request, command, file_id, block * BLOCK_SIZE, BLOCK_SIZE);
	request.flags = flags;
	smbc_add_channel(&request, CHANNEL_RDMA_V1_INVALIDATE, descriptors, range.count);
	channel->registrations[block] = range.handle;
	channel->message_ids[block] = smbc_send(&channel->smb, &request);
}

/* Waits for whichever block is answered next. */
static void finish_block(struct direct_channel *channel)
{
	struct smbc_reply reply = smbc_receive(&channel->smb);

	if (reply.status || smbc_get(&reply, reply.command == SMBC_READ ? 72 : 68, 4) != BLOCK_SIZE)
		errx(1, "command %d fell short, with status %#x", reply.command, reply.status);

	for (unsigned int block = 0; block < NR_BLOCKS; block++) {
		struct smbrdma_handle_req handle = { .handle = channel->registrations[block] };

		if (!handle.handle || channel->message_ids[block] != reply.message_id)
			continue;
		if (ioctl(channel->smb.fd, SMBRDMA_IOC_DEREGISTER, &handle))
			err(1, "deregistering");
		channel->registrations[block] = 0;
		return;
	}
	errx(1, "a reply matches no request");
}

static void cut_during_io(void)
{
	struct direct_channel *lost = &channels[0], *kept = &channels[1];
	unsigned int block;

	for (size_t i = 0; i < FILE_SIZE; i += sizeof(uint32_t))
		memcpy(memory + i, &(uint32_t){ i * 2654435761U }, sizeof(uint32_t));
	open_file(&lost->smb);

	for (block = 0; block < NR_BLOCKS; block++)
		start_block(&channels[block % 2], SMBC_WRITE, block, 0);
	finish_block(lost);
	smbc_cut(&lost->smb);
	for (block = 0; block < NR_BLOCKS / 2; block++)
		finish_block(kept);

	for (block = 0; block < NR_BLOCKS; block++) {
		if (!lost->registrations[block])
			continue;
		start_block(kept, SMBC_WRITE, block, SMBC_REPLAY);
		finish_block(kept);
	}

	for (block = 0; block < NR_BLOCKS; block++)
		start_block(kept, SMBC_READ, block, 0);
	for (block = 0; block < NR_BLOCKS; block++)
		finish_block(kept);
	if (memcmp(memory, memory + FILE_SIZE, FILE_SIZE))
		errx(1, "what was read differs from what was written");
	if (fwrite(memory, FILE_SIZE, 1, stdout) != 1)
		err(1, "standard output");
}

/* Returns once smbd has told the holder, since only then does it send an interim reply. */
static void start_competing_open(struct smbc_channel *rival, const char *name)
{
	struct pollfd interim = { .fd = rival->fd, .events = POLLIN };
	struct smbc_request request;

	smbc_begin_create(&request, name);
	smbc_send(rival, &request);
	if (poll(&interim, 1, SMBC_PATIENCE_SECONDS * 1000) != 1)
		errx(1, "the competing open was not answered");
}

static void take_lease(struct smbc_channel *channel, const char *name)
{
	struct smbc_request request;
	struct smbc_reply reply;

	smbc_begin_create(&request, name);
	append_lease(&request);
	reply = smbc_call(channel, &request);
	if (smbc_get(&reply, 66, 1) != 0xff)
		errx(1, "no lease was granted");
}

/*
 * Leaves a reply unread until the server has no credit for another fragment. The reply is long
 * enough to take, for a minute, the credits that a stalled reader still grants now and then.
 */
static void clog_channel(struct smbc_channel *channel)
{
	struct smbc_request request;
	struct smbrdma_info info;
	socklen_t size = sizeof(info);

	open_file(channel);
	smbc_begin_io(&request, SMBC_WRITE, file_id, CLOG_SIZE - 1, 1);
	smbc_add_data(&request, memory);
	smbc_call(channel, &request);
	smbc_begin_io(&request, SMBC_READ, file_id, 0, CLOG_SIZE);
	smbc_append(&request, "", 1);
	smbc_send(channel, &request);

	for (int i = 0; i < 1000; i++) {
		if (getsockopt(channel->fd, SOL_SMBRDMA, SMBRDMA_SO_INFO, &info, &size))
			err(1, "SMBRDMA_SO_INFO");
		if (info.stalled & 1U << SMBRDMA_STALL_SLOW_READER)
			return;
		usleep(20000);
	}
	errx(1, "the channel did not clog");
}

static void acknowledge_break(struct smbc_channel *kept, struct smbc_channel *rival)
{
	struct smbc_reply reply = smbc_receive(kept);
	struct smbc_request request;
	uint64_t acknowledgement;

	if (reply.command != SMBC_BREAK ||
	    memcmp(smbc_bytes(&reply, 72, sizeof(LEASE_KEY)), LEASE_KEY, sizeof(LEASE_KEY)))
		errx(1, "command %d came instead of the lease break", reply.command);

	smbc_begin(&request, SMBC_BREAK, 36);
	memcpy(request.bytes + 72, LEASE_KEY, sizeof(LEASE_KEY));
	smbc_put(&request, 88, 4, smbc_get(&reply, 92, 4));
	acknowledgement = smbc_send(kept, &request);
	/* Skip a repeat of the break, which smbd sends if TCP had not acknowledged it. */
	do
		reply = smbc_receive(kept);
	while (reply.message_id != acknowledgement);
	if (reply.status)
		errx(1, "acknowledging the break gave status %#x", reply.status);
	if (smbc_receive(rival).status)
		errx(1, "the competing open failed");
}

/* smbd sends breaks on the oldest channel, which must be an SMB Direct one. */
static void break_lease(struct smbc_channel *rival, const char *scenario)
{
	struct smbc_channel *oldest = &channels[0].smb, *other = &channels[1].smb;
	struct pollfd arrival = { .fd = oldest->fd, .events = POLLIN };
	struct smbc_request request;

	take_lease(other, scenario);
	if (!strncmp(scenario, "clogged", strlen("clogged")))
		clog_channel(oldest);
	start_competing_open(rival, scenario);
	if (poll(&arrival, 1, SMBC_PATIENCE_SECONDS * 1000) != 1)
		errx(1, "the break did not take the oldest channel");

	if (!strcmp(scenario, "clogged-cut"))
		sleep(SAMBA_POLL_SECONDS);
	if (!strcmp(scenario, "lease") || !strcmp(scenario, "clogged-cut"))
		smbc_cut(oldest);
	if (strcmp(scenario, "delivered")) {
		acknowledge_break(other, rival);
		return;
	}

	sleep(SAMBA_PATIENCE_SECONDS);
	if (poll(&(struct pollfd){ .fd = other->fd, .events = POLLIN }, 1, 0))
		errx(1, "a break that had arrived was sent again, or a channel was closed");
	acknowledge_break(oldest, rival);
	smbc_begin(&request, SMBC_ECHO, 4);
	smbc_call(other, &request);
}

int main(int argc, char **argv)
{
	struct smbc_session session, rival_session;
	struct sockaddr_in server, interface;
	struct smbc_channel tcp, rival;

	if (argc != 6)
		errx(2, "usage: multichannel ADDRESS PORT USER NT_HASH SCENARIO");
	smbc_parse_arguments(argv + 1, &server, &session);
	rival_session = session;

	smbc_log_in(&tcp, &session, smbc_dial(server, 0));
	interface = discover_rdma_interface(&tcp);
	bind_channel(&channels[0], &session, interface);
	bind_channel(&channels[1], &session, interface);

	if (!strcmp(argv[5], "io")) {
		cut_during_io();
	} else {
		close(tcp.fd);
		smbc_log_in(&rival, &rival_session, smbc_dial(server, 0));
		break_lease(&rival, argv[5]);
	}
	return 0;
}
