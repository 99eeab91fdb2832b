// SPDX-License-Identifier: GPL-2.0
/*
 * A spare soft device acts as each hardware driver in turn. A case of a quirk runs
 * twice, and the second time, with the module's table of quirks ignored, it must go wrong.
 *
 * runs-on: 6.12/rxe latest/rxe debug/rxe
 * module: hooks
 * timeout: 600
 */
#include <endian.h>

#include "peer.h"
#include "suite.h"

#define PARAMETER(name) "/sys/module/smbrdma/parameters/" name
#define ROCE "rxe"
#define IWARP "siw"

/* From here on, the helpers connect through a device of type @soft that acts as @driver. */
static void act_as(const char *driver, const char *soft)
{
	write_number(PARAMETER("ignore_quirks"), 0);
	write_number(PARAMETER("driver_faults"), 0);
	write_number(PARAMETER("qps_created"), 0);
	shell("echo %s >" PARAMETER("act_as"), driver);
	MUST(setenv("SMBRDMA_DRIVER", soft, 1));
	MUST(setenv("SMBRDMA_ADDR4", SPARE_ADDR4, 1));
	spare_netdev_add();
	spare_device_add();
}

static unsigned long faults(void)
{
	return read_number(PARAMETER("driver_faults"));
}

static void await_teardown(void)
{
	WAIT_UNTIL(!host_stats().connections);
}

/* It affects later connections. Those before it must have done the driver no harm. */
static void ignore_quirks(void)
{
	await_teardown();
	CHECK_EQ(faults(), 0);
	write_number(PARAMETER("ignore_quirks"), 1);
}

/* Memory in which no two neighbouring pages are likely to be contiguous */
static struct buffer scattered_buffer(int fd, uint32_t length)
{
	struct buffer buffer = { .fd = fd, .length = length, .data = map_memory(length) };
	uint32_t page = getpagesize();

	for (uint32_t first = 0; first < 2; first++)
		for (uint32_t at = first * page; at < length; at += 2 * page)
			buffer.data[at] = 1;
	memset(buffer.data, GUARD_BYTE, length);
	MUST(add_buffer(fd, buffer.data, length, 0, &buffer.handle));
	return buffer;
}

/* Writes and reads back @length bytes, at odd offsets, and leaves the key for us to retire. */
static void expect_round_trip(struct pair pair, uint32_t length)
{
	struct buffer local = scattered_buffer(pair.server, length + 100);
	struct buffer remote = scattered_buffer(pair.client, length + 3000);
	struct region region = region_new(remote, 3000, length, REMOTE_ACCESS);
	struct smbrdma_transfer_req request = transfer_of(local, 100, length, region);
	uint8_t *data = new_pattern(length, length);

	memcpy(local.data + 100, data, length);
	transfer(pair.server, SMBRDMA_IOC_WRITE, request);
	memset(local.data, GUARD_BYTE, local.length);
	transfer(pair.server, SMBRDMA_IOC_READ, request);
	MUST(deregister(pair.client, region.handle));
	expect_placed(remote, 3000, data, length);
	expect_placed(local, 100, data, length);
	MUST(remove_buffer(pair.server, local.handle));
	MUST(remove_buffer(pair.client, remote.handle));
}

SUITE(drivers)
FIXTURE_VARIANT(drivers)
{
	const char *driver, *soft;
};

#define DRIVER(name, driver, soft) FIXTURE_VARIANT_ADD(drivers, name){ driver, soft };
DRIVER(bnxt_re, "bnxt_re", ROCE)
DRIVER(cxgb4, "cxgb4", IWARP)
DRIVER(cxgb4_behind_swiotlb, "cxgb4-swiotlb", IWARP)
DRIVER(erdma, "erdma", IWARP)
DRIVER(hns, "hns", ROCE)
DRIVER(irdma_iwarp, "irdma", IWARP)
DRIVER(irdma_roce, "irdma", ROCE)
DRIVER(irdma_roce_with_large_pages, "irdma-large-pages", ROCE)
DRIVER(mlx4, "mlx4", ROCE)
DRIVER(mlx5, "mlx5", ROCE)
DRIVER(mlx5_behind_swiotlb, "mlx5-swiotlb", ROCE)
DRIVER(qedr_iwarp, "qedr", IWARP)
DRIVER(qedr_roce, "qedr", ROCE)

TEST_F(drivers, carry_messages_and_transfers)
{
	struct pair pair;

	act_as(variant->driver, variant->soft);
	pair = pair_new();
	send_frame(pair.client, 100000, 1);
	expect_frame(pair.server, 100000, 1);
	expect_round_trip(pair, 1);
	expect_round_trip(pair, 20000);
	expect_round_trip(pair, 2 * MIB + 5000);
	pair_close(pair);
	await_teardown();
	EXPECT_EQ(0, faults());
}

SUITE(quirks)

