// SPDX-License-Identifier: GPL-2.0
/* At a host-wide limit, a connection is refused and counted, while the others carry on. */
#include <fcntl.h>

#include "suite.h"

SUITE(limits)

TEST_F(limits, connections)
{
	union address address = device_address(AF_INET, fresh_port());
	int listener = listen_on(address, NULL);
	struct pair pair = pair_through(listener, address);
	uint64_t now = host_stats().connections;

	/* Both ends count, as both are on this host. */
	host_set(SMBRDMA_SETTING_MAX_CONNECTIONS, now);
	MUST_FAIL(sock_connect(sock_new(AF_INET, NULL), address), ENOBUFS);
	WAIT_UNTIL(ENDED(CONNECTION_LIMIT) == 1);
	host_set(SMBRDMA_SETTING_MAX_CONNECTIONS, now + 1);
	MUST_FAIL(sock_connect(sock_new(AF_INET, NULL), address), ECONNREFUSED);
	WAIT_UNTIL(ENDED(CONNECTION_LIMIT) == 2);
	expect_exchange(pair);

	pair_close(pair);
	WAIT_UNTIL(host_stats().connections == now - 2);
	pair_through(listener, address);
}

TEST_F(limits, connections_of_one_peer)
{
	int port = fresh_port(), listener = listen_on(address_of("::", port), NULL);
	union address address = device_address(AF_INET, port);
	struct pair first;

	host_set(SMBRDMA_SETTING_MAX_CONNECTIONS_PER_PEER, 2);
	first = pair_through(listener, address);
	pair_through(listener, address);
	MUST_FAIL(sock_connect(sock_new(AF_INET, NULL), address), ECONNREFUSED);
	WAIT_UNTIL(ENDED(PEER_LIMIT) == 1);
	pair_through(listener, device_address(AF_INET6, port));
	expect_exchange(first);

	pair_close(first);
	WAIT_UNTIL(!sock_connect(sock_new(AF_INET, NULL), address));
}

TEST_F(limits, memory_for_new_connections)
{
	union address address = device_address(AF_INET, fresh_port());
	int listener = listen_on(address, NULL);
	struct pair first = pair_through(listener, address);

	host_set(SMBRDMA_SETTING_MAX_MEMORY, MIB);
	for (int i = 0; !sock_connect(sock_new(AF_INET, NULL), address); i++)
		CHECK(i < 60);
	WAIT_UNTIL(ENDED(MEMORY_LIMIT) >= 1);
	EXPECT_LT(host_stats().memory, 2 * MIB);
	expect_exchange(first);
}

TEST_F(limits, memory_stops_windows_from_growing_but_not_traffic)
{
	struct pair pair = pair_new();

	host_set(SMBRDMA_SETTING_MAX_MEMORY, MIB);
	for (int i = 0; i < 20; i++) {
		send_frame(pair.client, 200 * KIB, i);
		expect_frame(pair.server, 200 * KIB, i);
	}
	EXPECT_LT(sock_info(pair.server).memory, 3 * MIB / 2);
}

TEST_F(limits, stalled_readers_stay_near_the_memory_cap)
{
	struct pair bystander = pair_new(), pairs[6];
	unsigned int counts[ARRAY_SIZE(pairs)];

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		pairs[i] = pair_new();
	/* With no cap, each pair would come to hold 3 MiB. */
	host_set(SMBRDMA_SETTING_MAX_MEMORY, 4ULL * MIB);
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		counts[i] = send_until_full(pairs[i].client, 16 * KIB);
	EXPECT_LT(host_stats().memory, 6 * MIB);
	expect_exchange(bystander);
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		for (unsigned int seed = 0; seed < counts[i]; seed++)
			expect_frame(pairs[i].server, 16 * KIB, seed);
}

static unsigned int lines_logged(int log, const char *text)
{
	unsigned int count = 0;
	char line[8192];
	ssize_t length;

	while ((length = read(log, line, sizeof(line))) > 0)
		count += !!memmem(line, length, text, strlen(text));
	return count;
}

TEST_F(limits, refusals_are_all_counted_and_not_all_logged)
{
	union address address = device_address(AF_INET, fresh_port());
	int listener = listen_on(address, NULL), log = MUST(open("/dev/kmsg", O_NONBLOCK));
	unsigned int refused = 0, logged = 0;

	host_set(SMBRDMA_SETTING_MAX_CONNECTIONS_PER_PEER, 1);
	pair_through(listener, address);
	MUST(lseek(log, 0, SEEK_END));
	/* Repeat, since earlier cases may have used up the log's current rate limit. */
	for (int64_t end = now_msec() + patience_msec(); !logged || logged > refused / 2;) {
		int fd = sock_new(AF_INET, NULL);

		CHECK(now_msec() < end);
		MUST_FAIL(sock_connect(fd, address), ECONNREFUSED);
		close(fd);
		refused++;
		WAIT_UNTIL(ENDED(PEER_LIMIT) == refused);
		logged += lines_logged(log, "ended: peer-limit");
	}
}
