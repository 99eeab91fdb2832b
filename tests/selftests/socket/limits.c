// SPDX-License-Identifier: GPL-2.0
/* Past a host-wide limit comes a counted refusal, while others carry on. */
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
