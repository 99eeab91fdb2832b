// SPDX-License-Identifier: GPL-2.0
/* Connecting, accepting, names and waiting, as a TCP programmer expects them. */
#include <fcntl.h>
#include <sys/epoll.h>

#include "suite.h"

SUITE(life)

static void expect_names_agree(int family)
{
	union address address = device_address(family, fresh_port()), accepted, client;
	int listener = listen_on(address, NULL);
	socklen_t length = sizeof(accepted);
	struct pair pair;

	pair.client = connect_to(address, NULL);
	pair.server = MUST(accept(listener, &accepted.any, &length));
	client = local_name(pair.client);
	CHECK(address_port(&client));
	CHECK_EQ(length, address_length(&address));
	expect_address(client, device_address(family, address_port(&client)));
	expect_address(local_name(listener), address);
	expect_address(local_name(pair.server), address);
	expect_address(peer_name(pair.client), address);
	expect_address(peer_name(pair.server), accepted);
	/* siw connects from a TCP port of its own choosing. */
	expect_address(accepted,
		       device_address(family, address_port(on_iwarp() ? &accepted : &client)));
	expect_exchange(pair);
}

TEST_F(life, ipv4)
{
	expect_names_agree(AF_INET);
}

TEST_F(life, ipv6)
{
	expect_names_agree(AF_INET6);
}

TEST_F(life, new_socket)
{
	int fd = sock_new(AF_INET, NULL);
	union address address;
	char byte;

	EXPECT_EQ(IPPROTO_SMBRDMA, get_option(fd, SOL_SOCKET, SO_PROTOCOL));
	EXPECT_EQ(SOCK_STREAM, get_option(fd, SOL_SOCKET, SO_TYPE));
	EXPECT_EQ(0, get_option(fd, SOL_SOCKET, SO_ERROR));
	expect_address(local_name(fd), address_of("0.0.0.0", 0));
	MUST_FAIL(getpeername(fd, &address.any, &(socklen_t){ sizeof(address) }), ENOTCONN);
	MUST_FAIL(read(fd, &byte, 1), ENOTCONN);
	MUST_FAIL(shutdown(fd, SHUT_RDWR), ENOTCONN);
	MUST_FAIL(accept(fd, NULL, NULL), EINVAL);
	EXPECT_EQ(-1, write(fd, "", 1));
	EXPECT_TRUE(errno == EPIPE || errno == ENOTCONN);
	MUST_FAIL(socket(AF_INET, SOCK_DGRAM, IPPROTO_SMBRDMA), EPROTONOSUPPORT);
}

TEST_F(life, bad_addresses)
{
	union address address = device_address(AF_INET, fresh_port());
	int fd = sock_new(AF_INET, NULL);

	MUST_FAIL(bind(fd, &address.any, sizeof(address.in) - 1), EINVAL);
	MUST_FAIL(connect(fd, &address.any, sizeof(address.in) - 1), EINVAL);
	MUST_FAIL(sock_bind(fd, device_address(AF_INET6, 1)), EAFNOSUPPORT);
	MUST_FAIL(sock_connect(fd, device_address(AF_INET6, 1)), EAFNOSUPPORT);
	MUST_FAIL(sock_bind(fd, address_of(SPARE_ADDR4, fresh_port())), EADDRNOTAVAIL);
	MUST(sock_bind(fd, address));
	MUST_FAIL(sock_bind(fd, address), EINVAL);
}

TEST_F(life, calls_in_the_wrong_state)
{
	union address address = device_address(AF_INET, fresh_port());
	int listener = listen_on(address, NULL);
	struct pair pair = pair_through(listener, address);
	char byte;

	EXPECT_EQ(1, get_option(listener, SOL_SOCKET, SO_ACCEPTCONN));
	MUST_FAIL(sock_connect(pair.client, address), EISCONN);
	MUST_FAIL(sock_connect(pair.server, address), EISCONN);
	MUST_FAIL(sock_connect(listener, address), EISCONN);
	MUST_FAIL(listen(pair.client, 1), EINVAL);
	MUST_FAIL(sock_bind(pair.client, address), EINVAL);
	MUST_FAIL(accept(pair.server, NULL, NULL), EINVAL);
	MUST_FAIL(read(listener, &byte, 1), ENOTCONN);
	MUST(listen(listener, 8));
	expect_exchange(pair);
}

TEST_F(life, port_zero_picks_a_port)
{
	int listener = listen_on(device_address(AF_INET, 0), NULL);
	union address address = local_name(listener);

	ASSERT_NE(0, address_port(&address));
	pair_through(listener, address);
}

TEST_F(life, connect_from_a_bound_address)
{
	union address address = device_address(AF_INET, fresh_port());
	union address source = device_address(AF_INET, fresh_port());
	int listener = listen_on(address, NULL), fd = sock_new(AF_INET, NULL);

	MUST(sock_bind(fd, source));
	MUST(sock_connect(fd, address));
	expect_address(local_name(fd), source);
	expect_address(peer_name(sock_accept(listener)), source);
}

