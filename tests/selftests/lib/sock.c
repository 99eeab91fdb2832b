// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "check.h"
#include "sock.h"

#define REASON(id, name, error, meaning) { name, error },

static const struct {
	const char *name;
	int error;
} reasons[] = { SMBRDMA_REASONS(REASON) };

static int be_patient(int fd)
{
	set_timeout(fd, SO_RCVTIMEO, patience_msec());
	set_timeout(fd, SO_SNDTIMEO, patience_msec());
	return fd;
}

int sock_new(int family, const struct override *options)
{
	int fd = MUST(socket(family, SOCK_STREAM | SOCK_CLOEXEC, IPPROTO_SMBRDMA));

	/* The default of 5 s is too short for an emulator on a busy host. */
	MUST(set_option(fd, SOL_SMBRDMA, SMBRDMA_SETTING_ACCEPT_TIMEOUT, patience_msec()));
	for (; options && options->setting; options++)
		MUST(set_option(fd, SOL_SMBRDMA, options->setting, options->value));
	return be_patient(fd);
}

int sock_bind(int fd, union address address)
{
	return bind(fd, &address.any, address_length(&address));
}

int sock_connect(int fd, union address address)
{
	return connect(fd, &address.any, address_length(&address));
}

int sock_accept(int listener)
{
	return be_patient(MUST(accept4(listener, NULL, NULL, SOCK_CLOEXEC)));
}

int listen_on(union address address, const struct override *options)
{
	int fd = sock_new(address.any.sa_family, options);

	MUST(sock_bind(fd, address));
	MUST(listen(fd, 64));
	return fd;
}

int connect_to(union address address, const struct override *options)
{
	int fd = sock_new(address.any.sa_family, options);

	if (sock_connect(fd, address)) {
		int error = errno;

		die("connect failed with %s, reason %s", strerrorname_np(error),
		    reason_name(sock_info(fd).reason));
	}
	return fd;
}

int start_connect(union address address, const struct override *options)
{
	int fd = sock_new(address.any.sa_family, options);

	set_blocking(fd, false);
	MUST_FAIL(sock_connect(fd, address), EINPROGRESS);
	return fd;
}

struct pair pair_through(int listener, union address address)
{
	struct pair pair;

	pair.client = connect_to(address, NULL);
	pair.server = sock_accept(listener);
	expect_exchange(pair);
	return pair;
}

struct pair pair_at(union address address, const struct override *client,
		    const struct override *server)
{
	int listener = listen_on(address, server);
	struct pair pair;

	pair.client = connect_to(address, client);
	pair.server = sock_accept(listener);
	close(listener);
	return pair;
}

struct pair pair_with(const struct override *client, const struct override *server)
{
	return pair_at(device_address(AF_INET, fresh_port()), client, server);
}

struct pair pair_new(void)
{
	return pair_with(NULL, NULL);
}

void pair_close(struct pair pair)
{
	MUST(close(pair.client));
	MUST(close(pair.server));
}

int set_option(int fd, int level, int name, uint32_t value)
{
	return setsockopt(fd, level, name, &value, sizeof(value));
}

uint32_t get_option(int fd, int level, int name)
{
	uint32_t value;
	socklen_t length = sizeof(value);

	MUST(getsockopt(fd, level, name, &value, &length));
	CHECK_EQ(length, sizeof(value));
	return value;
}

void set_timeout(int fd, int name, int msec)
{
	struct timeval timeout = { msec / 1000, msec % 1000 * 1000 };

	MUST(setsockopt(fd, SOL_SOCKET, name, &timeout, sizeof(timeout)));
}

void set_blocking(int fd, bool blocking)
{
	MUST(fcntl(fd, F_SETFL, blocking ? 0 : O_NONBLOCK));
}

union address local_name(int fd)
{
	union address address;
	socklen_t length = sizeof(address);

	MUST(getsockname(fd, &address.any, &length));
	CHECK_EQ(length, address_length(&address));
	return address;
}

union address peer_name(int fd)
{
	union address address;
	socklen_t length = sizeof(address);

	MUST(getpeername(fd, &address.any, &length));
	CHECK_EQ(length, address_length(&address));
	return address;
}

struct smbrdma_info sock_info(int fd)
{
	struct smbrdma_info info;
	socklen_t length = sizeof(info);

	MUST(getsockopt(fd, SOL_SMBRDMA, SMBRDMA_SO_INFO, &info, &length));
	CHECK_EQ(length, sizeof(info));
	return info;
}

uint64_t sock_counter(int fd, enum smbrdma_counter counter)
{
	uint64_t counters[SMBRDMA_NR_COUNTERS];
	socklen_t length = sizeof(counters);

	MUST(getsockopt(fd, SOL_SMBRDMA, SMBRDMA_SO_COUNTERS, counters, &length));
	CHECK_EQ(length, sizeof(counters));
	return counters[counter];
}

