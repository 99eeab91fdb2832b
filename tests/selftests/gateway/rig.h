/* SPDX-License-Identifier: GPL-2.0 */
/* A daemon that serves a client from a mock SMB2 server, both of which the case plays by hand. */
#ifndef TESTS_GATEWAY_RIG_H
#define TESTS_GATEWAY_RIG_H

#include <json.h>
#include <limits.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "packet.h"
#include "suite.h"

#define MAX_SIZE (8 * MIB)

static struct {
	char directory[32];
	pid_t pid;
	union address front, back; /* where clients connect, and where the mock listens */
	int listener;
	bool is_connector;
	bool hands_off; /* the program runs with the preload library */
	char cgroup[64]; /* for the daemon to be launched in, or empty */
} rig;

/* Each message is built in @sent; @wanted is what must arrive, if that differs. */
static struct packet sent, wanted;

static inline int tcp_new(int family)
{
	int fd = MUST(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));

	set_timeout(fd, SO_RCVTIMEO, patience_msec());
	set_timeout(fd, SO_SNDTIMEO, patience_msec());
	MUST(set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1));
	MUST(set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1));
	return fd;
}

static inline struct json_object *rig_status(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = MUST(socket(AF_UNIX, SOCK_STREAM, 0));
	struct json_object *status = NULL;

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/control", rig.directory);
	if (!connect(fd, (struct sockaddr *)&address, sizeof(address))) {
		write_all(fd, "status\n", 7);
		status = json_object_from_fd(fd);
	}
	close(fd);
	return status;
}

/* Reads a number, such as "ends/client-closed", from the status of the daemon's one section. */
static inline uint64_t rig_number(const char *path)
{
	struct json_object *number;

	MUST(json_pointer_getf(rig_status(), &number, "/%s/0/%s",
			       rig.is_connector ? "connectors" : "listeners", path));
	return json_object_get_uint64(number);
}

static inline void rig_make_directory(void)
{
	strcpy(rig.directory, "/tmp/gateway.XXXXXX");
	CHECK(mkdtemp(rig.directory));
	MUST(setenv("SMBDIRECT_RUNTIME_DIR", rig.directory, 1));
}

static inline void rig_configure(const char *section)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/conf", rig.directory);
	file = fopen(path, "w");
	CHECK(file && fputs(section, file) >= 0 && !fclose(file));
}

static inline void rig_launch(void)
{
	char path[PATH_MAX];

	rig.pid = fork_child();
	if (!rig.pid) {
		if (*rig.cgroup)
			shell("echo %d >%s/cgroup.procs", getpid(), rig.cgroup);
		unsetenv("LD_PRELOAD");
		snprintf(path, sizeof(path), "cd %s && exec smbdirectctl daemon -c conf 2>>log",
			 rig.directory);
		MUST(execl("/bin/sh", "sh", "-c", path, NULL));
	}
	WAIT_UNTIL(rig_status());
}

static inline void rig_configure_listener(const char *allow, const char *lines)
{
	char section[256];

	snprintf(section, sizeof(section),
		 "[listener mock]\nallow = %s\nport = %d\nforward = 127.0.0.1:%d\n%s\n", allow,
		 address_port(&rig.front), address_port(&rig.back), lines);
	rig_configure(section);
}

/* With no further @lines, a program that has the preload library is never relayed to. */
static inline void rig_start_listener(int family, const char *lines)
{
	rig_make_directory();
	rig.front = device_address(family, fresh_port());
	rig.back = address_of(family == AF_INET ? "127.0.0.1" : "::1", fresh_port());
	rig.listener = tcp_new(family);
	MUST(bind(rig.listener, &rig.back.any, address_length(&rig.back)));
	MUST(listen(rig.listener, 256));
	rig_configure_listener("any", *lines || !rig.hands_off ? lines : "hand-off = yes");
	rig_launch();
	WAIT_UNTIL(host_endpoints(rig.front));
}

static inline void rig_start_connector(const struct override *server_options)
{
	char section[256];

	rig_make_directory();
	rig.is_connector = true;
	rig.front = address_of("127.0.0.1", fresh_port());
	rig.back = device_address(AF_INET, fresh_port());
	rig.listener = listen_on(rig.back, server_options);
	snprintf(section, sizeof(section),
		 "[connector mock]\naccept = 127.0.0.1:%d\nserver = %s:%d\n",
		 address_port(&rig.front), environment("SMBRDMA_ADDR4"), address_port(&rig.back));
	rig_configure(section);
	rig_launch();
}

static inline int rig_dial(const struct override *options)
{
	int fd;

	if (!rig.is_connector)
		return connect_to(rig.front, options);
	fd = tcp_new(AF_INET);
	MUST(connect(fd, &rig.front.any, address_length(&rig.front)));
	return fd;
}

static inline struct pair rig_connect(const struct override *options)
{
	int client = rig_dial(options);

	return (struct pair){ client, sock_accept(rig.listener) };
}

static inline void transmit(int fd)
{
	uint8_t *frame = malloc(SMBRDMA_PREFIX_SIZE + sent.length);

	CHECK(frame);
	put_prefix(frame, sent.length);
	memcpy(frame + SMBRDMA_PREFIX_SIZE, sent.data, sent.length);
	write_all(fd, frame, SMBRDMA_PREFIX_SIZE + sent.length);
	free(frame);
	packet_clear(&sent);
}

