// SPDX-License-Identifier: GPL-2.0
/*
 * Has the kernel fail, in turn, each slab allocation that the module makes or
 * has the RDMA core and the driver make, in whichever thread.
 *
 * runs-on: debug/rxe debug/siw
 * debug/siw: -t in_a_connection
 * module: hooks
 */
#include <limits.h>

#include "attempt.h"
#include "module.h"
#include "suite.h"

#define FAILSLAB "/sys/kernel/debug/failslab/"
#define MAX_QP_WR "/sys/module/smbrdma/parameters/max_qp_wr"
#define ANY_DEPTH 32
/*
 * Too few stack frames to see us from the sysfs code that registers our slab caches, where SLUB
 * itself leaks on a failure.
 */
#define SHALLOW_DEPTH 9

struct range {
	unsigned long start, end;
};

SUITE(failslab)

/* The code from the first function whose line of kallsyms has @text to the end of the last */
static struct range code_of(const char *text)
{
	FILE *file = fopen("/proc/kallsyms", "r");
	struct range range = { ULONG_MAX, 0 };
	bool follows = false;
	char line[512];

	CHECK(file);
	while (fgets(line, sizeof(line), file)) {
		char *rest;
		unsigned long address = strtoul(line, &rest, 16);
		bool matches = (rest[1] == 't' || rest[1] == 'T') && strstr(rest, text);

		if (matches && address < range.start)
			range.start = address;
		/*
		 * The next symbol marks a function's end only in the kernel: a module's symbols
		 * are unsorted.
		 */
		if ((matches || (follows && !strchr(rest, '['))) && address > range.end)
			range.end = address;
		follows = matches;
	}
	fclose(file);
	return range;
}

/* Limits failslab to allocations with @callers on the stack, other than kmemleak's records. */
static void aim_at(struct range callers, unsigned int depth)
{
	struct range kmemleak = code_of(" __alloc_object");

	write_number(FAILSLAB "verbose", 0);
	write_number(FAILSLAB "ignore-gfp-wait", 0);
	write_number(FAILSLAB "stacktrace-depth", depth);
	write_number(FAILSLAB "require-start", callers.start);
	write_number(FAILSLAB "require-end", callers.end);
	write_number(FAILSLAB "reject-start", kmemleak.start);
	write_number(FAILSLAB "reject-end", kmemleak.end);
}

/*
 * Arms failslab for the @nth allocation from now. The kernel counts allocations from its boot,
 * so this is exact only in the first run of the program.
 */
static void fail_nth(unsigned int nth)
{
	static unsigned long counted;

	write_number(FAILSLAB "interval", counted + nth);
	if (counted + nth > 1)
		counted += nth;
	write_number(FAILSLAB "times", 1);
	write_number(FAILSLAB "probability", 100);
}

TEST_F_TIMEOUT(failslab, in_a_connection, 900)
{
	unsigned int failed = 0, nth = 0;
	bool succeeded;

	/* A deep queue has dozens of memory regions, which all fail alike. */
	write_number(MAX_QP_WR, 16);
	aim_at(code_of("[smbrdma]"), ANY_DEPTH);
	do {
		fail_nth(++nth);
		succeeded = attempt_connection() && attempt_smb2_mode();
		failed += !succeeded;
		host_restore(&self->before);
		write_number(FAILSLAB "probability", 0);
	} while (!read_number(FAILSLAB "times"));
	write_number(MAX_QP_WR, 0);
	TH_LOG("%u injected, of which %u failed a call", nth - 1, failed);
	EXPECT_TRUE(succeeded);
	EXPECT_GT(failed, 30);
}

TEST_F_TIMEOUT(failslab, in_loading_the_module, 900)
{
	struct module_image image = module_read();
	unsigned int failed = 0, nth = 0;
	bool loaded, injected;

	/* Wherever the module lands, it is above the kernel's own code. */
	aim_at((struct range){ code_of(" _etext").start, ULONG_MAX - 1 }, SHALLOW_DEPTH);
	module_unload();
	do {
		write_number("/proc/self/fail-nth", ++nth);
		loaded = !module_load(image);
		injected = !read_number("/proc/self/fail-nth");
		write_number("/proc/self/fail-nth", 0);
		failed += !loaded;
		if (loaded && injected)
			module_unload();
	} while (injected);
	TH_LOG("%u injected, of which %u failed the load", nth - 1, failed);
	EXPECT_GT(failed, 4);
	expect_exchange(pair_new());
}

int main(int argc, char **argv)
{
	int status;

	if (access(FAILSLAB "require-start", W_OK) || access(MAX_QP_WR, W_OK)) {
		ksft_print_header();
		ksft_exit_skip("needs failslab with its stack trace filter, and test hooks\n");
	}
	if (!fork_child())
		return run_suites(argc, argv);

	/* Turn failslab off, however the cases ended. */
	MUST(wait(&status));
	write_number(FAILSLAB "probability", 0);
	return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}
