// SPDX-License-Identifier: GPL-2.0
/*
 * The relay under max-memory and under a cgroup's limit, while servers and clients stall.
 *
 * runs-on: 6.12/rxe 6.12/siw debug/rxe
 * quick: -r limit.max_memory.stalled_servers_starve_no_other -f progress
 * debug/rxe: -v max_memory
 */
#include "gateway/rig.h"

#define LIMIT (24UL * MIB)
/* Together they ask for twice the limit. */
#define STALLED 8
#define DEPTH 6
/* Larger than any buffer of the stalled connections, so that there is surely no room for it */
#define LARGE (MIB + 100 * KIB + 1)
#define CGROUP "/sys/fs/cgroup/smbrdma_test"

FIXTURE(limit)
{
	struct host_snapshot before;
};

FIXTURE_VARIANT(limit)
{
	const char *cgroup_file; /* NULL for max-memory */
};

/* clang-format off */
FIXTURE_VARIANT_ADD(limit, max_memory) {};
FIXTURE_VARIANT_ADD(limit, cgroup_max) { "daemon/memory.max" };
FIXTURE_VARIANT_ADD(limit, parent_cgroup_high) { "memory.high" };
/* clang-format on */

static pid_t watcher;

FIXTURE_SETUP(limit)
{
	host_save(&self->before);
	if (variant->cgroup_file) {
		shell("echo +memory >/sys/fs/cgroup/cgroup.subtree_control && mkdir -p " CGROUP
		      "/daemon && cd " CGROUP " && echo +memory >cgroup.subtree_control &&"
		      "echo %lu >%s",
		      LIMIT, variant->cgroup_file);
		strcpy(rig.cgroup, CGROUP "/daemon");
		return;
	}
	host_set(SMBRDMA_SETTING_MAX_MEMORY, LIMIT);
	watcher = fork_child();
	for (; !watcher; sleep_msec(10))
		CHECK(host_stats().memory <= LIMIT);
}

FIXTURE_TEARDOWN_PARENT(limit)
{
	host_restore(&self->before);
	if (variant->cgroup_file)
		WAIT_UNTIL(!rmdir(CGROUP "/daemon"));
	rmdir(CGROUP);
}

/* The limit was never passed, no connection was lost, and the buffers go back. */
static void expect_no_harm(uint64_t connections)
{
	if (watcher)
		CHECK_EQ(waitpid(watcher, NULL, WNOHANG), 0);
	else
		shell("! grep -E '^(high|oom|oom_kill) [1-9]' " CGROUP "/memory.events");
	CHECK_EQ(rig_number("connections"), connections);
	WAIT_UNTIL(rig_number("memory") == 0);
}

/* Waits until the daemon's buffers have stopped growing, and checks that they are counted. */
static void await_exhaustion(void)
{
	uint64_t before, now = 0;

	do {
		before = now;
		sleep_msec(QUIET_MSEC);
		now = rig_number("memory");
	} while (now != before);
	CHECK(now > 2 * MIB && now < LIMIT);
	CHECK(host_stats().memory > 2 * MIB);
	/* TCP's buffers leave the cgroup its reserve. */
	if (!watcher)
		shell("awk '$1 == \"sock\" { exit $2 > %lu }' " CGROUP "/memory.stat", LIMIT / 6);
}

/* Back-pressure may stop the sender until the receiver reads, so it needs a process of its own. */
static pid_t transmit_aside(int fd, int times)
{
	uint8_t prefix[SMBRDMA_PREFIX_SIZE];
	pid_t pid = fork_child();

	put_prefix(prefix, sent.length);
	for (int i = 0; i < times && !pid; i++) {
		write_all(fd, prefix, sizeof(prefix));
		write_all(fd, sent.data, sent.length);
	}
	if (!pid)
		_exit(0);
	packet_clear(&sent);
	return pid;
}

