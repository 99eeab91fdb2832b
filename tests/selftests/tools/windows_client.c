// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: windows_client ADDRESS PORT USER NT_HASH DIRECTORY copy|idle
 *	  windows_client ADDRESS PORT USER NT_HASH DIRECTORY stall STOP_COMMAND RESUME_COMMAND
 *
 * Logs in over TCP with signing required, and binds two channels of windows.h to the session. It
 * writes a file in signed inline messages of 1 MiB, many at once, and compares it with what
 * DIRECTORY, which "share" serves, then holds and with what it reads back. The scenarios add:
 *
 * copy: nothing.
 * stall: the server is stopped in mid-write, until both channels are out of credits and 30 s more.
 * idle: afterwards both channels must fall silent, and then have their keepalives answered.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "smb2_client.h"
#include "sock.h"
#include "windows.h"

#define FILE_NAME "windows"
#define WRITE_HEADER 112
#define BLOCK (WINDOWS_MAX_MESSAGE - WRITE_HEADER)
#define BLOCK_CHARGE 16
#define NR_CHANNELS 2
/* For each channel */
#define FIRST_BLOCKS 2
#define MOST_BLOCKS 64
#define STALL_MSEC 30000
/* Longer than a server that is reading makes a channel wait for credits */
#define STARVED_MSEC 1000
#define SILENT_MSEC 5000

static struct channel {
	struct smbc_channel smb;
	struct windows *transport;
	unsigned int outstanding;
} channels[NR_CHANNELS];

static uint8_t file_id[SMBC_FILE_ID_SIZE];
/* The blocks that have been written; each holds the pattern of its number. */
static unsigned int nr_blocks;

static void echo(struct channel *channel)
{
	struct smbc_request request;

	smbc_begin(&request, SMBC_ECHO, 4);
	smbc_call(&channel->smb, &request);
}

static void bind_channel(struct channel *channel, struct smbc_session *session,
			 struct sockaddr_in server)
{
	struct smbc_channel *smb = &channel->smb;

	channel->transport = windows_connect((union address){ .in = server });
	set_timeout(channel->transport->fd, SO_RCVTIMEO, 2 * patience_msec());
	smbc_join(smb, session, channel->transport->fd);
	/* Gather enough SMB2 credits that only SMB Direct's can run out. */
	for (int i = 0; smb->granted - smb->next_message_id < MOST_BLOCKS * BLOCK_CHARGE; i++) {
		CHECK(i < 100);
		echo(channel);
	}
}

static void open_file(struct channel *channel)
{
	struct smbc_request request;
	struct smbc_reply reply;

	smbc_begin_create(&request, FILE_NAME);
	reply = smbc_call(&channel->smb, &request);
	memcpy(file_id, smbc_bytes(&reply, 128, sizeof(file_id)), sizeof(file_id));
}

static void start_write(struct channel *channel)
{
	uint8_t *data = new_pattern(BLOCK, nr_blocks);
	struct smbc_request request;

	if (++channel->outstanding > MOST_BLOCKS)
		die("a stopped server took %d MiB from one channel", MOST_BLOCKS);
	smbc_begin_io(&request, SMBC_WRITE, file_id, (uint64_t)nr_blocks++ * BLOCK, BLOCK);
	smbc_add_data(&request, data);
	smbc_send(&channel->smb, &request);
	free(data);
}

static void finish_write(struct channel *channel)
{
	struct smbc_reply reply = smbc_receive(&channel->smb);

	CHECK_EQ(reply.status, 0);
	CHECK_EQ(smbc_get(&reply, 68, 4), BLOCK);
	channel->outstanding--;
}

/* Writes until the server takes no more from @channel. */
static void starve(struct channel *channel)
{
	int64_t since;

	do {
		if (windows_backlog(channel->transport) < BLOCK)
			start_write(channel);
		sleep_msec(20);
		since = channel->transport->starved_since;
	} while (!since || now_msec() - since < STARVED_MSEC);
}

