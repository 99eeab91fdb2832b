// SPDX-License-Identifier: GPL-2.0
/* Which requests reach a listener, as addresses and devices come and go. */
#include <arpa/inet.h>

#include "suite.h"

SUITE(listening)

static void expect_refused(union address address)
{
	int fd = sock_new(address.any.sa_family, NULL);

	MUST_FAIL(sock_connect(fd, address), ECONNREFUSED);
	close(fd);
}

static int listen_after(int fd, union address address)
{
	MUST(sock_bind(fd, address));
	MUST(listen(fd, 16));
	return fd;
}

static int with_flag(int family, int level, int name, int value)
{
	int fd = sock_new(family, NULL);

	MUST(set_option(fd, level, name, value));
	return fd;
}

static union address mapped_device_address(int port)
{
	char text[INET6_ADDRSTRLEN];

	snprintf(text, sizeof(text), "::ffff:%s", environment("SMBRDMA_ADDR4"));
	return address_of(text, port);
}

TEST_F(listening, ipv4_wildcard)
{
	int port = fresh_port(), listener = listen_on(address_of("0.0.0.0", port), NULL);
	struct pair pair = pair_through(listener, device_address(AF_INET, port));

	expect_address(local_name(listener), address_of("0.0.0.0", port));
	expect_address(local_name(pair.server), device_address(AF_INET, port));
	expect_refused(device_address(AF_INET6, port));
}

TEST_F(listening, dual_stack)
{
	int listener = with_flag(AF_INET6, IPPROTO_IPV6, IPV6_V6ONLY, 0), port = fresh_port();
	struct pair pair;

	listen_after(listener, address_of("::", port));
	pair = pair_through(listener, device_address(AF_INET6, port));
	expect_address(local_name(pair.server), device_address(AF_INET6, port));

	pair = pair_through(listener, device_address(AF_INET, port));
	expect_address(local_name(pair.server), mapped_device_address(port));
	EXPECT_EQ(AF_INET, sock_info(pair.server).peer.family);

	pair = pair_through(listener, mapped_device_address(port));
	expect_address(peer_name(pair.client), mapped_device_address(port));
}

TEST_F(listening, ipv6_only)
{
	int listener = with_flag(AF_INET6, IPPROTO_IPV6, IPV6_V6ONLY, 1), port = fresh_port();

	EXPECT_EQ(1, get_option(listener, IPPROTO_IPV6, IPV6_V6ONLY));
	listen_after(listener, address_of("::", port));
	pair_through(listener, device_address(AF_INET6, port));
	expect_refused(device_address(AF_INET, port));
	pair_through(listen_on(address_of("0.0.0.0", port), NULL), device_address(AF_INET, port));
}

static void expect_in_use(union address address)
{
	int fd = sock_new(address.any.sa_family, NULL);

	MUST_FAIL(sock_bind(fd, address) ?: listen(fd, 1), EADDRINUSE);
	close(fd);
}

TEST_F(listening, address_in_use_until_closed)
{
	int port = fresh_port();
	union address address = device_address(AF_INET, port);
	int listener = listen_on(address, NULL);

	expect_in_use(address);
	expect_in_use(address_of("0.0.0.0", port));
	close(listener);
	expect_refused(address);
	pair_through(listen_on(address, NULL), address);
}

TEST_F(listening, standard_port_beside_a_tcp_server)
{
	int listener = with_flag(AF_INET, SOL_SMBRDMA, SMBRDMA_SO_STANDARD_PORT, 1);
	int client = with_flag(AF_INET, SOL_SMBRDMA, SMBRDMA_SO_STANDARD_PORT, 1);
	union address standard = device_address(AF_INET, on_iwarp() ? 5445 : 445);
	int tcp = MUST(socket(AF_INET, SOCK_STREAM, 0));

	listen_after(tcp, address_of("0.0.0.0", 445));
	listen_after(listener, address_of("0.0.0.0", 1));
	MUST(sock_connect(client, device_address(AF_INET, 2)));
	expect_address(peer_name(client), standard);
	expect_address(local_name(sock_accept(listener)), standard);
	pair_through(listener, standard);
}

