// SPDX-License-Identifier: GPL-2.0
/*
 * Many connections, and many lives of the module.
 *
 * runs-on: 6.12/rxe debug/rxe
 * debug/rxe: -t unload_and_load_again_and_again
 * memory-6.12: 8G
 * timeout: 1800
 */
#include <sys/resource.h>

#include "module.h"
#include "suite.h"

#define PAIRS 10000
#define ENDS (2L * PAIRS)
#define STEPS 4
#define RELOADS 100
/* A new connection has buffers for its first 8 credits and for a few sends, not for 255. */
#define MOST_BUFFER_KIB 128
/* With its socket and a soft device's queues, a connection takes about 320 KiB. */
#define MOST_KIB 512
/* Idle workqueue threads stay for minutes, and the page tables of vmalloc for good. */
#define MOST_LEFT_KIB 2

SUITE(scale)

/* Adds up the numbers that follow @label at the start of a line. */
static long sum_of(const char *path, const char *label)
{
	FILE *file = fopen(path, "r");
	char line[256], *text;
	long sum = 0;

	CHECK(file);
	while (fgets(line, sizeof(line), file)) {
		text = line + strspn(line, " ");
		if (!strncmp(text, label, strlen(label)))
			sum += strtol(text + strlen(label), NULL, 10);
	}
	fclose(file);
	return sum;
}

/* The kernel's own count, with the free pages on per-CPU lists, which MemFree leaves out */
static long free_kib(void)
{
	write_number("/proc/sys/vm/drop_caches", 3);
	write_number("/proc/sys/vm/stat_refresh", 1);
	return sum_of("/proc/meminfo", "MemFree:") +
	       sum_of("/proc/zoneinfo", "count:") * (getpagesize() / KIB);
}

/* Each connection has both its ends here, and the module counts each end as a connection. */
TEST_F_TIMEOUT(scale, ten_thousand_connections_take_linear_memory, 1500)
{
	union address address = device_address(AF_INET, fresh_port());
	int listener = listen_on(address, NULL);
	static struct pair pairs[PAIRS];
	long first_kib = 0, before;

	MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 2 * ENDS, 2 * ENDS }));
	host_set(SMBRDMA_SETTING_MAX_CONNECTIONS, ENDS);
	host_set(SMBRDMA_SETTING_MAX_CONNECTIONS_PER_PEER, ENDS);
	host_set(SMBRDMA_SETTING_MAX_MEMORY, ENDS * MOST_KIB * KIB);
	before = free_kib();
	ASSERT_GT(before, ENDS * MOST_KIB * 2 / 3);

	for (int step = 0; step < STEPS; step++) {
		long kib = free_kib();

		for (int i = step * PAIRS / STEPS; i < (step + 1) * PAIRS / STEPS; i++)
			pairs[i] = pair_through(listener, address);
		kib = (kib - free_kib()) / (ENDS / STEPS);
		TH_LOG("%ld KiB for each end, up to %d pairs", kib, (step + 1) * PAIRS / STEPS);
		first_kib = first_kib ?: kib;
		EXPECT_LT(kib, MOST_KIB);
		EXPECT_LT(labs(kib - first_kib), first_kib / 10);
	}
	EXPECT_EQ(ENDS, host_stats().connections);
	EXPECT_LT(host_stats().memory / (ENDS * KIB), MOST_BUFFER_KIB);

	for (int i = 0; i < PAIRS; i++)
		expect_exchange(pairs[i]);
	for (int i = 0; i < PAIRS; i++)
		pair_close(pairs[i]);
	close(listener);
	/* The whole teardown is slow, so each hundred ends get a deadline of their own. */
	for (uint64_t left = ENDS; left; left -= 100)
		WAIT_UNTIL(host_stats().connections <= left - 100);
	WAIT_UNTIL(
		!system("! (rdma resource show pd; rdma resource show cm_id) | grep -q smbrdma"));
	EXPECT_EQ(0, host_stats().memory);
	WAIT_UNTIL(before - free_kib() < ENDS * MOST_LEFT_KIB);
}

TEST_F_TIMEOUT(scale, unload_and_load_again_and_again, 600)
{
	struct module_image image = module_read();

	for (int i = 0; i < RELOADS; i++) {
		struct pair pair = pair_new();

		/* Each unload follows a close whose work is still going on. */
		send_frame(pair.client, 1 + 300 * i, i);
		pair_close(pair);
		module_unload();
		MUST(module_load(image));
	}
	shell("! rdma resource show pd | grep smbrdma");
	expect_exchange(pair_new());
}

int main(int argc, char **argv)
{
	return run_suites(argc, argv);
}
