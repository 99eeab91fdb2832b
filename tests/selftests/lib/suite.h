/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The frame of every C selftest. The harness lives in one translation unit and
 * each program costs a guest's boot, so a program includes its files of cases.
 */
#ifndef SELFTESTS_SUITE_H
#define SELFTESTS_SUITE_H

#include <kselftest_harness.h>
#include <signal.h>

#include "check.h"
#include "host.h"
#include "network.h"
#include "placement.h"
#include "sock.h"

/* Only a backstop: each wait has its own deadline. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 180

/* A fixture whose cases may change the host, and must leak nothing. */
#define SUITE(name)                          \
	FIXTURE(name)                        \
	{                                    \
		struct host_snapshot before; \
	};                                   \
	FIXTURE_SETUP(name)                  \
	{                                    \
		host_save(&self->before);    \
	}                                    \
	FIXTURE_TEARDOWN_PARENT(name)        \
	{                                    \
		host_restore(&self->before); \
	}

/* How many connections have ended, or been refused, for this reason during the case */
#define ENDED(name)                                  \
	(host_stats().ended[SMBRDMA_REASON_##name] - \
	 self->before.stats.ended[SMBRDMA_REASON_##name])

static inline int run_suites(int argc, char **argv)
{
	const char *missing = NULL;

	if (geteuid())
		missing = "root";
	else if (access("/sys/module/smbrdma", F_OK))
		missing = "the smbrdma module";
	else if (!getenv("SMBRDMA_DEVICE"))
		missing = "an RDMA device: run it through lib.sh";
	if (missing) {
		ksft_print_header();
		ksft_exit_skip("needs %s\n", missing);
	}
	signal(SIGPIPE, SIG_IGN);
	return test_harness_run(argc, argv);
}

#endif
