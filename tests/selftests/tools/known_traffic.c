// SPDX-License-Identifier: GPL-2.0
/*
 * Makes exactly the traffic, stalls and failures that it is told to, as the
 * truth to hold the tracing tools to. It reads a command and up to two numbers
 * from each line, and answers each with a line when it is done.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "check.h"
#include "peer.h"
#include "placement.h"

/* The scripted peer grants 10 credits and SCRIPTED_MESSAGE needs 20, so its sender stalls. */
#define SCRIPTED_OFFER ((struct offered){ 10, 1024, 1024, LEAST_FRAGMENTED })
#define SCRIPTED_MESSAGE 20000
#define SCRIPTED_GRANT 30
#define FLOOD_FRAME (64 * KIB)

static unsigned int first, second;
static struct pair pair;
static struct peer *peer;
static long long before_stall, during_stall;
static unsigned int flooded;

static long long now_nsec(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static bool lacks_credits(int fd)
{
	return sock_info(fd).stalled & 1U << SMBRDMA_STALL_PEER_CREDITS;
}

/* pair 4|6 [KEEPALIVE_MSEC]: answers with the IDs of the client and the server. */
static void open_pair(void)
{
	pair = pair_at(device_address(first == 6 ? AF_INET6 : AF_INET, fresh_port()),
		       second ? OPTIONS(SET(KEEPALIVE_INTERVAL, second)) : NULL, NULL);
	printf("%llu %llu", sock_info(pair.client).id, sock_info(pair.server).id);
}

static void close_pair(void)
{
	close(pair.client);
	EXPECT_END(pair.server, PEER_CLOSE);
	close(pair.server);
}

/* send COUNT SIZE: from the client */
static void send_messages(void)
{
	for (unsigned int i = 0; i < first; i++) {
		send_frame(pair.client, second, i);
		expect_frame(pair.server, second, i);
	}
}

static void carry(int from, int to, const uint8_t *message, uint32_t length)
{
	uint8_t *frame = new_frame(length, 0);

	memcpy(frame + SMBRDMA_PREFIX_SIZE, message, length);
	write_all(from, frame, SMBRDMA_PREFIX_SIZE + length);
	read_all(to, frame, SMBRDMA_PREFIX_SIZE + length);
}

/* An SMB2 READ of 512 bytes with the MessageId 7, its reply, and an encrypted request */
static void exchange_smb2(void)
{
	uint8_t message[112] = { 0xfe, 'S', 'M', 'B', [12] = 8, [24] = 7, [69] = 2 };

	carry(pair.client, pair.server, message, sizeof(message));
	message[16] = 1;
	carry(pair.server, pair.client, message, sizeof(message));
	message[0] = 0xfd;
	carry(pair.client, pair.server, message, sizeof(message));
}

/* read|write COUNT SIZE: by the server, each with a registration by the client */
static void transfer_many(unsigned long command)
{
	struct buffer offered = buffer_new(pair.client, second);
	struct buffer own = buffer_new(pair.server, second);

	for (unsigned int i = 0; i < first; i++) {
		struct region region = region_new(offered, 0, second, REMOTE_ACCESS);

		transfer(pair.server, command, transfer_of(own, 0, second, region));
		MUST(deregister(pair.client, region.handle));
	}
}

static void read_many(void)
{
	transfer_many(SMBRDMA_IOC_READ);
}

static void write_many(void)
{
	transfer_many(SMBRDMA_IOC_WRITE);
}

/* Answers with the token that the server has invalidated. */
static void invalidate(void)
{
	struct region region = region_new(buffer_new(pair.client, KIB), 0, KIB, REMOTE_ACCESS);

	send_invalidating(pair.server, 100, 1, region_token(region));
	expect_invalidating(pair.client, 100, 1, region_token(region));
	MUST(deregister(pair.client, region.handle));
	printf("0x%08x", region_token(region));
}

/* The server reads with an rkey that is no longer valid, which ends the pair. */
static void read_stale(void)
{
	struct region region = region_new(buffer_new(pair.client, KIB), 0, KIB, REMOTE_ACCESS);
	struct smbrdma_transfer_req request = transfer_of(buffer_new(pair.server, KIB), 0, KIB,
							  region);

	MUST(deregister(pair.client, region.handle));
	MUST(ioctl(pair.server, SMBRDMA_IOC_READ, &request));
	CHECK(await_completion(pair.server).error);
	await_end(pair.server);
	await_end(pair.client);
	pair_close(pair);
}

static void await_keepalive(void)
{
	WAIT_UNTIL(COUNTER(pair.client, KEEPALIVES_SENT) >= 2);
}

/* The client sends until the server, which does not read, holds it up. */
static void flood(void)
{
	flooded = flood_server(pair, FLOOD_FRAME);
}

static void drain(void)
{
	for (unsigned int i = 0; i < flooded; i++)
		expect_frame(pair.server, FLOOD_FRAME, i);
}

/* refused COUNT: connects to a port of ours that nothing listens on. */
static void be_refused(void)
{
	union address address = device_address(AF_INET, fresh_port());

	for (unsigned int i = 0; i < first; i++) {
		int fd = sock_new(AF_INET, NULL);

		MUST_FAIL(sock_connect(fd, address), ECONNREFUSED);
		close(fd);
	}
	printf("%d", address_port(&address));
}

/* Connects to the scripted peer, and answers with the ID. */
static void open_scripted(void)
{
	peer = peer_open(SMBRDMA_ROLE_CONNECTOR, SCRIPTED_OFFER, NULL);
	peer_settle(peer);
	printf("%llu", sock_info(peer->fd).id);
}

static void send_unhindered(void)
{
	peer_send_empty(peer, SCRIPTED_GRANT, 0);
	peer_settle(peer);
	send_frame(peer->fd, SCRIPTED_MESSAGE, 0);
	peer_expect_message(peer, SCRIPTED_MESSAGE, 0);
}

static void starve(void)
{
	before_stall = now_nsec();
	send_frame(peer->fd, SCRIPTED_MESSAGE, 0);
	WAIT_UNTIL(lacks_credits(peer->fd));
	during_stall = now_nsec();
}

/* grant MSEC: ends the stall that much later, and answers with bounds on its nanoseconds. */
static void grant(void)
{
	long long least;

	sleep_msec(first);
	least = now_nsec() - during_stall;
	peer_send_empty(peer, SCRIPTED_GRANT, 0);
	WAIT_UNTIL(!lacks_credits(peer->fd));
	printf("%lld %lld", least, now_nsec() - before_stall);
	peer_expect_message(peer, SCRIPTED_MESSAGE, 0);
}

static void withhold(void)
{
	starve();
	grant();
}

static void send_short_message(void)
{
	link_send(peer->link, "\xde\xad\xbe\xef", 4);
	peer_expect_drop(peer, SMBRDMA_REASON_SHORT_MESSAGE);
}

static const struct {
	const char *name;
	void (*run)(void);
} commands[] = { { "pair", open_pair },
		 { "close", close_pair },
		 { "send", send_messages },
		 { "smb2", exchange_smb2 },
		 { "read", read_many },
		 { "write", write_many },
		 { "invalidate", invalidate },
		 { "read-stale", read_stale },
		 { "keepalive", await_keepalive },
		 { "flood", flood },
		 { "drain", drain },
		 { "refused", be_refused },
		 { "scripted", open_scripted },
		 { "unhindered", send_unhindered },
		 { "starve", starve },
		 { "grant", grant },
		 { "withhold", withhold },
		 { "short-message", send_short_message },
		 {} };

int main(void)
{
	char line[128];

	while (fgets(line, sizeof(line), stdin)) {
		char *rest = line, *name = strsep(&rest, " \n");
		int i = 0;

		CHECK(rest);
		first = strtoul(rest, &rest, 10);
		second = strtoul(rest, &rest, 10);
		while (commands[i].name && strcmp(commands[i].name, name))
			i++;
		if (!commands[i].name)
			die("there is no command \"%s\"", name);
		commands[i].run();
		putchar('\n');
		fflush(stdout);
	}
	return 0;
}