TEST_F(quirks, hns_retires_a_key_without_local_inv)
{
	struct smbrdma_transfer_req request;
	struct buffer local, remote;
	struct region region;
	struct pair pair;

	act_as("hns", ROCE);
	pair = pair_new();
	expect_round_trip(pair, 1000);
	local = buffer_new(pair.server, 1000);
	remote = buffer_new(pair.client, 1000);
	region = region_new(remote, 0, 1000, REMOTE_ACCESS);
	request = transfer_of(local, 0, 1000, region);
	MUST(deregister(pair.client, region.handle));
	expect_exchange(pair);

	memset(local.data, 0, 1000);
	MUST(ioctl(pair.server, SMBRDMA_IOC_WRITE, &request));
	EXPECT_NE(0, await_completion(pair.server).error);
	expect_filled(remote.data, 1000, GUARD_BYTE);
	pair_close(pair);

	ignore_quirks();
	pair = pair_new();
	region = region_new(buffer_new(pair.client, 1000), 0, 1000, REMOTE_ACCESS);
	MUST(deregister(pair.client, region.handle));
	EXPECT_END(pair.client, QUEUE_ERROR);
}

static void fail_to_connect(void)
{
	int fd = sock_new(AF_INET, NULL);

	MUST_FAIL(sock_connect(fd, device_address(AF_INET, fresh_port())), ECONNREFUSED);
	close(fd);
	await_teardown();
}

static void expect_no_early_drain(const char *driver)
{
	act_as(driver, ROCE);
	fail_to_connect();
	ignore_quirks();
	fail_to_connect();
	CHECK_EQ(faults(), 1);
}

TEST_F(quirks, qedr_is_not_drained_after_a_failed_connect)
{
	expect_no_early_drain("qedr");
}

TEST_F(quirks, rxe_is_not_drained_after_a_failed_connect)
{
	expect_no_early_drain("rxe");
}

TEST_F(quirks, irdma_gets_short_page_lists)
{
	struct smbrdma_descriptor list[8];
	struct smbrdma_register_req offer = {
		.flags = REMOTE_ACCESS,
		.length = 600 * getpagesize(),
		.descriptors = (uintptr_t)list,
		.count = ARRAY_SIZE(list),
	};
	struct pair pair;

	act_as("irdma", ROCE);
	pair = pair_new();
	EXPECT_EQ(2, region_new(buffer_new(pair.client, offer.length), 0, offer.length, offer.flags)
			     .count);
	pair_close(pair);

	ignore_quirks();
	pair = pair_new();
	offer.buffer = buffer_new(pair.client, offer.length).handle;
	MUST_FAIL(ioctl(pair.client, SMBRDMA_IOC_REGISTER, &offer), ENOMEM);
	EXPECT_EQ(1, faults());
}

/* ib_core registers the pages of an iWARP Read itself, and only in the host's page size. */
TEST_F(quirks, irdma_with_large_pages_is_refused_on_iwarp)
{
	act_as("irdma-large-pages", IWARP);
	MUST_FAIL(sock_bind(sock_new(AF_INET, NULL), device_address(AF_INET, fresh_port())),
		  EOPNOTSUPP);
}

/* The module's depths as an acceptor, towards a peer that takes four Reads and issues none */
static uint32_t depth_towards_a_peer_without_reads(void)
{
	union address address = device_address(AF_INET, fresh_port());
	int listener = listen_on(address, OPTIONS(SET(INITIATOR_DEPTH, 4)));
	struct link *link = link_connect(address, &(struct link_terms){ 0, 4, 0, {} });
	struct peer *peer = peer_negotiate(link, listener, BASIC_OFFER);
	uint32_t depth = sock_info(peer->fd).initiator_depth;

	peer_close(peer);
	return depth;
}

TEST_F(quirks, irdma_does_not_report_the_peers_depths)
{
	act_as("irdma", IWARP);
	EXPECT_EQ(4, depth_towards_a_peer_without_reads());
	ignore_quirks();
	EXPECT_EQ(1, depth_towards_a_peer_without_reads());
}

static uint32_t connectors_depth(void)
{
	struct pair pair = pair_with(OPTIONS(SET(INITIATOR_DEPTH, 8), SET(RESPONDER_RESOURCES, 2)),
				     NULL);
	uint32_t depth = sock_info(pair.client).initiator_depth;

	pair_close(pair);
	return depth;
}

TEST_F(quirks, cxgb4_swaps_a_connectors_depths)
{
	act_as("cxgb4", IWARP);
	EXPECT_EQ(8, connectors_depth());
	ignore_quirks();
	EXPECT_EQ(2, connectors_depth());
}

