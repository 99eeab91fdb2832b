/* SPDX-License-Identifier: GPL-2.0 */
/* SMB Direct sockets. They block, but no longer than patience_msec(). */
#ifndef SELFTESTS_SOCK_H
#define SELFTESTS_SOCK_H

#include <linux/smbrdma.h>
#include <poll.h>
#include <stdint.h>

#include "network.h"

/* One setting of a socket. OPTIONS(SET(SEND_CREDITS, 1), ...) makes a list; NULL is empty. */
struct override {
	enum smbrdma_setting setting;
	uint32_t value;
};

#define SET(name, value)                      \
	{                                     \
		SMBRDMA_SETTING_##name, value \
	}
#define OPTIONS(...) ((const struct override[]){ __VA_ARGS__, {} })
#define CREDITS(count) SET(SEND_CREDITS, count), SET(RECEIVE_CREDITS, count)

#define COUNTER(fd, name) sock_counter(fd, SMBRDMA_COUNTER_##name)
#define EXPECT_END(fd, name) expect_end(fd, SMBRDMA_REASON_##name)

struct pair {
	int client;
	int server;
};

int sock_new(int family, const struct override *options);
int sock_bind(int fd, union address address);
int sock_connect(int fd, union address address);
int sock_accept(int listener);
int listen_on(union address address, const struct override *options);
int connect_to(union address address, const struct override *options);
/* Returns a non-blocking socket whose connect() is in progress. */
int start_connect(union address address, const struct override *options);
/* Connects to @address, accepts from @listener, and checks that frames pass. */
struct pair pair_through(int listener, union address address);
struct pair pair_at(union address address, const struct override *client,
		    const struct override *server);
struct pair pair_with(const struct override *client, const struct override *server);
struct pair pair_new(void);
void pair_close(struct pair pair);

int set_option(int fd, int level, int name, uint32_t value);
uint32_t get_option(int fd, int level, int name);
void set_timeout(int fd, int name, int msec);
void set_blocking(int fd, bool blocking);
union address local_name(int fd);
union address peer_name(int fd);
struct smbrdma_info sock_info(int fd);
uint64_t sock_counter(int fd, enum smbrdma_counter counter);

int poll_for(int fd, int events, int msec);
/* Waits for one of @events, or an error or hang-up, and returns poll()'s revents. */
int await(int fd, int events);
void expect_quiet(int fd, int events);
const char *reason_name(unsigned int reason);
/* Waits until the connection has ended, and returns why. */
unsigned int await_end(int fd);
void expect_end(int fd, enum smbrdma_reason reason);
/* As expect_end(), and reading then gives that reason's error or end of file. */
void expect_end_reported(int fd, enum smbrdma_reason reason);

/* A frame here has a payload of @length bytes of the pattern @seed. */
void put_prefix(uint8_t *frame, uint32_t length);
uint8_t *new_frame(uint32_t length, uint64_t seed);
void write_all(int fd, const void *data, size_t length);
void read_all(int fd, void *data, size_t length);
void send_frame(int fd, uint32_t length, uint64_t seed);
void expect_frame(int fd, uint32_t length, uint64_t seed);
void expect_exchange(struct pair pair);
/* Sends frames, with seeds from 0, until the socket stays full; returns how many. */
unsigned int send_until_full(int fd, uint32_t length);
/* As send_until_full() on the client, until the server stalls with slow-reader. */
unsigned int flood_server(struct pair pair, uint32_t length);

#endif
