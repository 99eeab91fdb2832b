/* SPDX-License-Identifier: GPL-2.0 */
/* A connection whose server is in SMB2 mode, with no daemon. */
#ifndef TESTS_HAND_OFF_MODE_H
#define TESTS_HAND_OFF_MODE_H

#include <glob.h>
#include <linux/sockios.h>

#include "gateway/rig.h"

static inline int set_mode(int fd, bool on)
{
	return set_option(fd, SOL_SMBRDMA, SMBRDMA_SO_SMB2, on);
}

static inline struct pair mode_pair_at(union address address, const struct override *client)
{
	struct pair pair = pair_at(address, client, NULL);

	MUST(set_mode(pair.server, true));
	return log_on(pair);
}

static inline struct pair mode_pair(const struct override *client)
{
	return mode_pair_at(device_address(AF_INET, fresh_port()), client);
}

/* @request is SIOCINQ or SIOCOUTQ. */
static inline int queued(int fd, unsigned long request)
{
	int bytes;

	MUST(ioctl(fd, request, &bytes));
	return bytes;
}

/* Returns @packet behind its prefix. */
static inline uint8_t *frame_of(const struct packet *packet)
{
	uint8_t *frame = map_memory(SMBRDMA_PREFIX_SIZE + packet->length);

	put_prefix(frame, packet->length);
	memcpy(frame + SMBRDMA_PREFIX_SIZE, packet->data, packet->length);
	return frame;
}

static inline bool is_stalled(int fd, enum smbrdma_stall cause)
{
	return sock_info(fd).stalled & 1U << cause;
}

/*
 * Writes replies that a client with few credits does not read, until the next must wait. Returns
 * how many.
 */
static inline int use_up_credits(struct pair pair)
{
	int count = 0;

	do {
		add_simple(&sent, ECHO, count++, REPLY);
		transmit(pair.server);
		sleep_msec(10);
	} while (!is_stalled(pair.client, SMBRDMA_STALL_SLOW_READER) ||
		 !is_stalled(pair.server, SMBRDMA_STALL_PEER_CREDITS));
	return count;
}

static inline void expect_echo_replies(int client, int count)
{
	for (int i = 0; i < count; i++) {
		add_simple(&wanted, ECHO, i, REPLY);
		expect_wanted(client);
	}
}

static inline struct sockaddr_un hand_off_path(void)
{
	struct sockaddr_un path = { .sun_family = AF_UNIX };
	char pattern[64];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s/hand-off/*", rig.directory);
	CHECK(!glob(pattern, 0, NULL, &found) && found.gl_pathc == 1);
	snprintf(path.sun_path, sizeof(path.sun_path), "%s", found.gl_pathv[0]);
	globfree(&found);
	return path;
}

#endif
