/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stands in for the module under a relay, whose SMB Direct socket is then a Unix socket. A
 * descriptor's address is a pointer, and a transfer copies only when it is collected or when
 * the test asks, so that a buffer which is reused too early shows.
 */
#ifndef TESTS_GATEWAY_FAKE_MODULE_H
#define TESTS_GATEWAY_FAKE_MODULE_H

#include <linux/smbrdma.h>
#include <stdint.h>

enum lending {
	LENDS_ALWAYS,
	LENDS_AT_RANDOM,
	LENDS_IF_NEEDED,
	LENDS_NEVER
};

extern struct fake_module {
	int fd;
	enum lending lending;
	struct smbrdma_info info;

	uint64_t charged;
	unsigned int needed_loans, uncollected;
} module;

/* Frees what the last connection left. */
void fake_module_reset(void);
/* Carries out the transfers that have been started. */
void fake_module_move(void);

#endif
