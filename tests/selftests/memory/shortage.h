/* SPDX-License-Identifier: GPL-2.0 */
/* Making memory short. */
#ifndef TESTS_MEMORY_SHORTAGE_H
#define TESTS_MEMORY_SHORTAGE_H

#include <sys/wait.h>

#include "hand_off/mode.h"

/* The most that a connection with the default settings takes without borrowing */
#define SHARE (256 * KIB)

static inline int charge(int fd, uint64_t bytes, uint32_t flags)
{
	const struct smbrdma_charge request = { .bytes = bytes, .flags = flags };

	return setsockopt(fd, SOL_SMBRDMA, SMBRDMA_SO_CHARGE, &request, sizeof(request));
}

static inline uint64_t memory_of(int fd)
{
	return sock_info(fd).memory;
}

/*
 * Leaves nothing to borrow, as stalled connections would. The socket that is returned holds all
 * that there is, and the overdraft too.
 */
static inline int take_all_memory(void)
{
	int hog = pair_new().server;

	host_set(SMBRDMA_SETTING_MAX_MEMORY, 16ULL * MIB);
	MUST(charge(hog, 16ULL * MIB, SMBRDMA_CHARGE_NEEDED));
	return hog;
}

/* Waits for the process @pid to succeed, and checks meanwhile that @fd stays within its share. */
static inline void join_within_share(pid_t pid, int fd)
{
	siginfo_t info = {};

	while (!MUST(waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT)) && !info.si_pid) {
		CHECK(memory_of(fd) <= SHARE);
		sleep_msec(2);
	}
	join_child(pid);
}

/* Evaluates @expression in a child, and yields the child's ID. */
#define IN_CHILD(expression)                 \
	({                                   \
		pid_t child_ = fork_child(); \
		if (!child_) {               \
			expression;          \
			_exit(0);            \
		}                            \
		child_;                      \
	})

#endif
