// SPDX-License-Identifier: GPL-2.0
/*
 * Fails each allocation and mapping of a connection's life in turn. A call may
 * fail or the connection end, but nothing may hang, leak or carry a wrong byte.
 *
 * runs-on: 6.12/siw
 * module: hooks
 */
#include "suite.h"

#define FAIL_NTH "/sys/module/smbrdma/parameters/fail_nth"
#define MOVED 20000

SUITE(allocation)

static void fail_nth(unsigned int count)
{
	FILE *file = fopen(FAIL_NTH, "w");

	CHECK(file);
	fprintf(file, "%u", count);
	CHECK_EQ(fclose(file), 0);
}

static bool failure_was_injected(void)
{
	FILE *file = fopen(FAIL_NTH, "r");
	int digit;

	CHECK(file);
	digit = fgetc(file);
	fclose(file);
	fail_nth(0);
	return digit == '0';
}

/* Anything may fail, but not by running into the socket's time-out. */
static bool worked(long result)
{
	CHECK(result >= 0 || (errno != EAGAIN && errno != EINPROGRESS));
	return result >= 0;
}

static bool try_connecting(struct pair *pair)
{
	union address address = device_address(AF_INET, fresh_port());
	int listener = sock_new(AF_INET, NULL);

	pair->client = sock_new(AF_INET, NULL);
	pair->server = -1;
	if (worked(sock_bind(listener, address)) && worked(listen(listener, 1)) &&
	    worked(sock_connect(pair->client, address))) {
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

TEST_F(allocation, each_fails_in_turn)
{
	unsigned int failed = 0, nth = 0;
	bool succeeded;

	do {
		struct pair pair;

		fail_nth(++nth);
		succeeded = try_connecting(&pair) && try_frame(pair, 100) && try_placing(pair) &&
			    try_frame(pair, 70000);
		failed += !succeeded;
		close(pair.client);
		close(pair.server);
		host_restore(&self->before);
	} while (failure_was_injected());
	TH_LOG("%u injected, of which %u failed a call", nth - 1, failed);
	EXPECT_TRUE(succeeded);
	EXPECT_GT(failed, 10);
}

int main(int argc, char **argv)
{
	if (access(FAIL_NTH, F_OK)) {
		ksft_print_header();
		ksft_exit_skip("needs the module with test hooks\n");
	}
	return run_suites(argc, argv);
}
