// SPDX-License-Identifier: GPL-2.0
/* The preload library, as the program that it is loaded into sees it. */
#include <dirent.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "mode.h"

SUITE(preload)

static int count_descriptors(bool inherited_only)
{
	int count = 0;

	for (int fd = 0; fd < 1024; fd++) {
		int flags = fcntl(fd, F_GETFD);

		count += flags >= 0 && !(inherited_only && flags & FD_CLOEXEC);
	}
	return count;
}

static int tcp_listen(union address address)
{
	int fd = tcp_new(address.any.sa_family);

	MUST(bind(fd, &address.any, address_length(&address)));
	MUST(listen(fd, 16));
	return fd;
}

static int tcp_dial(union address address)
{
	int fd = tcp_new(address.any.sa_family);

	MUST(connect(fd, &address.any, address_length(&address)));
	return fd;
}

static int dial_hand_off(void)
{
	int fd = MUST(socket(AF_UNIX, SOCK_SEQPACKET, 0));
	struct sockaddr_un path = hand_off_path();

	return connect(fd, (struct sockaddr *)&path, sizeof(path)) ? -1 : fd;
}

TEST_F(preload, tcp_is_served_as_before)
{
	union address address = address_of("127.0.0.1", fresh_port());
	int before = count_descriptors(false), inherited = count_descriptors(true);
	int listener, client, server;

	rig_make_directory();
	listener = tcp_listen(address);
	hand_off_path();
	CHECK_EQ(count_descriptors(true), inherited);
	expect_address(local_name(listener), address);
	CHECK_EQ(get_option(listener, SOL_SOCKET, SO_ACCEPTCONN), 1);
	MUST(set_option(listener, SOL_SOCKET, SO_KEEPALIVE, 1));
	MUST(listen(listener, 32));

	set_timeout(listener, SO_RCVTIMEO, 50);
	MUST_FAIL(accept(listener, NULL, NULL), EAGAIN);
	set_blocking(listener, false);
	MUST_FAIL(accept(listener, NULL, NULL), EAGAIN);
	expect_quiet(listener, POLLIN);
	client = tcp_dial(address);
	await(listener, POLLIN);
	server = MUST(accept(listener, NULL, NULL));
	CHECK_EQ(get_option(server, SOL_SOCKET, SO_KEEPALIVE), 1);
	CHECK_EQ(fcntl(server, F_GETFL) & O_NONBLOCK, 0);
	expect_echo((struct pair){ client, server });

	MUST(shutdown(listener, SHUT_RDWR));
	MUST_FAIL(accept(listener, NULL, NULL), EINVAL);
	close(listener);
	close(client);
	close(server);
	CHECK_EQ(count_descriptors(false), before);
	MUST_FAIL(dial_hand_off(), ECONNREFUSED);
}

TEST_F(preload, failure_leaves_a_plain_listener)
{
	union address address = address_of("::1", fresh_port());
	int before = count_descriptors(false), listener;

	MUST(setenv("SMBDIRECT_RUNTIME_DIR", "/proc/none", 1));
	listener = tcp_listen(address);
	CHECK_EQ(count_descriptors(false), before + 1);
	expect_echo((struct pair){ tcp_dial(address), sock_accept(listener) });
}

TEST_F(preload, reused_descriptors_are_left_alone)
{
	int listener, last;

	rig_make_directory();
	listener = tcp_listen(address_of("127.0.0.1", fresh_port()));
	MUST(close_range(listener, ~0U, 0));
	CHECK_EQ(epoll_create1(0), listener);
	do {
		last = tcp_new(AF_INET);
		MUST(epoll_ctl(listener, EPOLL_CTL_ADD, last, &(struct epoll_event){}));
	} while (last < listener + 8);
	MUST_FAIL(accept(listener, NULL, NULL), ENOTSOCK);
	close(listener);
	for (int fd = listener + 1; fd <= last; fd++)
		MUST(fcntl(fd, F_GETFD));
}

TEST_F(preload, passed_socket_is_like_an_accepted_one)
{
	rig_start_listener(AF_INET6, "");
	for (int flags = 0; flags < 2; flags++) {
		int client = rig_dial(NULL), server;
		union address peer;
		socklen_t size = sizeof(peer);

		await(rig.listener, POLLIN);
		server = MUST(accept4(rig.listener, &peer.any, &size,
				      flags ? SOCK_NONBLOCK | SOCK_CLOEXEC : 0));
		CHECK_EQ(size, sizeof(peer.in6));
		expect_address(peer, local_name(client));
		expect_address(local_name(server), rig.front);
		CHECK_EQ(!!(fcntl(server, F_GETFL) & O_NONBLOCK), flags);
		CHECK_EQ(fcntl(server, F_GETFD), flags ? FD_CLOEXEC : 0);
		CHECK_EQ(get_option(server, SOL_SMBRDMA, SMBRDMA_SO_SMB2), 1);
	}
}

TEST_F(preload, only_root_may_pass_a_socket)
{
	int answer = 0, listener, channel;

	rig_make_directory();
	listener = tcp_listen(address_of("127.0.0.1", fresh_port()));
	set_blocking(listener, false);
	MUST(chmod(rig.directory, 0755));
	MUST(seteuid(65534));
	MUST_FAIL(opendir(strcat(strcpy((char[64]){}, rig.directory), "/hand-off")) ? 0 : -1,
		  EACCES);
	MUST(seteuid(0));

	/* Even if the permissions have been loosened */
	shell("chmod -R a+rwx %s", rig.directory);
	MUST(seteuid(65534));
	channel = MUST(dial_hand_off());
	MUST(seteuid(0));
	MUST_FAIL(accept(listener, NULL, NULL), EINTR);
	read_all(channel, &answer, sizeof(answer));
	CHECK_EQ(answer, EPERM);
}
