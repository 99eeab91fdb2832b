// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: hard_client ADDRESS PORT USER NT_HASH SCENARIO DIRECTORY PROCESS_GROUP
 *
 * An SMB Direct client that does to smbd what cifs never would. DIRECTORY is the one that "share"
 * serves, and smbd is in PROCESS_GROUP, which it stops while it sends. The scenarios are:
 *
 * flood: 2,048 READs and 1,024 WRITEs are outstanding at once, and all their data is checked.
 * shrink: a file shrinks while smbd waits to send it. It prints how many replies smbd then padded.
 * durable: a handle is used again after its connection was cut.
 * odd: signed requests with an RDMA channel fail alone, and a NextCommand may point to the end.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "placement.h"
#include "smb2_client.h"
#include "sock.h"

#define CHANNEL_RDMA_V1 1
#define OPLOCK_BATCH 9
#define STATUS_INVALID_PARAMETER 0xc000000d
#define STATUS_ACCESS_DENIED 0xc0000022

static struct sockaddr_in server;
static struct smbc_session session;
static struct smbc_channel channel;
static int directory;
static pid_t smbd_group;

struct file {
	uint8_t id[SMBC_FILE_ID_SIZE];
	struct buffer buffer;
	uint32_t block_size;
};

static struct smbc_reply create(struct file *file, struct smbc_request *request)
{
	struct smbc_reply reply = smbc_call(&channel, request);

	memcpy(file->id, smbc_bytes(&reply, 128, sizeof(file->id)), sizeof(file->id));
	return reply;
}

static struct file open_file(const char *name, uint32_t block_size, uint32_t blocks)
{
	struct file file = { .block_size = block_size };
	struct smbc_request request;

	file.buffer = buffer_new(channel.fd, blocks * block_size);
	smbc_begin_create(&request, name);
	create(&file, &request);
	return file;
}

static int put_in_share(const char *name, const void *data, size_t size)
{
	int fd = MUST(openat(directory, name, O_RDWR | O_CREAT | O_TRUNC, 0644));

	CHECK_EQ(write(fd, data, size), size);
	return fd;
}

static void expect_in_share(const char *name, const void *data, size_t size)
{
	uint8_t *seen = map_memory(size + 1);

	CHECK_EQ(read(MUST(openat(directory, name, O_RDONLY)), seen, size + 1), size);
	expect_bytes(seen, data, size);
}

/* Returns the MessageId. */
static uint64_t start_io(const struct file *file, enum smbc_command command, uint64_t offset,
			 const struct smbrdma_descriptor *descriptors, uint32_t count)
{
	struct smbc_request request;

	smbc_begin_io(&request, command, file->id, offset, file->block_size);
	smbc_add_channel(&request, CHANNEL_RDMA_V1, descriptors, count);
	return smbc_send(&channel, &request);
}

static void echo(void)
{
	struct smbc_request request;

	smbc_begin(&request, SMBC_ECHO, 4);
	smbc_call(&channel, &request);
}

/* Blocks share their rkeys in batches, since a socket has only so many. */
static void start_block(const struct file *file, enum smbc_command command, uint32_t block)
{
	enum {
		BATCH = 16
	};
	static struct smbrdma_descriptor batches[2];
	struct smbrdma_descriptor *batch = &batches[command == SMBC_READ], descriptor;
	uint32_t offset = block * file->block_size;

	if (block % BATCH == 0)
		*batch = region_new(file->buffer, offset, BATCH * file->block_size,
				    REMOTE_ACCESS | SMBRDMA_REGISTER_SINGLE)
				 .descriptors[0];
	descriptor = *batch;
	descriptor.offset = htole64(le64toh(batch->offset) + block % BATCH * file->block_size);
	descriptor.length = htole32(file->block_size);
	start_io(file, command, offset, &descriptor, 1);
}

static void flood(void)
{
	enum {
		BLOCK = 16 * KIB,
		READS = 2048,
		WRITES = 1024
	};
	uint8_t *content = new_pattern(READS * BLOCK, 1);
	struct file source, target;

	put_in_share("source", content, READS * BLOCK);
	put_in_share("target", "", 0);
	source = open_file("source", BLOCK, READS);
	target = open_file("target", BLOCK, WRITES);
	fill_pattern(target.buffer.data, WRITES * BLOCK, 2);
	/* Each reply brings more SMB2 credits. */
	for (int i = 0; i < 16; i++)
		echo();

	MUST(kill(-smbd_group, SIGSTOP));
	for (int i = 0; i < READS; i++) {
		start_block(&source, SMBC_READ, i);
		if (i % 2)
			start_block(&target, SMBC_WRITE, i / 2);
	}
	WAIT_UNTIL(COUNTER(channel.fd, MESSAGES_SENT) > READS + WRITES + 16);
	MUST(kill(-smbd_group, SIGCONT));

	for (int i = 0; i < READS + WRITES; i++) {
		struct smbc_reply reply = smbc_receive(&channel);

		CHECK_EQ(reply.status, 0);
		CHECK_EQ(smbc_get(&reply, reply.command == SMBC_READ ? 72 : 68, 4), BLOCK);
	}
	expect_bytes(source.buffer.data, content, READS * BLOCK);
	expect_in_share("target", target.buffer.data, WRITES * BLOCK);
}

