// SPDX-License-Identifier: GPL-2.0
/* The options and ioctls that a program knows from TCP. */
#include <linux/filter.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/utsname.h>

#include "suite.h"

SUITE(standard)

static int ioctl_count(int fd, unsigned long request)
{
	int count;

	MUST(ioctl(fd, request, &count));
	return count;
}

/* Sends a frame of @size bytes with its prefix, and waits until it has arrived. */
static void deliver(struct pair pair, int size)
{
	int before = ioctl_count(pair.server, SIOCINQ);

	send_frame(pair.client, size - SMBRDMA_PREFIX_SIZE, size);
	WAIT_UNTIL(ioctl_count(pair.server, SIOCINQ) == before + size);
}

TEST_F(standard, poll_waits_for_the_low_water_mark)
{
	union address address = device_address(AF_INET, fresh_port());
	int listener = listen_on(address, NULL);
	uint8_t bytes[200];
	struct pair pair;

	MUST(set_option(listener, SOL_SOCKET, SO_RCVLOWAT, 100));
	pair.client = connect_to(address, NULL);
	pair.server = sock_accept(listener);
	EXPECT_EQ(100, get_option(pair.server, SOL_SOCKET, SO_RCVLOWAT));
	deliver(pair, 99);
	EXPECT_EQ(0, poll_for(pair.server, POLLIN, 0));
	EXPECT_EQ(99, recv(pair.server, bytes, sizeof(bytes), MSG_PEEK));
	EXPECT_EQ(9, recv(pair.server, bytes, 9, 0));
	send_frame(pair.client, 10 - SMBRDMA_PREFIX_SIZE, 1);
	EXPECT_EQ(POLLIN, await(pair.server, POLLIN));
	EXPECT_EQ(100, recv(pair.server, bytes, sizeof(bytes), 0));

	deliver(pair, 10);
	EXPECT_EQ(10, recv(pair.server, bytes, sizeof(bytes), MSG_DONTWAIT));
	deliver(pair, 20);
	close(pair.client);
	await_end(pair.server);
	EXPECT_TRUE(await(pair.server, POLLIN) & POLLIN);
	EXPECT_EQ(20, recv(pair.server, bytes, sizeof(bytes), 0));
	EXPECT_EQ(0, recv(pair.server, bytes, sizeof(bytes), 0));
}

TEST_F(standard, recv_waits_for_the_low_water_mark)
{
	struct pair pair = pair_with(NULL, OPTIONS(CREDITS(3)));
	uint8_t *bytes = map_memory(MIB);
	pid_t sender;

	/* The mark is more than three receive buffers hold. */
	MUST(set_option(pair.server, SOL_SOCKET, SO_RCVLOWAT, 100100));
	deliver(pair, 100);
	sender = fork_child();
	if (!sender) {
		sleep_msec(QUIET_MSEC);
		send_frame(pair.client, 100000 - SMBRDMA_PREFIX_SIZE, 1);
		_exit(0);
	}
	ASSERT_EQ(100100, recv(pair.server, bytes, MIB, 0));
	expect_pattern(bytes + 100 + SMBRDMA_PREFIX_SIZE, 100000 - SMBRDMA_PREFIX_SIZE, 1);
	join_child(sender);

	deliver(pair, 50);
	set_timeout(pair.server, SO_RCVTIMEO, 50);
	EXPECT_EQ(50, recv(pair.server, bytes, MIB, 0));
}

TEST_F(standard, low_water_mark_yields_when_no_more_can_arrive)
{
	struct pair pair = pair_with(NULL, OPTIONS(CREDITS(3)));

	MUST(set_option(pair.server, SOL_SOCKET, SO_RCVLOWAT, MIB));
	send_frame(pair.client, 200000, 1);
	EXPECT_EQ(POLLIN, await(pair.server, POLLIN));
	EXPECT_LT(ioctl_count(pair.server, SIOCINQ), 200000);
}

TEST_F(standard, lowering_the_mark_wakes_epoll)
{
	struct epoll_event event = { .events = EPOLLIN };
	int epoll = MUST(epoll_create1(0));
	struct pair pair = pair_new();

	MUST(set_option(pair.server, SOL_SOCKET, SO_RCVLOWAT, 100));
	MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, pair.server, &event));
	deliver(pair, 50);
	EXPECT_EQ(0, epoll_wait(epoll, &event, 1, 0));
	MUST(set_option(pair.server, SOL_SOCKET, SO_RCVLOWAT, 50));
	EXPECT_EQ(1, epoll_wait(epoll, &event, 1, 0));
}

TEST_F(standard, unsent_bytes_are_counted)
{
	struct pair pair = pair_with(NULL, OPTIONS(CREDITS(3)));

	EXPECT_EQ(0, ioctl_count(sock_new(AF_INET, NULL), SIOCOUTQ));
	WAIT_UNTIL(ioctl_count(pair.client, SIOCOUTQ) == 0);
	send_frame(pair.client, 200000, 1);
	await(pair.server, POLLIN);
	EXPECT_GT(ioctl_count(pair.client, SIOCOUTQ), 100000);
	WAIT_UNTIL(ioctl_count(pair.client, SIOCOUTQ) < 200000);
	expect_frame(pair.server, 200000, 1);
	WAIT_UNTIL(ioctl_count(pair.client, SIOCOUTQ) == 0);
}