int poll_for(int fd, int events, int msec)
{
	struct pollfd entry = { .fd = fd, .events = events };

	MUST(poll(&entry, 1, msec));
	return entry.revents;
}

int await(int fd, int events)
{
	int seen = poll_for(fd, events, patience_msec());

	if (!seen)
		die("gave up waiting for the poll events %#x", events);
	return seen;
}

void expect_quiet(int fd, int events)
{
	CHECK_EQ(poll_for(fd, events, QUIET_MSEC), 0);
}

const char *reason_name(unsigned int reason)
{
	return reason < SMBRDMA_NR_REASONS ? reasons[reason].name : "unknown";
}

unsigned int await_end(int fd)
{
	await(fd, POLLRDHUP);
	WAIT_UNTIL(sock_info(fd).state == SMBRDMA_STATE_CLOSED);
	return sock_info(fd).reason;
}

void expect_end(int fd, enum smbrdma_reason reason)
{
	unsigned int seen = await_end(fd);

	if (seen != reason)
		die("it ended with %s, not %s", reason_name(seen), reason_name(reason));
}

void expect_end_reported(int fd, enum smbrdma_reason reason)
{
	char byte;

	expect_end(fd, reason);
	if (reasons[reason].error)
		MUST_FAIL(read(fd, &byte, 1), reasons[reason].error);
	else
		CHECK_EQ(read(fd, &byte, 1), 0);
}

void put_prefix(uint8_t *frame, uint32_t length)
{
	uint32_t prefix = htonl(length);

	memcpy(frame, &prefix, sizeof(prefix));
}

uint8_t *new_frame(uint32_t length, uint64_t seed)
{
	uint8_t *frame = malloc(SMBRDMA_PREFIX_SIZE + length);

	CHECK(frame);
	put_prefix(frame, length);
	fill_pattern(frame + SMBRDMA_PREFIX_SIZE, length, seed);
	return frame;
}

static void __attribute__((noreturn)) die_of_io(int fd, const char *call, ssize_t result)
{
	const char *outcome = result ? strerrorname_np(errno) : "end of file";
	struct smbrdma_info info;

	if (getsockopt(fd, SOL_SMBRDMA, SMBRDMA_SO_INFO, &info, &(socklen_t){ sizeof(info) }))
		die("%s gave %s, over TCP", call, outcome);
	die("%s gave %s: reason %s, send credits %u, receive credits %u, stalls %#x", call, outcome,
	    reason_name(info.reason), info.send_credits, info.receive_credits, info.stalled);
}

void write_all(int fd, const void *data, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t sent = send(fd, (const char *)data + done, length - done, MSG_NOSIGNAL);

		if (sent <= 0)
			die_of_io(fd, "send", sent);
		done += sent;
	}
}

void read_all(int fd, void *data, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t received = recv(fd, (char *)data + done, length - done, 0);

		if (received <= 0)
			die_of_io(fd, "recv", received);
		done += received;
	}
}

void send_frame(int fd, uint32_t length, uint64_t seed)
{
	uint8_t *frame = new_frame(length, seed);

	write_all(fd, frame, SMBRDMA_PREFIX_SIZE + length);
	free(frame);
}

void expect_frame(int fd, uint32_t length, uint64_t seed)
{
	uint8_t *payload = malloc(length);
	uint32_t prefix;

	CHECK(payload);
	read_all(fd, &prefix, sizeof(prefix));
	CHECK_EQ(ntohl(prefix), length);
	read_all(fd, payload, length);
	expect_pattern(payload, length, seed);
	free(payload);
}

void expect_exchange(struct pair pair)
{
	send_frame(pair.client, 100, 1);
	expect_frame(pair.server, 100, 1);
	send_frame(pair.server, 200, 2);
	expect_frame(pair.client, 200, 2);
}

static unsigned int fill_from(unsigned int count, int fd, uint32_t length)
{
	while (poll_for(fd, POLLOUT, QUIET_MSEC) ||
	       !(sock_info(fd).stalled & 1U << SMBRDMA_STALL_PEER_CREDITS)) {
		CHECK((uint64_t)count * length < 64 * MIB);
		if (poll_for(fd, POLLOUT, 0))
			send_frame(fd, length, count++);
	}
	return count;
}

unsigned int send_until_full(int fd, uint32_t length)
{
	return fill_from(0, fd, length);
}

unsigned int flood_server(struct pair pair, uint32_t length)
{
	unsigned int count = 0;

	/* The client also stalls while the server's window grows, so wait for slow-reader. */
	WAIT_UNTIL((count = fill_from(count, pair.client, length),
		    sock_info(pair.server).stalled & 1U << SMBRDMA_STALL_SLOW_READER));
	return count;
}
