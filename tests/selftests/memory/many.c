// SPDX-License-Identifier: GPL-2.0
/* Memory over time, and with many connections. */
#include <sys/mman.h>

#include "shortage.h"

SUITE(many)

static uint64_t empty_messages(const struct pair *pairs, size_t count)
{
	uint64_t sum = 0;

	while (count--)
		sum += COUNTER(pairs[count].client, EMPTY_SENT) +
		       COUNTER(pairs[count].server, EMPTY_SENT);
	return sum;
}

TEST_F(many, idle_memory_returns_and_the_pairs_fall_silent)
{
	struct pair pairs[30];
	uint64_t fresh, empties;
	int64_t idle_since;

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		pairs[i] = pair_new();
	fresh = host_stats().memory;
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		send_frame(pairs[i].client, 2000000, i);
		expect_frame(pairs[i].server, 2000000, i);
		send_frame(pairs[i].server, 2000000, i);
		expect_frame(pairs[i].client, 2000000, i);
	}
	idle_since = now_msec();
	CHECK(host_stats().memory > 2 * fresh);

	host_set(SMBRDMA_SETTING_MAX_MEMORY, 64ULL * MIB);
	pair_close(pair_new());
	host_set(SMBRDMA_SETTING_MAX_MEMORY, self->before.settings[SMBRDMA_SETTING_MAX_MEMORY]);

	sleep_msec(15000 - (now_msec() - idle_since));
	TH_LOG("%llu KiB when fresh, %llu KiB after 15 s", (unsigned long long)fresh / KIB,
	       (unsigned long long)host_stats().memory / KIB);
	CHECK(host_stats().memory <= 2 * fresh);
	empties = empty_messages(pairs, ARRAY_SIZE(pairs));
	sleep_msec(2500);
	CHECK_EQ(empty_messages(pairs, ARRAY_SIZE(pairs)), empties);
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		expect_exchange(pairs[i]);
}

/* The client's credit-timeout stands for the timer of Windows. */
TEST_F(many, stalled_reader_keeps_its_peer_and_its_window)
{
	struct pair pair = pair_with(OPTIONS(SET(CREDIT_TIMEOUT, 5000)), NULL);
	unsigned int count = flood_server(pair, 64 * KIB);
	uint64_t memory, stalls;

	/* The first relief grants what was too little for an ordinary grant. */
	WAIT_UNTIL(COUNTER(pair.server, FRAGMENTS_RECEIVED) > 256);
	WAIT_UNTIL(is_stalled(pair.server, SMBRDMA_STALL_SLOW_READER));
	memory = memory_of(pair.server);
	stalls = COUNTER(pair.server, STALLS);
	CHECK_EQ(poll_for(pair.client, POLLRDHUP, 11000), 0);
	CHECK(memory_of(pair.server) - memory < 100 * KIB);
	CHECK_EQ(sock_info(pair.server).receive_window, 255);
	CHECK_EQ(COUNTER(pair.server, STALLS), stalls);
	for (unsigned int i = 0; i < count; i++)
		expect_frame(pair.server, 64 * KIB, i);
}

static uint64_t available_memory(void)
{
	FILE *file = fopen("/proc/meminfo", "r");
	unsigned long long kib = 0;
	char line[128];

	CHECK(file);
	while (!kib && fgets(line, sizeof(line), file))
		if (!strncmp(line, "MemAvailable:", 13))
			kib = strtoull(line + 13, NULL, 10);
	fclose(file);
	return kib * KIB;
}

/* Connects @count clients, and prepares a WRITE of 4 MiB for each. */
static void prepare_writes(struct pair *pairs, struct io *ios, size_t count)
{
	struct buffer first = {};

	for (size_t i = 0; i < count; i++) {
		pairs[i] = mode_pair(NULL);
		if (!i) {
			ios[0] = io_new(pairs[0].client, WRITE, 1, 4 * MIB);
			first = ios[0].buffer;
			continue;
		}
		/* All clients send the same pages. */
		ios[i] = ios[0];
		ios[i].buffer.fd = pairs[i].client;
		MUST(add_buffer(pairs[i].client, first.data, first.length, 0,
				&ios[i].buffer.handle));
		ios[i].region = region_new(ios[i].buffer, 0, first.length, SMBRDMA_REMOTE_READ);
	}
}

TEST_F(many, stalled_servers_leave_the_host_its_memory)
{
	static struct pair pairs[200];
	static struct io ios[ARRAY_SIZE(pairs)];

	prepare_writes(pairs, ios, ARRAY_SIZE(pairs));
	/* max-memory, at 4 GiB, is no help here. */
	CHECK(mmap(NULL, available_memory() - 300ULL * MIB, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED);
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		io_add(&sent, &ios[i], RDMA);
		transmit(pairs[i].client);
		await(pairs[i].server, POLLIN);
	}
	TH_LOG("the module holds %llu MiB, and %llu MiB are available",
	       (unsigned long long)host_stats().memory / MIB,
	       (unsigned long long)available_memory() / MIB);
	CHECK(available_memory() > 64ULL * MIB);
	expect_exchange(pair_new());
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i += 40) {
		io_want(&ios[i], RDMA);
		expect_wanted(pairs[i].server);
	}
}