static int socket_on(const char *interface)
{
	int fd = sock_new(AF_INET, NULL);

	MUST(setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, interface, strlen(interface)));
	return fd;
}

TEST_F(life, connect_through_one_interface)
{
	union address address = device_address(AF_INET, fresh_port());
	int listener = listen_on(address, NULL), fd;

	fd = socket_on(environment("SMBRDMA_NETDEV"));
	MUST(sock_connect(fd, address));
	expect_exchange((struct pair){ fd, sock_accept(listener) });

	spare_netdev_add();
	spare_device_add();
	fd = socket_on(SPARE_NETDEV);
	set_blocking(fd, false);
	MUST_FAIL(sock_connect(fd, address), EINPROGRESS);
	WAIT_UNTIL(sock_info(fd).device[0]);
	CHECK(!strcmp(sock_info(fd).device, SPARE_DEVICE));
}

TEST_F(life, nonblocking_connect_and_accept)
{
	union address address = device_address(AF_INET, fresh_port());
	int listener = listen_on(address, NULL);
	struct pair pair;
	char byte;

	set_blocking(listener, false);
	MUST_FAIL(accept(listener, NULL, NULL), EAGAIN);
	EXPECT_EQ(0, poll_for(listener, POLLIN | POLLOUT, 0));

	pair.client = start_connect(address, NULL);
	EXPECT_EQ(POLLOUT, await(pair.client, POLLIN | POLLOUT));
	EXPECT_EQ(0, get_option(pair.client, SOL_SOCKET, SO_ERROR));
	EXPECT_EQ(POLLIN, await(listener, POLLIN));
	pair.server = MUST(accept4(listener, NULL, NULL, SOCK_NONBLOCK));
	EXPECT_EQ(0, poll_for(listener, POLLIN, 0));
	MUST_FAIL(read(pair.server, &byte, 1), EAGAIN);

	set_blocking(pair.client, true);
	set_blocking(pair.server, true);
	expect_exchange(pair);
}

TEST_F(life, frames_wait_for_accept)
{
	union address address = device_address(AF_INET, fresh_port());
	int listener = listen_on(address, NULL), client = connect_to(address, NULL);

	send_frame(client, 20000, 1);
	WAIT_UNTIL(COUNTER(client, MESSAGES_SENT) == 1);
	expect_frame(sock_accept(listener), 20000, 1);
}

TEST_F(life, acceptor_may_speak_first)
{
	struct pair pair = pair_new();

	send_frame(pair.server, 10, 1);
	expect_frame(pair.client, 10, 1);
}

TEST_F(life, refused)
{
	union address address = device_address(AF_INET, fresh_port());
	int fd = sock_new(AF_INET, NULL);

	MUST_FAIL(sock_connect(fd, address), ECONNREFUSED);

	fd = start_connect(address, NULL);
	EXPECT_TRUE(await(fd, POLLOUT) & POLLERR);
	EXPECT_EQ(ECONNREFUSED, get_option(fd, SOL_SOCKET, SO_ERROR));
	EXPECT_EQ(0, get_option(fd, SOL_SOCKET, SO_ERROR));
	EXPECT_END(fd, REJECTED);
}

TEST_F(life, socket_has_one_try)
{
	union address address = device_address(AF_INET, fresh_port());
	int fd = sock_new(AF_INET, NULL);

	MUST_FAIL(sock_connect(fd, address), ECONNREFUSED);
	listen_on(address, NULL);
	MUST_FAIL(sock_connect(fd, address), ECONNREFUSED);
	EXPECT_END(fd, REJECTED);
}

TEST_F(life, address_without_a_device)
{
	int fd = sock_new(AF_INET, NULL);

	spare_netdev_add();
	MUST_FAIL(sock_connect(fd, address_of(SPARE_ADDR4, fresh_port())), EHOSTUNREACH);
	WAIT_UNTIL(ENDED(NO_ROUTE) == 1);
}

TEST_F(life, unanswered_connect)
{
	union address silent;
	int64_t start;
	int fd;

	spare_netdev_add();
	spare_device_add();
	silent = spare_silent_address();

	fd = sock_new(AF_INET, OPTIONS(SET(CONNECT_TIMEOUT, 300)));
	start = now_msec();
	MUST_FAIL(sock_connect(fd, silent), ETIMEDOUT);
	EXPECT_GE(now_msec() - start, 290);
	EXPECT_END(fd, NEGOTIATE_TIMEOUT);

	fd = sock_new(AF_INET, NULL);
	set_timeout(fd, SO_SNDTIMEO, 100);
	MUST_FAIL(sock_connect(fd, silent), EINPROGRESS);
	set_blocking(fd, false);
	MUST_FAIL(sock_connect(fd, silent), EALREADY);
	MUST_FAIL(write(fd, "", 1), EAGAIN);
	EXPECT_EQ(0, poll_for(fd, POLLIN | POLLOUT, 0));
	EXPECT_EQ(SMBRDMA_STATE_CONNECTING, sock_info(fd).state);
	MUST(close(fd));
}