TEST_F(listening, standard_ports_can_be_changed)
{
	int port = fresh_port(), iwarp_port = fresh_port();
	int listener = sock_new(AF_INET, OPTIONS(SET(PORT, port), SET(IWARP_PORT, iwarp_port)));
	int client = with_flag(AF_INET, SOL_SMBRDMA, SMBRDMA_SO_STANDARD_PORT, 1);

	MUST(set_option(listener, SOL_SMBRDMA, SMBRDMA_SO_STANDARD_PORT, 1));
	listen_after(listener, device_address(AF_INET, 0));
	host_set(SMBRDMA_SETTING_PORT, port);
	host_set(SMBRDMA_SETTING_IWARP_PORT, iwarp_port);
	MUST(sock_connect(client, device_address(AF_INET, 0)));
	expect_address(peer_name(client), device_address(AF_INET, on_iwarp() ? iwarp_port : port));
}

TEST_F(listening, wildcard_follows_devices_and_addresses)
{
	int port = fresh_port(), listener = listen_on(address_of("0.0.0.0", port), NULL);
	union address first = address_of(SPARE_ADDR4, port);
	union address second = address_of(SPARE_SECOND_ADDR4, port);

	spare_netdev_add();
	EXPECT_EQ(0, host_endpoints(first));
	spare_device_add();
	WAIT_UNTIL(host_endpoints(first) == 1);
	pair_close(pair_through(listener, first));

	shell("ip address add %s/24 dev %s", SPARE_SECOND_ADDR4, SPARE_NETDEV);
	WAIT_UNTIL(host_endpoints(second) == 1);
	pair_close(pair_through(listener, second));
	shell("ip address del %s/24 dev %s", SPARE_SECOND_ADDR4, SPARE_NETDEV);
	WAIT_UNTIL(host_endpoints(second) == 0);
	pair_through(listener, first);
	pair_through(listener, device_address(AF_INET, port));
}

TEST_F(listening, failing_address_spares_the_rest)
{
	int port = fresh_port(), listener;
	union address taken = address_of(SPARE_ADDR4, port);

	/* iWARP shares TCP's ports, so there the listener cannot bind the spare address. */
	spare_netdev_add();
	listen_after(MUST(socket(AF_INET, SOCK_STREAM, 0)), taken);
	spare_device_add();
	listener = listen_on(address_of("0.0.0.0", port), NULL);
	EXPECT_EQ(!on_iwarp(), host_endpoints(taken));
	pair_through(listener, device_address(AF_INET, port));
}

TEST_F(listening, freebind_waits_for_the_address)
{
	int listener = with_flag(AF_INET, SOL_SMBRDMA, SMBRDMA_SO_FREEBIND, 1);
	union address address = address_of(SPARE_ADDR4, fresh_port());
	int strict = sock_new(AF_INET, NULL);

	listen_after(listener, address);
	spare_netdev_add();
	EXPECT_EQ(-1,
		  sock_bind(strict, address_of(SPARE_ADDR4, fresh_port())) ?: listen(strict, 1));
	spare_device_add();
	WAIT_UNTIL(host_endpoints(address) == 1);
	pair_through(listener, address);
}

TEST_F(listening, restricted_to_a_device_or_an_interface)
{
	int listeners[] = { sock_new(AF_INET, NULL), sock_new(AF_INET, NULL) };

	spare_netdev_add();
	spare_device_add();
	MUST(setsockopt(listeners[0], SOL_SMBRDMA, SMBRDMA_SO_DEVICE, SPARE_DEVICE,
			strlen(SPARE_DEVICE)));
	MUST(setsockopt(listeners[1], SOL_SOCKET, SO_BINDTODEVICE, SPARE_NETDEV,
			sizeof(SPARE_NETDEV)));
	for (size_t i = 0; i < ARRAY_SIZE(listeners); i++) {
		int port = fresh_port();
		struct pair pair;

		listen_after(listeners[i], address_of("0.0.0.0", port));
		pair = pair_through(listeners[i], address_of(SPARE_ADDR4, port));
		EXPECT_EQ(0, strcmp(SPARE_DEVICE, sock_info(pair.server).device));
		expect_refused(device_address(AF_INET, port));
	}
}

/*
 * The network of @prefix_length bits around the device's address, in which @flipped_bit is
 * inverted unless it is -1
 */
static struct smbrdma_network network_near(int family, int prefix_length, int flipped_bit)
{
	struct smbrdma_network network = { .family = family, .prefix_length = prefix_length };
	union address address = device_address(family, 0);

	if (family == AF_INET)
		memcpy(network.addr, &address.in.sin_addr, 4);
	else
		memcpy(network.addr, &address.in6.sin6_addr, 16);
	if (flipped_bit >= 0)
		network.addr[flipped_bit / 8] ^= 0x80 >> flipped_bit % 8;
	return network;
}

