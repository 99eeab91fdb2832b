// SPDX-License-Identifier: GPL-2.0
/* A connector, with the case as its TCP client and as the SMB Direct server. */
#include "rig.h"

SUITE(connector)

static struct pair start_connector(const struct override *server_options)
{
	rig_start_connector(server_options);
	return negotiate(rig_connect(NULL), 0x311, 1);
}

/* Receives a request to which the connector must have given an RDMA channel. */
static struct region expect_offloaded(int server, int command, uint64_t id, uint32_t length)
{
	struct packet seen = {};
	struct region region = {};

	receive(server, &seen);
	CHECK(seen.length > 112);
	region.descriptors = (struct smbrdma_descriptor *)(seen.data + 112);
	region.count = (seen.length - 112) / 16;
	add_placed(&wanted, command, id, length, RDMA_INVALIDATE, region.descriptors, region.count);
	expect_bytes(seen.data, wanted.data, seen.length);
	packet_clear(&wanted);
	return region;
}

TEST_F(connector, outstanding_together_and_out_of_order)
{
	enum {
		LENGTH = 200 * KIB + 1
	};
	struct pair pair = start_connector(NULL);
	struct buffer buffer = buffer_new(pair.server, LENGTH);
	struct region regions[32];

	for (int id = 0; id < 32; id++) {
		if (id % 2)
			add_write(&sent, id, new_pattern(LENGTH, id), LENGTH);
		else
			add_read(&sent, id, LENGTH);
		transmit(pair.client);
		regions[id] = expect_offloaded(pair.server, id % 2 ? WRITE : READ, id, LENGTH);
	}
	for (int i = 0; i < 32; i++) {
		int id = (31 + i * 13) % 32;

		if (id % 2) {
			transfer(pair.server, SMBRDMA_IOC_READ,
				 transfer_of(buffer, 0, LENGTH, regions[id]));
			expect_pattern(buffer.data, LENGTH, id);
			add_write_reply(&sent, id, LENGTH);
		} else {
			fill_pattern(buffer.data, LENGTH, id);
			transfer(pair.server, SMBRDMA_IOC_WRITE,
				 transfer_of(buffer, 0, LENGTH - id, regions[id]));
			add_placed_reply(&sent, id, LENGTH - id);
			add_read_reply(&wanted, id, buffer.data, LENGTH - id);
		}
		pass_reply(pair);
	}
	WAIT_UNTIL(rig_number("memory") == 0);
}

TEST_F(connector, data_that_was_never_placed_reads_as_zeros)
{
	struct pair pair = start_connector(NULL);
	struct buffer buffer = buffer_new(pair.server, 200 * KIB);

	fill_pattern(buffer.data, buffer.length, 1);
	for (int id = 1; id <= 2; id++) {
		struct region region;

		add_read(&sent, id, buffer.length);
		transmit(pair.client);
		region = expect_offloaded(pair.server, READ, id, buffer.length);
		if (id == 1)
			transfer(pair.server, SMBRDMA_IOC_WRITE,
				 transfer_of(buffer, 0, buffer.length, region));
		else
			memset(buffer.data, 0, buffer.length);
		add_placed_reply(&sent, id, buffer.length);
		add_read_reply(&wanted, id, buffer.data, buffer.length);
		pass_reply(pair);
	}
}

TEST_F(connector, requests_in_flight_are_limited)
{
	enum {
		LIMIT = 256,
		LENGTH = 64 * KIB
	};
	struct pair pair = start_connector(NULL), other = rig_connect(NULL);

	for (int id = 1; id <= LIMIT + 1; id++) {
		add_read(&sent, id, LENGTH);
		transmit(pair.client);
	}
	for (int id = 1; id <= LIMIT; id++)
		expect_offloaded(pair.server, READ, id, LENGTH);
	WAIT_UNTIL(rig_number("counters/pauses"));
	expect_quiet(pair.server, POLLIN);
	expect_echo(other);

	add_error(&sent, READ, 7, STATUS_END_OF_FILE);
	pass_reply(pair);
	expect_offloaded(pair.server, READ, LIMIT + 1, LENGTH);
}

