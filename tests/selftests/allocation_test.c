// SPDX-License-Identifier: GPL-2.0
/*
 * Fails each buffer, RDMA object, DMA mapping and post of a connection in turn,
 * through the module's hooks. Nothing may hang, leak or carry a wrong byte.
 *
 * runs-on: 6.12/siw
 * quick: whole
 * module: hooks
 */
#include "attempt.h"
#include "peer.h"
#include "suite.h"

#define FAIL_NTH "/sys/module/smbrdma/parameters/fail_nth"

SUITE(allocation)

static void fail_each_in_turn(bool (*attempt)(void), const struct host_snapshot *before)
{
	unsigned int failed = 0, nth = 0;
	bool succeeded, injected;

	do {
		write_number(FAIL_NTH, ++nth);
		succeeded = attempt();
		failed += !succeeded;
		host_restore(before);
		injected = !read_number(FAIL_NTH);
		write_number(FAIL_NTH, 0);
	} while (injected);
	printf("# %u injected, of which %u failed a call\n", nth - 1, failed);
	CHECK(succeeded);
	CHECK(failed > 10);
}

TEST_F_TIMEOUT(allocation, each_fails_in_turn, 900)
{
	fail_each_in_turn(attempt_connection, &self->before);
}

TEST_F_TIMEOUT(allocation, each_fails_in_smb2_mode, 900)
{
	fail_each_in_turn(attempt_smb2_mode, &self->before);
}

/* Returns whether the negotiation was refused with a status. */
static bool refused_with_status(union address address)
{
	struct request request = request_of(BASIC_OFFER);
	struct link *link = link_connect(address, NULL);
	struct response *response = malloc(LINK_BUFFER_SIZE);
	bool refused;

	CHECK(response);
	if (!link)
		return false;
	link_send(link, &request, sizeof(request));
	refused = link_receive(link, response, patience_msec()) == sizeof(*response) &&
		  response->status;
	if (refused) {
		CHECK_EQ(response->status, STATUS_INSUFFICIENT_RESOURCES);
		link_await_disconnect(link);
	}
	link_close(link);
	return refused;
}

TEST_F(allocation, acceptor_without_receives_says_so)
{
	union address address = device_address(AF_INET, fresh_port());
	unsigned int nth = 0;

	listen_on(address, NULL);
	do {
		ASSERT_LT(nth, 40);
		write_number(FAIL_NTH, ++nth);
	} while (!refused_with_status(address));
}

TEST_F(allocation, failed_post_wakes_a_blocked_writer)
{
	struct pair pair = pair_with(OPTIONS(CREDITS(2)), OPTIONS(CREDITS(2)));
	uint8_t *frame = new_frame(64 * KIB, 0);
	pid_t writer;

	flood_server(pair, 64 * KIB);
	writer = fork_child();
	if (!writer) {
		while (write(pair.client, frame, SMBRDMA_PREFIX_SIZE + 64 * KIB) > 0)
			;
		_exit(errno == EAGAIN);
	}
	sleep_msec(QUIET_MSEC);
	/* Reading makes the server post a grant and the client more data; fail such a post. */
	do
		write_number(FAIL_NTH, 1);
	while (read(pair.server, frame, 8 * KIB) > 0);
	write_number(FAIL_NTH, 0);
	join_child(writer);
	WAIT_UNTIL(ENDED(QUEUE_ERROR) >= 1);
}

int main(int argc, char **argv)
{
	if (access(FAIL_NTH, F_OK)) {
		ksft_print_header();
		ksft_exit_skip("needs the module with test hooks\n");
	}
	return run_suites(argc, argv);
}
