// SPDX-License-Identifier: GPL-2.0
/*
 * Many connections, and many lives of the module.
 *
 * runs-on: 6.12/rxe debug/rxe
 * debug/rxe: -t unload_and_load_again_and_again
 * timeout: 900
 */
#include <sys/resource.h>

#include "module.h"
#include "suite.h"

#define PAIRS 1000
#define RELOADS 100
/* A new connection has buffers for its first 8 credits and for a few sends, not for 255. */
#define MOST_BUFFER_KIB 128
/* With its socket and a soft device's queues, a connection takes about 320 KiB. */
#define MOST_KIB 512

SUITE(scale)

static long free_kib(void)
{
	FILE *file = fopen("/proc/meminfo", "r");
	char line[128];

	CHECK(file);
	while (fgets(line, sizeof(line), file) && strncmp(line, "MemAvailable:", 13))
		;
	fclose(file);
	return strtol(line + 13, NULL, 10);
}

TEST_F_TIMEOUT(scale, two_thousand_connections_take_linear_memory, 600)
{
	union address address = device_address(AF_INET, fresh_port());
	int listener = listen_on(address, NULL);
	static struct pair pairs[PAIRS];
	long halves[2];

	MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 3 * PAIRS, 3 * PAIRS }));
	for (int half = 0; half < 2; half++) {
		halves[half] = free_kib();
		for (int i = 0; i < PAIRS / 2; i++)
			pairs[half * PAIRS / 2 + i] = pair_through(listener, address);
		halves[half] -= free_kib();
	}
	TH_LOG("KiB for each end: %ld in the first half, %ld in the second", halves[0] / PAIRS,
	       halves[1] / PAIRS);
	EXPECT_EQ(2 * PAIRS, host_stats().connections - self->before.stats.connections);
	EXPECT_LT(halves[1], halves[0] * 3 / 2);
	EXPECT_LT((halves[0] + halves[1]) / (2L * PAIRS), MOST_KIB);
	EXPECT_LT((host_stats().memory - self->before.stats.memory) / (2UL * PAIRS * KIB),
		  MOST_BUFFER_KIB);
	for (int i = 0; i < PAIRS; i++) {
		if (i % 50 == 0)
			expect_exchange(pairs[i]);
		pair_close(pairs[i]);
	}
	/* The whole teardown is slow, so each hundred connections get a deadline of their own. */
	for (uint64_t left = 2ULL * PAIRS; left; left -= 100)
		WAIT_UNTIL(host_stats().connections - self->before.stats.connections <= left);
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
