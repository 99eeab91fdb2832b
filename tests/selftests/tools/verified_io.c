// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: verified_io serve ADDRESS PORT
 *        verified_io run ADDRESS PORT SEED ROUNDS
 *
 * Seeded traffic in the manner of SMB2: inline, and placed in both directions,
 * with every byte checked. Each connection prints "ended REASON", or the client
 * "finished", and then it exits with 0. A wrong byte or a hang is a failure.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "placement.h"
#include "sock.h"

#define LARGEST (128 * KIB)
#define MAX_DESCRIPTORS 34

enum operation {
	ECHO,
	FETCH,
	PLACE,
	OPERATIONS
};

/* A frame, which the reply repeats. Only an echo has data. */
struct message {
	uint8_t prefix[SMBRDMA_PREFIX_SIZE];
	uint32_t operation, length, seed, count;
	struct smbrdma_descriptor descriptors[MAX_DESCRIPTORS];
	uint8_t data[LARGEST];
};

static struct message message;

static void end_unless(int fd, bool succeeded)
{
	if (succeeded)
		return;
	CHECK(errno != EAGAIN);
	printf("ended %s\n", reason_name(await_end(fd)));
	exit(0);
}

static ssize_t message_size(void)
{
	return offsetof(struct message, data) + (message.operation == ECHO ? message.length : 0);
}

static void receive_part(int fd, void *data, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t received;

		errno = 0;
		received = read(fd, (char *)data + done, length - done);
		end_unless(fd, received > 0);
		done += received;
	}
}

static void receive_message(int fd)
{
	receive_part(fd, &message, offsetof(struct message, data));
	CHECK(message.length <= LARGEST && message.count <= MAX_DESCRIPTORS);
	if (message.operation == ECHO) {
		receive_part(fd, message.data, message.length);
		expect_pattern(message.data, message.length, message.seed);
	}
}

static void serve_request(int fd, struct buffer buffer)
{
	struct region remote = { 0, message.count, message.descriptors };
	struct smbrdma_transfer_req request = transfer_of(buffer, 0, message.length, remote);

	if (message.operation == ECHO) {
		end_unless(fd, write(fd, &message, message_size()) == message_size());
	} else if (message.operation == FETCH) {
		end_unless(fd,
			   !ioctl(fd, SMBRDMA_IOC_READ, &request) && !await_completion(fd).error);
		expect_pattern(buffer.data, message.length, message.seed);
		end_unless(fd, write(fd, &message, message_size()) == message_size());
	} else {
		fill_pattern(buffer.data, message.length, message.seed);
		request.flags = SMBRDMA_TRANSFER_INVALIDATE;
		request.token = region_token(remote);
		request.frame = (uintptr_t)&message;
		request.frame_length = message_size();
		end_unless(fd,
			   !ioctl(fd, SMBRDMA_IOC_WRITE, &request) && !await_completion(fd).error);
	}
}

static void __attribute__((noreturn)) serve(union address address)
{
	int listener = sock_new(address.any.sa_family, NULL);

	MUST(set_option(listener, SOL_SMBRDMA, SMBRDMA_SO_FREEBIND, 1));
	MUST(sock_bind(listener, address));
	MUST(listen(listener, 16));
	set_timeout(listener, SO_RCVTIMEO, 0);
	signal(SIGCHLD, SIG_IGN);
	puts("listening");
	for (;;) {
		int fd = sock_accept(listener);

		if (!fork_child()) {
			struct buffer buffer = buffer_new(fd, LARGEST);

			for (;;) {
				receive_message(fd);
				serve_request(fd, buffer);
			}
		}
		close(fd);
	}
}

static void run_request(int fd, struct buffer buffer, uint64_t *random)
{
	struct smbrdma_register_req offer = {
		.buffer = buffer.handle,
		.offset = random_below(random, 4096),
		.length = 1 + random_below(random, LARGEST >> random_below(random, 8)),
		.descriptors = (uintptr_t)message.descriptors,
		.count = MAX_DESCRIPTORS,
	};
	uint32_t seed = random_below(random, UINT32_MAX);
	uint8_t *data = buffer.data + offer.offset;

	message.operation = random_below(random, OPERATIONS);
	message.length = offer.length;
	message.seed = seed;
	if (message.operation != PLACE)
		fill_pattern(message.operation == ECHO ? message.data : data, offer.length, seed);
	if (message.operation != ECHO) {
		offer.flags = message.operation == FETCH ? SMBRDMA_REMOTE_READ :
							   SMBRDMA_REMOTE_WRITE;
		end_unless(fd, !ioctl(fd, SMBRDMA_IOC_REGISTER, &offer));
		message.count = offer.count;
	}
	put_prefix(message.prefix, message_size() - SMBRDMA_PREFIX_SIZE);
	end_unless(fd, write(fd, &message, message_size()) == message_size());

	receive_message(fd);
	CHECK_EQ(message.seed, seed);
	if (message.operation != ECHO) {
		MUST(deregister(fd, offer.handle));
		expect_pattern(data, offer.length, seed);
	}
}

static void run(union address address, uint64_t seed, unsigned long rounds)
{
	int fd = connect_to(address, NULL);
	struct buffer buffer = buffer_new(fd, LARGEST + 4096);

	for (unsigned long round = 0; round < rounds; round++) {
		run_request(fd, buffer, &seed);
		if (!round)
			printf("running %llu\n", sock_info(fd).id);
	}
	puts("finished");
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	signal(SIGPIPE, SIG_IGN);
	if (argc == 4 && !strcmp(argv[1], "serve"))
		serve(address_of(argv[2], strtol(argv[3], NULL, 10)));
	if (argc != 6 || strcmp(argv[1], "run"))
		die("usage: verified_io serve ADDRESS PORT | run ADDRESS PORT SEED ROUNDS");
	run(address_of(argv[2], strtol(argv[3], NULL, 10)), strtoull(argv[4], NULL, 10),
	    strtoul(argv[5], NULL, 10));
	return 0;
}