static void stall(const char *stop, const char *resume)
{
	shell("%s", stop);
	for (struct channel *channel = channels; channel < channels + NR_CHANNELS; channel++)
		starve(channel);
	for (int64_t end = now_msec() + STALL_MSEC; now_msec() < end;)
		for (struct channel *channel = channels; channel < channels + NR_CHANNELS;
		     channel++)
			starve(channel);
	shell("%s", resume);
}

static void expect_in_share(const char *directory)
{
	int fd = MUST(openat(MUST(open(directory, O_DIRECTORY)), FILE_NAME, O_RDONLY));
	uint8_t *data = map_memory(BLOCK);

	for (unsigned int block = 0; block < nr_blocks; block++) {
		CHECK_EQ(read(fd, data, BLOCK), BLOCK);
		expect_pattern(data, BLOCK, block);
	}
	CHECK_EQ(read(fd, data, 1), 0);
}

/* All READs are outstanding at once, and go to the channels in turn. */
static void read_back(void)
{
	uint64_t first[NR_CHANNELS];
	struct smbc_request request;

	for (int i = 0; i < NR_CHANNELS; i++)
		first[i] = channels[i].smb.next_message_id;
	for (unsigned int block = 0; block < nr_blocks; block++) {
		smbc_begin_io(&request, SMBC_READ, file_id, (uint64_t)block * BLOCK, BLOCK);
		smbc_append(&request, "", 1); /* the buffer is never empty */
		smbc_send(&channels[block % NR_CHANNELS].smb, &request);
	}
	for (unsigned int i = 0; i < nr_blocks; i++) {
		unsigned int turn = i % NR_CHANNELS;
		struct smbc_reply reply = smbc_receive(&channels[turn].smb);

		CHECK_EQ(reply.status, 0);
		CHECK_EQ(smbc_get(&reply, 68, 4), BLOCK);
		expect_pattern(smbc_bytes(&reply, smbc_get(&reply, 66, 1), BLOCK), BLOCK,
			       (reply.message_id - first[turn]) / BLOCK_CHARGE * NR_CHANNELS +
				       turn);
	}
}

static void idle(void)
{
	for (struct channel *channel = channels; channel < channels + NR_CHANNELS; channel++)
		WAIT_UNTIL(now_msec() - channel->transport->last_received > SILENT_MSEC);
	for (struct channel *channel = channels; channel < channels + NR_CHANNELS; channel++) {
		channel->transport->idle_msec = 100;
		WAIT_UNTIL(channel->transport->keepalives_answered >= 3);
		echo(channel);
	}
}

int main(int argc, char **argv)
{
	const char *scenario = argc > 6 ? argv[6] : "";
	bool stalling = !strcmp(scenario, "stall"), idling = !strcmp(scenario, "idle");
	struct smbc_session session;
	struct sockaddr_in server;
	struct smbc_channel tcp;

	if (argc != (stalling ? 9 : 7) || (!stalling && !idling && strcmp(scenario, "copy")))
		errx(2, "usage: windows_client ADDRESS PORT USER NT_HASH DIRECTORY SCENARIO...");
	smbc_parse_arguments(argv + 1, &server, &session);
	session.sign = true;
	smbc_log_in(&tcp, &session, smbc_dial(server, 0));
	for (struct channel *channel = channels; channel < channels + NR_CHANNELS; channel++)
		bind_channel(channel, &session, server);
	open_file(channels);

	for (int i = 0; i < NR_CHANNELS * FIRST_BLOCKS; i++)
		start_write(&channels[i % NR_CHANNELS]);
	finish_write(channels);
	if (stalling)
		stall(argv[7], argv[8]);
	for (struct channel *channel = channels; channel < channels + NR_CHANNELS; channel++)
		while (channel->outstanding)
			finish_write(channel);
	expect_in_share(argv[5]);
	read_back();
	if (idling)
		idle();

	for (struct channel *channel = channels; channel < channels + NR_CHANNELS; channel++)
		printf("channel %td waited at most %lld ms for a credit\n", channel - channels,
		       (long long)channel->transport->longest_starvation);
	printf("%u blocks were written and read\n", nr_blocks);
	return 0;
}
