// SPDX-License-Identifier: GPL-2.0
/*
 * Many connections, and many lives of the module.
 *
 * runs-on: 6.12/rxe
 * timeout: 900
 */
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "suite.h"

#define PAIRS 1000
#define RELOADS 100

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
	for (int i = 0; i < PAIRS; i++) {
		if (i % 50 == 0)
			expect_exchange(pairs[i]);
		pair_close(pairs[i]);
	}
}

/* Read once, since the file system may be slow. */
static size_t read_module(void **image)
{
	FILE *modinfo = popen("cat \"$(modinfo -n smbrdma)\"", "r");
	size_t size;

	CHECK(modinfo);
	*image = map_memory(64 * MIB);
	size = fread(*image, 1, 64 * MIB, modinfo);
	CHECK_EQ(pclose(modinfo), 0);
	return size;
}

TEST_F_TIMEOUT(scale, unload_and_load_again_and_again, 600)
{
	void *image;
	size_t size = read_module(&image);

	for (int i = 0; i < RELOADS; i++) {
		struct pair pair = pair_new();

		/* Each unload follows a close whose work is still going on. */
		send_frame(pair.client, 1 + 300 * i, i);
		pair_close(pair);
		WAIT_UNTIL(!syscall(SYS_delete_module, "smbrdma", O_NONBLOCK));
		MUST(syscall(SYS_init_module, image, size, ""));
	}
	expect_exchange(pair_new());
}

int main(int argc, char **argv)
{
	return run_suites(argc, argv);
}
