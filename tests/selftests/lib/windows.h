/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An SMB Direct client with the sizes and timers that Microsoft documents for Windows, and the
 * rules of [MS-SMBD] for grants. It has never been compared with Windows itself.
 *
 * A thread runs it on raw verbs. Whatever would end its connection ends the program.
 */
#ifndef SELFTESTS_WINDOWS_H
#define SELFTESTS_WINDOWS_H

#include "check.h"
#include "network.h"

#define WINDOWS_MAX_MESSAGE MIB
#define WINDOWS_CREDIT_MSEC 5000
#define WINDOWS_KEEPALIVE_MSEC 5000

struct windows {
	int fd; /* carries frames, as a TCP socket to the server would; writing never waits */
	_Atomic int idle_msec; /* the silence after which it sends a keepalive */
	/* Times from now_msec() */
	_Atomic int64_t last_received;
	_Atomic int64_t starved_since; /* 0 unless something waits for a credit */
	_Atomic int64_t longest_starvation;
	_Atomic unsigned int keepalives_answered;
};

/* Connects to the standard port of @server. */
struct windows *windows_connect(union address server);
/* The bytes that have been written to @windows->fd and wait to be sent */
size_t windows_backlog(const struct windows *windows);

#endif