/* smbd has looked at the size when it blocks, and makes up with zeros what is then missing. */
static void shrink(void)
{
	enum {
		READS = 24,
		LEFT = 300001
	};
	uint8_t *content = new_pattern(MIB, 1);
	int fd = put_in_share("shrinking", content, MIB), padded = 0, shortened = 0;
	struct file file = open_file("shrinking", MIB, READS);
	uint64_t first = 0;

	echo();
	MUST(kill(-smbd_group, SIGSTOP));
	for (int i = 0; i < READS; i++) {
		struct region region = region_new(file.buffer, i * MIB, MIB, SMBRDMA_REMOTE_WRITE);
		uint64_t id = start_io(&file, SMBC_READ, 0, region.descriptors, region.count);

		first = first ?: id;
	}
	MUST(kill(-smbd_group, SIGCONT));
	WAIT_UNTIL(sock_info(channel.fd).stalled & 1U << SMBRDMA_STALL_SLOW_READER);
	sleep(2);
	MUST(ftruncate(fd, LEFT));

	for (int i = 0; i < READS; i++) {
		struct smbc_reply reply = smbc_receive(&channel);
		/* Each READ takes 16 MessageIds. */
		const uint8_t *data = file.buffer.data + (reply.message_id - first) / 16 * MIB;
		uint32_t length = smbc_get(&reply, 72, 4);

		CHECK_EQ(reply.status, 0);
		expect_bytes(data, content, LEFT);
		if (length == LEFT) {
			shortened++;
		} else if (memcmp(data + MIB - 64, content + MIB - 64, 64)) {
			CHECK_EQ(length, MIB);
			expect_filled(data + LEFT, MIB - LEFT, 0);
			padded++;
		}
	}
	echo();
	printf("%d padded, %d shortened\n", padded, shortened);
}

static void add_context(struct smbc_request *request, const char *name, const uint8_t *data)
{
	size_t context = (request->length + 7) & ~7UL;

	smbc_put(request, 67, 1, OPLOCK_BATCH);
	smbc_put(request, 112, 4, context);
	smbc_put(request, 116, 4, 24 + SMBC_FILE_ID_SIZE);
	smbc_put(request, context + 4, 2, 16); /* the name */
	smbc_put(request, context + 6, 2, 4);
	smbc_put(request, context + 10, 2, 24); /* the data */
	smbc_put(request, context + 12, 4, SMBC_FILE_ID_SIZE);
	memcpy(request->bytes + context + 16, name, 4);
	request->length = context + 24;
	smbc_append(request, data, SMBC_FILE_ID_SIZE);
}

static void write_block(struct file *file, const uint8_t *content, uint32_t block)
{
	struct region region;

	file->buffer = buffer_new(channel.fd, file->block_size);
	memcpy(file->buffer.data, content + block * file->block_size, file->block_size);
	region = region_new(file->buffer, 0, file->block_size, SMBRDMA_REMOTE_READ);
	start_io(file, SMBC_WRITE, block * file->block_size, region.descriptors, region.count);
	CHECK_EQ(smbc_receive(&channel).status, 0);
}

static void durable(void)
{
	struct file file = { .block_size = 64 * KIB };
	uint8_t *content = new_pattern(2 * file.block_size, 1);
	struct smbc_request request;

	smbc_begin_create(&request, "durable");
	add_context(&request, "DHnQ", file.id);
	create(&file, &request);
	write_block(&file, content, 0);

	smbc_cut(&channel);
	session.previous_id = session.id;
	session.id = 0;
	smbc_log_in(&channel, &session, smbc_dial(server, IPPROTO_SMBRDMA));
	smbc_begin_create(&request, "durable");
	add_context(&request, "DHnC", file.id);
	create(&file, &request);
	write_block(&file, content, 1);
	expect_in_share("durable", content, 2 * file.block_size);
}

static void odd(void)
{
	struct file file = open_file("odd", 8 * KIB, 1);
	struct region region = region_new(file.buffer, 0, file.block_size, REMOTE_ACCESS);
	struct smbc_request request;

	fill_pattern(file.buffer.data, file.block_size, 1);
	for (int command = SMBC_READ; command <= SMBC_WRITE; command++) {
		smbc_begin_io(&request, command, file.id, 0, file.block_size);
		smbc_add_channel(&request, CHANNEL_RDMA_V1, region.descriptors, region.count);
		request.flags = SMBC_SIGNED;
		smbc_send(&channel, &request);
		CHECK_EQ(smbc_receive(&channel).status,
			 command == SMBC_READ ? STATUS_ACCESS_DENIED : STATUS_INVALID_PARAMETER);
	}
	expect_in_share("odd", "", 0);

	request.flags = 0;
	smbc_put(&request, 20, 4, request.length);
	smbc_call(&channel, &request);
	expect_in_share("odd", file.buffer.data, file.block_size);

	smbc_begin(&request, SMBC_ECHO, 4);
	smbc_put(&request, 20, 4, request.length);
	CHECK(request.length % 8);
	smbc_call(&channel, &request);
}

int main(int argc, char **argv)
{
	if (argc != 8)
		errx(2, "usage: hard_client ADDRESS PORT USER NT_HASH SCENARIO DIRECTORY GROUP");
	smbc_parse_arguments(argv + 1, &server, &session);
	directory = MUST(open(argv[6], O_DIRECTORY));
	smbd_group = strtol(argv[7], NULL, 10);
	CHECK(smbd_group > 1);
	smbc_log_in(&channel, &session, smbc_dial(server, IPPROTO_SMBRDMA));

	if (!strcmp(argv[5], "flood"))
		flood();
	else if (!strcmp(argv[5], "shrink"))
		shrink();
	else if (!strcmp(argv[5], "durable"))
		durable();
	else if (!strcmp(argv[5], "odd"))
		odd();
	else
		errx(2, "there is no scenario '%s'", argv[5]);
	return 0;
}