static int64_t pass_large(int from, int to)
{
	int64_t token;
	pid_t sender;

	want_sent();
	sender = transmit_aside(from, 1);
	token = expect_wanted(to);
	join_child(sender);
	return token;
}

static void add_signed(struct packet *packet, int command, uint64_t id, int flags, uint32_t length)
{
	uint8_t *element = add_element(packet, command, id, flags | SIGNED, 49, 112 + length);

	fill_pattern(element + 112, length, id);
}

static void expect_large_io(struct pair pair)
{
	struct io write = io_new(pair.client, WRITE, 1, LARGE);
	struct io read = io_new(pair.client, READ, 2, LARGE);

	io_ask(pair, &write, RDMA_INVALIDATE);
	CHECK_EQ(io_answer(pair, &write, LARGE), region_token(write.region));
	io_ask(pair, &read, RDMA_INVALIDATE);
	add_read_reply(&sent, read.id, read.data, LARGE);
	add_placed_reply(&wanted, read.id, LARGE);
	CHECK_EQ(pass_large(pair.server, pair.client), region_token(read.region));
	expect_placed(read.buffer, 0, read.data, LARGE);

	add_signed(&sent, WRITE, 3, 0, LARGE);
	pass_large(pair.client, pair.server);
	add_signed(&sent, READ, 4, REPLY, LARGE);
	pass_large(pair.server, pair.client);

	/* This one cannot pass in parts. */
	add_signed(&sent, WRITE, 5, 0, LARGE);
	add_simple(&sent, CLOSE, 6, SIGNED);
	pass_large(pair.client, pair.server);
}

TEST_F(limit, stalled_servers_starve_no_other)
{
	struct pair pairs[STALLED];
	struct io ios[STALLED];

	rig_start_listener(AF_INET, "");
	for (int i = 0; i < STALLED; i++) {
		pairs[i] = log_on(rig_connect(NULL));
		ios[i] = io_new(pairs[i].client, WRITE, i, MIB);
	}
	for (int n = 0; n < STALLED * DEPTH; n++) {
		ios[n % STALLED].id = n;
		io_add(&sent, &ios[n % STALLED], RDMA);
		transmit(pairs[n % STALLED].client);
	}
	WAIT_UNTIL(rig_number("counters/placed-writes") == STALLED * DEPTH);
	await_exhaustion();
	expect_large_io(log_on(rig_connect(NULL)));

	for (int n = 0; n < STALLED * DEPTH; n++) {
		ios[n % STALLED].id = n;
		io_want(&ios[n % STALLED], RDMA);
		expect_wanted(pairs[n % STALLED].server);
		io_answer(pairs[n % STALLED], &ios[n % STALLED], MIB);
	}
	expect_no_harm(STALLED + 1);
}

TEST_F(limit, stalled_clients_starve_no_other)
{
	enum {
		LENGTH = 2 * MIB,
		TIMES = DEPTH / 2
	};
	struct pair pairs[STALLED];
	pid_t senders[STALLED];

	rig_start_listener(AF_INET, "");
	for (int i = 0; i < STALLED; i++)
		pairs[i] = log_on(rig_connect(OPTIONS(SET(RECEIVE_CREDITS, 16))));
	for (int i = 0; i < STALLED; i++) {
		add_signed(&sent, READ, i, REPLY, LENGTH);
		senders[i] = transmit_aside(pairs[i].server, TIMES);
	}
	WAIT_UNTIL(rig_number("counters/pauses"));
	await_exhaustion();
	expect_large_io(log_on(rig_connect(NULL)));

	for (int n = 0; n < STALLED * TIMES; n++) {
		add_signed(&wanted, READ, n % STALLED, REPLY, LENGTH);
		expect_wanted(pairs[n % STALLED].client);
	}
	for (int i = 0; i < STALLED; i++)
		join_child(senders[i]);
	expect_no_harm(STALLED + 1);
}

/* Receives a READ or WRITE from a connector, and returns its RDMA channel, which may be empty. */
static struct region receive_channel(int server)
{
	struct packet seen = {};

