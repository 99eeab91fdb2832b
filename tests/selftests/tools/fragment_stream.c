// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: fragment_stream MIB
 *
 * Sends messages of 1 MiB to a socket in fragments of 1,364 bytes, as Windows sends signed
 * data. The sender is on raw verbs, so the module only receives. The reader takes each frame's
 * prefix and then its message, as an SMB server does.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "check.h"
#include "peer.h"

static void read_messages(int fd, long count)
{
	uint8_t *message = map_memory(MIB);
	uint32_t prefix;

	while (count--) {
		CHECK_EQ(recv(fd, &prefix, sizeof(prefix), MSG_WAITALL), sizeof(prefix));
		CHECK_EQ(ntohl(prefix), MIB);
		CHECK_EQ(recv(fd, message, MIB, MSG_WAITALL), MIB);
	}
	expect_pattern(message, MIB, 1);
}

static void send_message(struct peer *peer, const uint8_t *message)
{
	for (uint32_t done = 0, piece; done < MIB; done += piece) {
		piece = MIN(MIB - done, peer->send_size - PAYLOAD_OFFSET);
		peer_send_fragment(peer, message + done, piece, MIB - done - piece);
	}
}

int main(int argc, char **argv)
{
	long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	const uint8_t *message = new_pattern(MIB, 1);
	struct peer *peer;
	pid_t reader;

	if (count < 1)
		die("usage: fragment_stream MIB");
	peer = peer_open(SMBRDMA_ROLE_ACCEPTOR, CREDIT_OFFER(255), NULL);
	reader = fork_child();
	if (!reader) {
		read_messages(peer->fd, count);
		_exit(0);
	}
	for (long i = 0; i < count; i++)
		send_message(peer, message);
	CHECK_EQ(link_flush(peer->link), IBV_WC_SUCCESS);
	join_child(reader);
	CHECK_EQ(sock_info(peer->fd).receive_size, 1364);
	return 0;
}