/* Returns the token that the message invalidated, or -1. */
static inline int64_t receive(int fd, struct packet *packet)
{
	int64_t token = -1;
	uint8_t prefix[SMBRDMA_PREFIX_SIZE];

	packet_clear(packet);
	read_all(fd, prefix, sizeof(prefix));
	CHECK_EQ(prefix[0], 0);
	packet->length = prefix[1] << 16 | prefix[2] << 8 | prefix[3];
	packet->data = malloc(packet->length);
	CHECK(packet->data);
	for (size_t done = 0; done < packet->length;)
		done += read_with_token(fd, packet->data + done, packet->length - done, &token);
	return token;
}

static inline int64_t expect_wanted(int fd)
{
	struct packet seen = {};
	int64_t token = receive(fd, &seen);

	CHECK_EQ(seen.length, wanted.length);
	expect_bytes(seen.data, wanted.data, wanted.length);
	packet_clear(&seen);
	packet_clear(&wanted);
	return token;
}

/* Unless @wanted has been built, what is sent must arrive unchanged. */
static inline void want_sent(void)
{
	if (!wanted.data) {
		wanted = sent;
		wanted.data = malloc(sent.length);
		CHECK(wanted.data);
		memcpy(wanted.data, sent.data, sent.length);
	}
}

static inline int64_t pass(int from, int to)
{
	want_sent();
	transmit(from);
	return expect_wanted(to);
}

#define pass_request(pair) pass((pair).client, (pair).server)
#define pass_reply(pair) pass((pair).server, (pair).client)

static inline void expect_echo(struct pair pair)
{
	add_simple(&sent, ECHO, 1000000, 0);
	pass_request(pair);
	add_simple(&sent, ECHO, 1000000, REPLY);
	CHECK_EQ(pass_reply(pair), -1);
}

static inline struct pair negotiate(struct pair pair, int dialect, uint64_t client_guid)
{
	add_negotiate(&sent, client_guid);
	pass_request(pair);
	add_negotiate_reply(&sent, dialect, MAX_SIZE);
	pass_reply(pair);
	return pair;
}

static inline struct pair authenticate(struct pair pair)
{
	add_simple(&sent, SESSION_SETUP, 1, REPLY);
	pass_reply(pair);
	return pair;
}

static inline struct pair log_on(struct pair pair)
{
	return authenticate(negotiate(pair, 0x311, 1));
}

static inline struct pair start_listener(void)
{
	rig_start_listener(AF_INET, "");
	return log_on(rig_connect(NULL));
}

static inline void expect_closed(int fd)
{
	char byte;
	ssize_t size = recv(fd, &byte, 1, 0);

	CHECK(!size || (size < 0 && (errno == ECONNRESET || (rig.hands_off && errno == EPROTO))));
	close(fd);
}

/* The daemon's disconnection may overtake the end of the negotiation. */
static inline void expect_turned_away(void)
{
	int fd = sock_new(AF_INET, NULL);

	if (sock_connect(fd, rig.front))
		CHECK_EQ(errno, ECONNRESET);
	else
		expect_closed(fd);
}

/* Checks that the daemon counted an end for @reason, and logged @cure. */
static inline void expect_fault(const char *reason, const char *cure)
{
	char path[64];

	snprintf(path, sizeof(path), "ends/%s", reason);
	WAIT_UNTIL(rig_number(path) == 1);
	shell("grep -q '%s.*%s' %s/log", reason, cure, rig.directory);
}

/* A client's READ or WRITE. Its data is the pattern whose seed is its ID. */
struct io {
	int command;
	uint64_t id;
	uint32_t length;
	uint8_t *data;
	struct buffer buffer;
	struct region region;
};

static inline struct io io_new(int client, int command, uint64_t id, uint32_t length)
{
	struct io io = {
		.command = command,
		.id = id,
		.length = length,
		.data = new_pattern(length, id),
		.buffer = buffer_new(client, length),
	};

	if (command == WRITE)
		memcpy(io.buffer.data, io.data, length);
	io.region = region_new(io.buffer, 0, length,
			       command == READ ? SMBRDMA_REMOTE_WRITE : SMBRDMA_REMOTE_READ);
	return io;
}

static inline uint8_t *io_add(struct packet *packet, const struct io *io, int channel)
{
	return add_placed(packet, io->command, io->id, io->length, channel, io->region.descriptors,
			  io->region.count);
}

/* Adds @io to @wanted, in the form in which it must reach the server. */
static inline void io_want(const struct io *io, int channel)
{
	if (io->command == READ)
		strip_channel(io_add(&wanted, io, channel));
	else
		add_write(&wanted, io->id, io->data, io->length);
}

static inline void io_ask(struct pair pair, const struct io *io, int channel)
{
	io_add(&sent, io, channel);
	io_want(io, channel);
	pass_request(pair);
}

/* Has the server complete @length bytes of @io, and returns the token that was invalidated. */
static inline int64_t io_answer(struct pair pair, const struct io *io, uint32_t length)
{
	int64_t token;

	if (io->command == WRITE) {
		add_write_reply(&sent, io->id, length);
		return pass_reply(pair);
	}
	add_read_reply(&sent, io->id, io->data, length);
	add_placed_reply(&wanted, io->id, length);
	token = pass_reply(pair);
	expect_placed(io->buffer, 0, io->data, length);
	return token;
}

#endif