	receive(server, &seen);
	return (struct region){
		.descriptors = (struct smbrdma_descriptor *)(seen.data + 112),
		.count = peek(seen.data, peek(seen.data, 12, 2) == READ ? 110 : 106, 2) / 16,
	};
}

TEST_F(limit, stalled_connectors_starve_no_other)
{
	uint8_t *data = new_pattern(2 * MIB + 1, 1);
	struct pair stalled, pairs[2];
	uint64_t id = 0;

	rig_start_connector(OPTIONS(SET(MAX_FRAGMENTED_SIZE, 2 * MIB)));
	stalled = negotiate(rig_connect(NULL), 0x311, 1);
	do {
		CHECK(id < LIMIT / MIB);
		add_read(&sent, id++, MIB);
		transmit(stalled.client);
	} while (receive_channel(stalled.server).count);
	await_exhaustion();

	for (int i = 0; i < 2; i++)
		pairs[i] = negotiate(rig_connect(NULL), 0x311, 1);
	add_write(&sent, 1, data, LARGE);
	pass_large(pairs[0].client, pairs[0].server);
	add_read(&sent, 2, LARGE);
	pass_request(pairs[0]);
	add_read_reply(&sent, 2, data, LARGE);
	pass_large(pairs[0].server, pairs[0].client);

	/* These exceed the server's fragmented size, so each must be registered whole. */
	for (int i = 0; i < 2; i++) {
		struct buffer buffer = buffer_new(pairs[i].server, 2 * MIB);
		pid_t sender;

		add_write(&sent, 3, data + i, buffer.length);
		sender = transmit_aside(pairs[i].client, 1);
		transfer(pairs[i].server, SMBRDMA_IOC_READ,
			 transfer_of(buffer, 0, buffer.length, receive_channel(pairs[i].server)));
		expect_bytes(buffer.data, data + i, buffer.length);
		add_write_reply(&sent, 3, buffer.length);
		pass_reply(pairs[i]);
		join_child(sender);
	}

	while (id--) {
		add_error(&sent, READ, id, STATUS_CANCELLED);
		pass_reply(stalled);
	}
	expect_no_harm(3);
}

SUITE(progress)

/* Every message here is larger than max-memory. */
TEST_F(progress, at_the_smallest_max_memory)
{
	struct pair pair = start_listener();

	host_set(SMBRDMA_SETTING_MAX_MEMORY, MIB);
	expect_large_io(pair);
}

/*
 * The server reads nothing while it answers a burst of READs. The WRITEs behind those fill the
 * relay and take all of the client's credits, without which it can grant none for the replies.
 */
TEST_F(progress, replies_drain_past_a_flood_of_writes)
{
	enum {
		READS = 16,
		WRITES = 32
	};
	struct pair pair = start_listener();
	pid_t writer, server;

	for (int i = 0; i < READS; i++) {
		poke(add_read(&sent, i, MIB), 16, 4, SIGNED);
		pass_request(pair);
	}
	add_signed(&sent, WRITE, READS, 0, MIB);
	writer = transmit_aside(pair.client, WRITES);
	WAIT_UNTIL(rig_number("counters/pauses") && rig_number("memory") > 16 * MIB &&
		   !poll_for(pair.client, POLLOUT, QUIET_MSEC) &&
		   sock_info(pair.client).stalled & 1U << SMBRDMA_STALL_PEER_CREDITS);

	add_signed(&sent, READ, 0, REPLY, MIB);
	server = transmit_aside(pair.server, READS);
	for (int i = 0; i < READS; i++) {
		add_signed(&wanted, READ, 0, REPLY, MIB);
		expect_wanted(pair.client);
	}
	for (int i = 0; i < WRITES; i++) {
		add_signed(&wanted, WRITE, READS, 0, MIB);
		expect_wanted(pair.server);
	}
	join_child(server);
	join_child(writer);
}

int main(int argc, char **argv)
{
	return run_suites(argc, argv);
}
