// SPDX-License-Identifier: GPL-2.0
/*
 * Joins a Unix socket to each TCP listener, and accepts from both. If anything fails on the way,
 * the program keeps its plain listener.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/runtime.h"
#include "listener.h"

/* Servers open their listeners early, and so get low descriptors. */
#define MAX_LISTENER_FD 4096
/* The daemon sends straight after it connects, so this passes only if it is stopped. */
#define PATIENCE_MSEC 2000

/*
 * Indexed by descriptor. An entry is never cleared, since a child of vfork() that closes its copy
 * shares this memory. listener_find() asks the kernel whether it still holds.
 */
static struct listener listeners[MAX_LISTENER_FD];

static ino_t socket_inode(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

static int watch(int epoll, int operation, int fd)
{
	return epoll_ctl(epoll, operation, fd, &(struct epoll_event){ EPOLLIN, { .fd = fd } });
}

const struct listener *listener_find(int fd)
{
	const struct listener *listener = fd >= 0 && fd < MAX_LISTENER_FD ? &listeners[fd] : NULL;
	int saved;

	if (!listener || !listener->tcp_inode)
		return NULL;
	saved = errno;
	if (socket_inode(listener->tcp) != listener->tcp_inode ||
	    socket_inode(listener->local) != listener->local_inode ||
	    watch(fd, EPOLL_CTL_MOD, listener->tcp))
		listener = NULL;
	errno = saved;
	return listener;
}

static int int_option(int fd, int level, int name)
{
	socklen_t size = sizeof(int);
	int value;

	return getsockopt(fd, level, name, &value, &size) ? -1 : value;
}

/* Whether @fd is bound to a TCP port, on any interface; then @address is set. */
static bool is_tcp_server(int fd, struct sockaddr_storage *address)
{
	socklen_t size = sizeof(*address);

	return int_option(fd, SOL_SOCKET, SO_PROTOCOL) == IPPROTO_TCP &&
	       int_option(fd, SOL_SOCKET, SO_BINDTOIFINDEX) == 0 &&
	       !getsockname(fd, (struct sockaddr *)address, &size) &&
	       (address->ss_family == AF_INET || address->ss_family == AF_INET6) &&
	       ((struct sockaddr_in *)address)->sin_port;
}

static bool takes_both_versions(int fd, const struct sockaddr_storage *address)
{
	return address->ss_family == AF_INET6 &&
	       IN6_IS_ADDR_UNSPECIFIED(&((const struct sockaddr_in6 *)address)->sin6_addr) &&
	       !int_option(fd, IPPROTO_IPV6, IPV6_V6ONLY);
}

/* The server may start before the daemon has. Only root may enter the inner directory. */
static void make_directories(void)
{
	char path[PATH_MAX];

	if (!mkdir(runtime_directory(), 0755))
		chmod(runtime_directory(), 0755);
	snprintf(path, sizeof(path), "%s/" RUNTIME_HAND_OFF, runtime_directory());
	mkdir(path, 0700);
}

/* Replaces the socket that an earlier server had, which may live on in one of its children. */
static int listen_locally(int fd, const struct sockaddr_storage *address, int *local)
{
	struct sockaddr_un path;

	if (runtime_hand_off_path(fd, address, takes_both_versions(fd, address), &path))
		return -1;
	*local = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (*local < 0)
		return -1;
	make_directories();
	unlink(path.sun_path);
	if (bind(*local, (struct sockaddr *)&path, sizeof(path)))
		return -1;
	return next_listen(*local, SOMAXCONN);
}

/* Puts @epoll in the place of @fd. After exec() it would be of no use, so it is closed then. */
static int replace(int fd, int epoll, struct listener *listener)
{
	int flags = fcntl(fd, F_GETFL);

	listener->tcp = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (flags < 0 || listener->tcp < 0 || watch(epoll, EPOLL_CTL_ADD, listener->tcp) ||
	    watch(epoll, EPOLL_CTL_ADD, listener->local) ||
	    fcntl(epoll, F_SETFL, flags & O_NONBLOCK) || dup3(epoll, fd, O_CLOEXEC) < 0)
		return -1;

	/* Another process may take the connection that epoll has announced. */
	fcntl(listener->tcp, F_SETFL, flags | O_NONBLOCK);
	listener->tcp_inode = socket_inode(listener->tcp);
	listener->local_inode = socket_inode(listener->local);
	listeners[fd] = *listener;
	return 0;
}

static int join(int fd, const struct sockaddr_storage *address)
{
	struct listener listener = { .tcp = -1, .local = -1 };
	int epoll, err = 0;

	if (geteuid())
		return EPERM;
	if (fd >= MAX_LISTENER_FD)
		return EMFILE;

	epoll = epoll_create1(EPOLL_CLOEXEC);
	if (epoll < 0 || listen_locally(fd, address, &listener.local) ||
	    replace(fd, epoll, &listener)) {
		err = errno;
		close(listener.tcp);
		close(listener.local);
	}
	close(epoll);
	return err;
}

int listener_listen(int fd, int backlog)
{
	struct sockaddr_storage address = {};
	int saved = errno, err;
	bool wanted = is_tcp_server(fd, &address);

	/* Listen first: a server that is refused the port must leave its holder's socket alone. */
	if (next_listen(fd, backlog))
		return -1;
	err = wanted ? join(fd, &address) : 0;
	if (err)
		fprintf(stderr, "smbdirect: no hand-off for TCP port %u: %s: %s\n",
			ntohs(((struct sockaddr_in *)&address)->sin_port),
			geteuid() ? "the server is not root" : runtime_directory(), strerror(err));
	errno = saved;
	return 0;
}

/* A passed socket decides "hosts allow", so only root may pass one. */
static bool is_from_root(int channel)
{
	struct ucred sender;
	socklen_t size = sizeof(sender);

	return !getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &sender, &size) && !sender.uid;
}