/* Queues more Reads and Writes, in turn, than fit the send queue, so that they share posts. */
static void mix_reads_and_writes(void)
{
	struct pair pair = pair_new();
	struct buffer local = scattered_buffer(pair.server, 64 * KIB);
	struct region region = region_new(buffer_new(pair.client, local.length), 0, local.length,
					  REMOTE_ACCESS);
	struct smbrdma_transfer_req request = transfer_of(local, 0, local.length, region);

	for (int i = 0; i < 100; i++)
		MUST(ioctl(pair.server, i % 2 ? SMBRDMA_IOC_WRITE : SMBRDMA_IOC_READ, &request));
	for (int i = 0; i < 100; i++)
		CHECK_EQ(await_completion(pair.server).error, 0);
	pair_close(pair);
}

/* siw has every work request signalled, so rxe must act here. */
static void expect_signals(const char *driver)
{
	act_as(driver, ROCE);
	mix_reads_and_writes();
	ignore_quirks();
	mix_reads_and_writes();
	CHECK(faults() > 0);
}

TEST_F(quirks, cxgb4_has_reads_signalled)
{
	expect_signals("cxgb4");
}

TEST_F(quirks, siw_has_everything_signalled)
{
	expect_signals("siw");
}

static uint64_t local_invalidations_after_a_remote_one(void)
{
	struct pair pair = pair_new();
	struct region region = region_new(buffer_new(pair.client, 100), 0, 100, REMOTE_ACCESS);
	uint64_t count;

	send_invalidating(pair.server, 80, 1, region_token(region));
	expect_invalidating(pair.client, 80, 1, region_token(region));
	MUST(deregister(pair.client, region.handle));
	count = COUNTER(pair.client, LOCAL_INVALIDATIONS);
	pair_close(pair);
	return count;
}

TEST_F(quirks, siw_is_not_trusted_to_invalidate)
{
	act_as("siw", ROCE);
	EXPECT_EQ(1, local_invalidations_after_a_remote_one());
	ignore_quirks();
	EXPECT_EQ(0, local_invalidations_after_a_remote_one());
}

static void kill_a_connection(void)
{
	struct peer *peer = peer_open(SMBRDMA_ROLE_ACCEPTOR, BASIC_OFFER, NULL);

	host_kill(sock_info(peer->fd).id);
	await_teardown();
	peer_close(peer);
}

TEST_F(quirks, cxgb4_does_not_wait_for_a_dead_peer)
{
	act_as("cxgb4-dead-peer", IWARP);
	kill_a_connection();
	ignore_quirks();
	kill_a_connection();
	EXPECT_EQ(1, faults());
}

/* A drain would cause a kernel warning, which fails the run. */
TEST_F(quirks, cxgb4_may_refuse_the_error_state)
{
	act_as("cxgb4-terminating", IWARP);
	kill_a_connection();
	EXPECT_EQ(1, ENDED(KILLED));
}

SUITE(setup)

TEST_F(setup, withdrawn_request_is_tried_once)
{
	union address address;
	int fd;

	act_as("bnxt_re", ROCE);
	address = device_address(AF_INET, fresh_port());
	listen_on(address, NULL);
	/* The first QP is the connector's. */
	write_number(PARAMETER("hold_qp"), 2);
	fd = start_connect(address, NULL);
	WAIT_UNTIL(read_number(PARAMETER("qps_created")) == 2);
	close(fd);
	WAIT_UNTIL(!system("smbdirectctl conn list --json | grep -q rejected"));
	write_number(PARAMETER("hold_qp"), 0);
	await_teardown();
	EXPECT_EQ(2, read_number(PARAMETER("qps_created")));
}

/* On iWARP an acceptor's packets get the class of the listening ID. */
TEST_F(setup, iwarp_listener_follows_tos)
{
	union address address;
	int listener;

	act_as("irdma", IWARP);
	address = device_address(AF_INET, fresh_port());
	host_set(SMBRDMA_SETTING_TOS, 96);
	listener = listen_on(address, NULL);
	EXPECT_EQ(96, read_number(PARAMETER("listen_tos")));
	host_set(SMBRDMA_SETTING_TOS, 104);
	WAIT_UNTIL(read_number(PARAMETER("listen_tos")) == 104);
	MUST(set_option(listener, SOL_SMBRDMA, SMBRDMA_SETTING_TOS, 32));
	WAIT_UNTIL(read_number(PARAMETER("listen_tos")) == 32);
	WAIT_UNTIL(host_endpoints(address) == 1);
	pair_through(listener, address);
}

TEST_F(setup, port_that_iwpmd_moved_is_reported)
{
	int port = fresh_port(), mapped = fresh_port(), listener;

	act_as("cxgb4-iwpmd", IWARP);
	listener = listen_on(device_address(AF_INET, port), NULL);
	pair_through(listener, device_address(AF_INET, mapped));
	shell("smbdirectctl listener list --json | jq -e '.[].endpoints[].\"mapped-port\" == %d'",
	      mapped);
	shell("smbdirectctl doctor | tr -s '\\n ' ' ' | grep -q 'TCP port %d.*mask --now iwpmd'",
	      mapped);
}

int main(int argc, char **argv)
{
	return run_suites(argc, argv);
}