static int allow(int listener, const struct smbrdma_network *networks, size_t count)
{
	return setsockopt(listener, SOL_SMBRDMA, SMBRDMA_SO_ALLOW, networks,
			  count * sizeof(*networks));
}

TEST_F(listening, allow_list)
{
	int listener = sock_new(AF_INET6, NULL), port = fresh_port();
	union address ipv4 = device_address(AF_INET, port), ipv6 = device_address(AF_INET6, port);
	struct smbrdma_network outside[] = { network_near(AF_INET, 27, 26),
					     network_near(AF_INET6, 128, 127) };
	struct smbrdma_network inside[] = { network_near(AF_INET, 27, 27),
					    network_near(AF_INET6, 61, 61) };
	struct smbrdma_network all_ipv6 = { .family = AF_INET6 };

	MUST(allow(listener, outside, 2));
	listen_after(listener, address_of("::", port));
	expect_refused(ipv4);
	expect_refused(ipv6);
	WAIT_UNTIL(ENDED(NOT_ALLOWED) == 2);
	EXPECT_EQ(2, host_stats().refused - self->before.stats.refused);
	EXPECT_EQ(0, poll_for(listener, POLLIN, 0));

	MUST(allow(listener, inside, 2));
	pair_through(listener, ipv4);
	pair_through(listener, ipv6);
	MUST(allow(listener, &all_ipv6, 1));
	expect_refused(ipv4);
	MUST(allow(listener, NULL, 0));
	pair_through(listener, ipv4);
}

TEST_F(listening, bad_allow_list_changes_nothing)
{
	static struct smbrdma_network many[SMBRDMA_MAX_NETWORKS + 1];
	union address address = device_address(AF_INET, fresh_port());
	int listener = listen_on(address, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(many); i++)
		many[i] = network_near(AF_INET, 32, 31);
	MUST(allow(listener, many, SMBRDMA_MAX_NETWORKS));
	MUST_FAIL(allow(listener, many, ARRAY_SIZE(many)), EINVAL);
	MUST_FAIL(allow(listener, &(struct smbrdma_network){ AF_INET, 33, {} }, 1), EINVAL);
	MUST_FAIL(allow(listener, &(struct smbrdma_network){ AF_INET6, 129, {} }, 1), EINVAL);
	MUST_FAIL(allow(listener, &(struct smbrdma_network){ AF_UNIX, 0, {} }, 1), EINVAL);
	MUST_FAIL(setsockopt(listener, SOL_SMBRDMA, SMBRDMA_SO_ALLOW, many, sizeof(*many) - 1),
		  EINVAL);
	expect_refused(address);
}

TEST_F(listening, backlog)
{
	union address address = device_address(AF_INET, fresh_port());
	int listener = sock_new(AF_INET, NULL), queued = 0;

	MUST(sock_bind(listener, address));
	MUST(listen(listener, 2));
	while (queued < 4 && !sock_connect(sock_new(AF_INET, NULL), address)) {
		queued++;
		/* connect() may return before the other end has joined the backlog. */
		WAIT_UNTIL(host_stats().established - self->before.stats.established ==
			   2ULL * queued);
	}
	EXPECT_EQ(ECONNREFUSED, errno);
	/* TCP admits one more than the backlog. */
	EXPECT_TRUE(queued == 2 || queued == 3);
	WAIT_UNTIL(ENDED(BACKLOG_FULL) == 1);

	while (queued--)
		sock_accept(listener);
	pair_through(listener, address);
}

TEST_F(listening, closing_ends_only_unaccepted_connections)
{
	union address address = device_address(AF_INET, fresh_port());
	int listener = listen_on(address, NULL);
	struct pair accepted = pair_through(listener, address);
	int waiting = connect_to(address, NULL);

	await(listener, POLLIN);
	close(listener);
	await_end(waiting);
	WAIT_UNTIL(ENDED(LISTENER_CLOSED) == 1);
	expect_exchange(accepted);
}

TEST_F(listening, shutdown_wakes_accept)
{
	union address address = device_address(AF_INET, fresh_port());
	int listener = listen_on(address, NULL);
	pid_t acceptor = fork_child();

	if (!acceptor) {
		MUST_FAIL(accept(listener, NULL, NULL), EINVAL);
		_exit(0);
	}
	sleep_msec(50);
	MUST(shutdown(listener, SHUT_RDWR));
	join_child(acceptor);
	expect_refused(address);
}