TEST_F(life, receive_and_accept_time_out)
{
	int listener = listen_on(device_address(AF_INET, fresh_port()), NULL);
	struct pair pair = pair_new();
	int64_t start = now_msec();
	char byte;

	set_timeout(listener, SO_RCVTIMEO, 100);
	set_timeout(pair.client, SO_RCVTIMEO, 100);
	MUST_FAIL(accept(listener, NULL, NULL), EAGAIN);
	MUST_FAIL(read(pair.client, &byte, 1), EAGAIN);
	EXPECT_GE(now_msec() - start, 180);
	set_timeout(pair.client, SO_RCVTIMEO, patience_msec());
	expect_exchange(pair);
}

TEST_F(life, signals_interrupt_waits)
{
	int listener = listen_on(device_address(AF_INET, fresh_port()), NULL);
	struct pair pair = pair_with(NULL, OPTIONS(CREDITS(4)));
	unsigned int count = send_until_full(pair.client, 64 * KIB);
	char byte;

	interrupt_every(50);
	MUST_FAIL(accept(listener, NULL, NULL), EINTR);
	MUST_FAIL(read(pair.client, &byte, 1), EINTR);
	MUST_FAIL(write(pair.client, new_frame(10, 0), 14), EINTR);
	interrupt_every(0);
	for (unsigned int i = 0; i < count; i++)
		expect_frame(pair.server, 64 * KIB, i);
	expect_exchange(pair);
}

static int edge_watcher(int fd, uint32_t events)
{
	struct epoll_event event = { .events = events | EPOLLET };
	int epoll = MUST(epoll_create1(0));

	MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
	return epoll;
}

static void await_edge(int epoll, uint32_t wanted)
{
	struct epoll_event event;

	do
		CHECK_EQ(epoll_wait(epoll, &event, 1, patience_msec()), 1);
	while (!(event.events & wanted));
}

TEST_F(life, epoll_sees_every_edge)
{
	union address address = device_address(AF_INET, fresh_port());
	int listener = listen_on(address, OPTIONS(CREDITS(4)));
	int accepts = edge_watcher(listener, EPOLLIN);
	int client = start_connect(address, NULL);
	int writes = edge_watcher(client, EPOLLOUT);
	int server, reads;
	unsigned int count;

	await_edge(writes, EPOLLOUT);
	await_edge(accepts, EPOLLIN);
	server = sock_accept(listener);
	reads = edge_watcher(server, EPOLLIN | EPOLLRDHUP);
	for (int i = 0; i < 3; i++) {
		send_frame(client, 10, i);
		await_edge(reads, EPOLLIN);
		expect_frame(server, 10, i);
	}

	count = send_until_full(client, 64 * KIB);
	EXPECT_EQ(0, epoll_wait(writes, &(struct epoll_event){}, 1, 0));
	for (unsigned int i = 0; i < count; i++)
		expect_frame(server, 64 * KIB, i);
	await_edge(writes, EPOLLOUT);

	close(client);
	await_edge(reads, EPOLLRDHUP);
}

TEST_F(life, idle_regions_are_counted_and_then_freed)
{
	struct pair pair = pair_new();
	struct buffer buffer = buffer_new(pair.client, MIB / 2);
	uint64_t fresh = sock_info(pair.client).memory, idle;
	struct region regions[20], small = region_new(buffer, 0, 100, REMOTE_ACCESS);

	for (size_t i = 0; i < ARRAY_SIZE(regions); i++)
		regions[i] = region_new(buffer, 0, buffer.length, REMOTE_ACCESS);
	/* A region has at least a pointer for each page. */
	ASSERT_GT(sock_info(pair.client).memory,
		  fresh + ARRAY_SIZE(regions) * buffer.length / getpagesize() * sizeof(void *));
	for (size_t i = 0; i < ARRAY_SIZE(regions); i++)
		MUST(deregister(pair.client, regions[i].handle));
	MUST(deregister(pair.client, small.handle));
	WAIT_UNTIL(sock_info(pair.client).memory < fresh + 2 * KIB);

	/* The small one has stayed. */
	idle = sock_info(pair.client).memory;
	region_new(buffer, 0, 100, REMOTE_ACCESS);
	EXPECT_GE(idle, sock_info(pair.client).memory);
}

TEST_F(life, many_connections_at_once)
{
	union address address = device_address(AF_INET, fresh_port());
	int listener = listen_on(address, NULL), clients[24];
	uint8_t frame[SMBRDMA_PREFIX_SIZE + 50];

	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		clients[i] = start_connect(address, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++) {
		ASSERT_EQ(POLLOUT, await(clients[i], POLLOUT));
		set_blocking(clients[i], true);
		send_frame(clients[i], 50, i);
	}
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++) {
		int server = sock_accept(listener);

		read_all(server, frame, sizeof(frame));
		write_all(server, frame, sizeof(frame));
		close(server);
	}
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		expect_frame(clients[i], 50, i);
}