TEST_F(connector, key_is_dead_after_the_reply)
{
	struct pair pair = start_connector(NULL);
	struct buffer buffer = buffer_new(pair.server, 64 * KIB);
	struct smbrdma_transfer_req late;

	add_write(&sent, 1, buffer.data, buffer.length);
	transmit(pair.client);
	late = transfer_of(buffer, 0, buffer.length,
			   expect_offloaded(pair.server, WRITE, 1, buffer.length));
	add_error(&sent, WRITE, 1, STATUS_CANCELLED);
	pass_reply(pair);
	MUST(ioctl(pair.server, SMBRDMA_IOC_READ, &late));
	CHECK(await_completion(pair.server).error);
}

TEST_F(connector, small_and_signed_stay_inline)
{
	struct pair pair = start_connector(OPTIONS(SET(MAX_FRAGMENTED_SIZE, 128 * KIB)));
	uint8_t *data = new_pattern(128 * KIB, 1);

	add_read(&sent, 1, KIB);
	poke(add_read(&sent, 2, MIB), 16, 4, SIGNED);
	pass_request(pair);
	poke(add_write(&sent, 3, data, 128 * KIB - 112), 16, 4, SIGNED);
	pass_request(pair);

	poke(add_write(&sent, 4, data, 128 * KIB - 111), 16, 4, SIGNED);
	poke(add_write(&wanted, 4, data, 128 * KIB - 111), 16, 4, SIGNED);
	spoil(wanted.data);
	wanted.length = 112;
	pass_request(pair);
	expect_echo(pair);

	add_encrypted(&sent, 128 * KIB + 1);
	transmit(pair.client);
	expect_closed(pair.client);
	expect_closed(pair.server);
	expect_fault("request-too-large", "encrypted.*wsize");
}

/* An orderly close would hold the worker until the server had read it all. */
TEST_F(connector, stuck_server_is_cut_off_once_the_client_has_left)
{
	struct pair pair = start_connector(OPTIONS(SET(RECEIVE_CREDITS, 3)));

	add_read(&sent, 1, MIB);
	transmit(pair.client);
	for (int id = 2; id < 20; id++) {
		add_simple(&sent, ECHO, id, 0);
		transmit(pair.client);
	}
	close(pair.client);
	WAIT_UNTIL(rig_number("connections") == 0 && rig_number("ends/client-closed") == 1);
	WAIT_UNTIL(ENDED(ABORTED) == 1);
}

TEST_F(connector, server_is_down)
{
	rig_start_connector(NULL);
	close(rig.listener);
	expect_closed(rig_dial(NULL));
	expect_fault("server-unreachable", "server");
}

static bool logged(const char *text)
{
	char command[128];

	snprintf(command, sizeof(command), "grep -q '%s' %s/log", text, rig.directory);
	return !system(command);
}

TEST_F(connector, faults_are_all_counted_and_not_all_logged)
{
	enum {
		BURST = 60
	};
	uint64_t made = 0;

	rig_start_connector(NULL);
	close(rig.listener);
	/* A slow machine may need several tries to exceed the log's 50 lines in 10 s. */
	do {
		int clients[BURST];

		CHECK(made < 10ULL * BURST);
		for (int i = 0; i < BURST; i++)
			clients[i] = rig_dial(NULL);
		for (int i = 0; i < BURST; i++)
			expect_closed(clients[i]);
		made += BURST;
		WAIT_UNTIL(rig_number("ends/server-unreachable") == made);
	} while (!logged("too many faults"));
	shell("test $(grep -c server-unreachable %s/log) -lt %d", rig.directory, (int)made);
}

TEST_F(connector, client_is_not_smb)
{
	struct pair pair = start_connector(NULL);

	write_all(pair.client, "GET / HTTP/1.0\r\n\r\n", 18);
	expect_closed(pair.client);
	expect_closed(pair.server);
	expect_fault("bad-request", "SMB 3");
}