/* Returns the descriptor that arrives on @channel, or -1 with errno set. */
static int receive_descriptor(int channel, int flags)
{
	union {
		struct cmsghdr header;
		char space[CMSG_LEN(sizeof(int))];
	} control = {};
	struct pollfd readable = { channel, POLLIN, 0 };
	char byte;
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &byte, 1 },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control.space),
	};
	int fd;

	TEMP_FAILURE_RETRY(poll(&readable, 1, PATIENCE_MSEC));
	if (recvmsg(channel, &message, flags & SOCK_CLOEXEC ? MSG_CMSG_CLOEXEC : 0) < 0)
		return -1;
	if (message.msg_controllen && control.header.cmsg_type == SCM_RIGHTS) {
		memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
		return fd;
	}
	/* The kernel drops a descriptor for which there is no room, or that a policy denies us. */
	fd = dup(channel);
	if (fd >= 0) {
		close(fd);
		errno = EACCES;
	}
	return -1;
}

/* Returns a passed connection, or -1 with errno set; EINTR says only that there was none. */
static int accept_passed(int local, struct sockaddr *address, socklen_t *size, int flags)
{
	int channel = next_accept4(local, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	int fd = -1, answer = EPERM;

	if (channel < 0)
		return -1;
	if (is_from_root(channel)) {
		fd = receive_descriptor(channel, flags);
		answer = 0;
		if (fd < 0 || (address && getpeername(fd, address, size)) ||
		    fcntl(fd, F_SETFL, flags & SOCK_NONBLOCK ? O_NONBLOCK : 0))
			answer = errno;
	}
	/* If the daemon has gone meanwhile, the connection is ours all the same. */
	send(channel, &answer, sizeof(answer), MSG_NOSIGNAL);
	close(channel);
	if (!answer)
		return fd;

	close(fd);
	errno = EINTR;
	return -1;
}

/* How long a blocking accept() waits, in milliseconds; -1 for ever. */
static int accept_timeout(const struct listener *listener)
{
	struct timeval timeout = {};
	socklen_t size = sizeof(timeout);

	getsockopt(listener->tcp, SOL_SOCKET, SO_RCVTIMEO, &timeout, &size);
	if (timeout.tv_sec >= INT_MAX / 1000 || !(timeout.tv_sec || timeout.tv_usec))
		return -1;
	return timeout.tv_sec * 1000 + timeout.tv_usec / 1000;
}

int listener_accept(int fd, const struct listener *listener, struct sockaddr *address,
		    socklen_t *size, int flags)
{
	bool blocking = !(fcntl(fd, F_GETFL) & O_NONBLOCK);
	int accepted, ready;

	/* epoll takes turns between the sockets that are ready. */
	do {
		struct epoll_event event = { .data.fd = listener->tcp };

		ready = epoll_wait(fd, &event, 1, blocking ? accept_timeout(listener) : 0);
		if (ready < 0)
			return -1;
		if (event.data.fd == listener->local && !(event.events & EPOLLHUP))
			accepted = accept_passed(listener->local, address, size, flags);
		else
			accepted = next_accept4(listener->tcp, address, size, flags);
	} while (accepted < 0 && blocking && ready && (errno == EAGAIN || errno == EINTR));
	return accepted;
}