TEST_F(standard, no_delay_is_always_on)
{
	const int fds[] = { sock_new(AF_INET, NULL), pair_new().client };

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		MUST(set_option(fds[i], IPPROTO_TCP, TCP_NODELAY, 1));
		MUST(set_option(fds[i], IPPROTO_TCP, TCP_NODELAY, 0));
		EXPECT_EQ(1, get_option(fds[i], IPPROTO_TCP, TCP_NODELAY));
		MUST_FAIL(set_option(fds[i], IPPROTO_TCP, TCP_KEEPIDLE, 1), ENOPROTOOPT);
		MUST_FAIL(set_option(fds[i], IPPROTO_IP, IP_TTL, 1), ENOPROTOOPT);
	}
}

TEST_F(standard, traffic_class_is_the_tos_setting)
{
	union address address = device_address(AF_INET, fresh_port());
	int fd = sock_new(AF_INET, NULL), fd6 = sock_new(AF_INET6, NULL);

	host_set(SMBRDMA_SETTING_TOS, 32);
	EXPECT_EQ(32, get_option(fd, IPPROTO_IP, IP_TOS));
	MUST(set_option(fd, IPPROTO_IP, IP_TOS, 104));
	MUST_FAIL(set_option(fd, IPPROTO_IP, IP_TOS, 256), EINVAL);
	MUST_FAIL(set_option(fd, IPPROTO_IPV6, IPV6_TCLASS, 8), ENOPROTOOPT);
	listen_on(address, NULL);
	MUST(sock_connect(fd, address));
	EXPECT_EQ(104, get_option(fd, SOL_SMBRDMA, SMBRDMA_SETTING_TOS));
	MUST_FAIL(set_option(fd, IPPROTO_IP, IP_TOS, 8), EISCONN);
	EXPECT_EQ(104, get_option(fd, IPPROTO_IP, IP_TOS));

	MUST(set_option(fd6, IPPROTO_IPV6, IPV6_TCLASS, 96));
	EXPECT_EQ(96, get_option(fd6, SOL_SMBRDMA, SMBRDMA_SETTING_TOS));
	EXPECT_EQ(96, get_option(fd6, IPPROTO_IPV6, IPV6_TCLASS));
}

/* Linux 6.1 does not show a protocol what is set at SOL_SOCKET. */
static bool can_refuse(void)
{
	struct utsname system;

	MUST(uname(&system));
	return strncmp(system.release, "6.1.", 4);
}

static void expect_refusal(int result)
{
	if (can_refuse())
		MUST_FAIL(result, EOPNOTSUPP);
	else
		MUST(result);
}

TEST_F(standard, options_that_would_mislead_are_refused)
{
	static const int names[] = { SO_MARK,	   SO_PRIORITY,	   SO_DONTROUTE,
				     SO_TIMESTAMP, SO_TIMESTAMPNS, SO_TIMESTAMPING };
	struct sock_fprog drop_all = { 1, &(struct sock_filter)BPF_STMT(BPF_RET, 0) };
	const int fds[] = { sock_new(AF_INET6, NULL), pair_new().server };

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(names); j++) {
			expect_refusal(set_option(fds[i], SOL_SOCKET, names[j], 1));
			MUST(set_option(fds[i], SOL_SOCKET, names[j], 0));
		}
		expect_refusal(set_option(fds[i], SOL_SOCKET, SO_MAX_PACING_RATE, 1000));
		MUST(set_option(fds[i], SOL_SOCKET, SO_MAX_PACING_RATE, ~0U));
		expect_refusal(setsockopt(fds[i], SOL_SOCKET, SO_ATTACH_FILTER, &drop_all,
					  sizeof(drop_all)));
		MUST_FAIL(set_option(fds[i], SOL_SOCKET, SO_ZEROCOPY, 1), EOPNOTSUPP);
		MUST_FAIL(set_option(fds[i], SOL_SOCKET, SO_PEEK_OFF, 1), EOPNOTSUPP);
		MUST_FAIL(set_option(fds[i], SOL_SOCKET, SO_SNDLOWAT, 1), ENOPROTOOPT);
		MUST_FAIL(setsockopt(fds[i], SOL_SOCKET, SO_MARK, "", 1), EINVAL);
		MUST_FAIL(setsockopt(fds[i], SOL_SOCKET, SO_MARK, NULL, 4), EFAULT);
	}
	expect_refusal(set_option(fds[0], SOL_SOCKET, SO_REUSEPORT, 1));
	MUST(set_option(fds[0], SOL_SOCKET, SO_REUSEPORT, 0));
}

TEST_F(standard, smb2_mode_takes_the_options_of_samba)
{
	static const int names[] = { SO_KEEPALIVE, SO_REUSEADDR, SO_REUSEPORT, SO_BROADCAST,
				     SO_SNDBUF,	   SO_RCVBUF,	 SO_RCVLOWAT };
	struct pair pair = pair_new();
	const int fds[] = { sock_new(AF_INET, NULL), pair.server };

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		MUST(set_option(fds[i], SOL_SMBRDMA, SMBRDMA_SO_SMB2, 1));
		for (size_t j = 0; j < ARRAY_SIZE(names); j++)
			MUST(set_option(fds[i], SOL_SOCKET, names[j], 8192));
		MUST(set_option(fds[i], IPPROTO_IP, IP_TOS, 16));
		EXPECT_EQ(0, get_option(fds[i], SOL_SMBRDMA, SMBRDMA_SETTING_TOS));
	}
	send_frame(pair.client, 100, 1);
	EXPECT_EQ(POLLIN, await(pair.server, POLLIN));
}
