// SPDX-License-Identifier: GPL-2.0
/* A listener's READs and WRITEs on RDMA channels, whether it relays or hands over. */
#include "rig.h"

SUITE(placement)

TEST_F(placement, outstanding_together_and_out_of_order)
{
	struct pair pair = start_listener(), other = log_on(rig_connect(NULL));
	struct io ios[32], aside = io_new(other.client, READ, 99, 64 * KIB);

	for (int i = 0; i < 32; i++) {
		ios[i] = io_new(pair.client, i % 2 ? WRITE : READ, i * 4 + 1, 200 * KIB + i);
		io_add(&sent, &ios[i], RDMA_INVALIDATE);
		transmit(pair.client);
	}
	for (int i = 0; i < 32; i++) {
		io_want(&ios[i], RDMA_INVALIDATE);
		expect_wanted(pair.server);
	}
	expect_quiet(pair.client, POLLIN);
	io_ask(other, &aside, RDMA);
	io_answer(other, &aside, aside.length);

	for (int i = 0; i < 32; i++) {
		const struct io *io = &ios[(31 + i * 13) % 32];

		CHECK_EQ(io_answer(pair, io, io->length), region_token(io->region));
	}
	WAIT_UNTIL(rig_number("counters/placed-reads") == 17);
	CHECK_EQ(rig_number("counters/placed-writes"), 16);
}

TEST_F(placement, more_than_the_transport_takes_at_once)
{
	enum {
		COUNT = 3 * SMBRDMA_MAX_TRANSFERS
	};
	struct pair pair = start_listener();
	struct io write = io_new(pair.client, WRITE, 1, 24),
		  read = io_new(pair.client, READ, 2, 24);

	for (int i = 0; i < COUNT; i++, write.id += 2, read.id += 2) {
		io_add(&sent, &write, RDMA);
		io_add(&sent, &read, RDMA);
		io_want(&write, RDMA);
		io_want(&read, RDMA);
	}
	pass_request(pair);
	for (int i = 1; i <= COUNT; i++) {
		add_read_reply(&sent, 2 * i, read.data, read.length);
		add_placed_reply(&wanted, 2 * i, read.length);
	}
	pass_reply(pair);
	expect_placed(read.buffer, 0, read.data, read.length);
}

TEST_F(placement, sizes_around_the_buffers)
{
	static const uint32_t sizes[] = { 1,	 4096,	32768, 32769,	69547,
					  69548, 69549, 69633, MIB + 1, MAX_SIZE };
	struct pair pair = start_listener();

	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		struct io io = io_new(pair.client, i % 2 ? READ : WRITE, i + 1, sizes[i / 2]);

		io_ask(pair, &io, RDMA);
		CHECK_EQ(io_answer(pair, &io, io.length), -1);
	}
	/* A connection that was handed over counts with its transport's buffers. */
	WAIT_UNTIL(rig_number("memory") <= (rig.hands_off ? 256 * KIB : 0));
	expect_echo(pair);
}

TEST_F(placement, longest_descriptor_list)
{
	enum {
		COUNT = 4095,
		LENGTH = 256 * KIB,
		EACH = LENGTH / COUNT + 1
	};
	static struct smbrdma_descriptor list[COUNT];
	struct pair pair = start_listener();

	for (int command = READ; command <= WRITE; command++) {
		struct io io = io_new(pair.client, command, command, COUNT * EACH);

		CHECK_EQ(io.region.count, 1);
		for (int i = 0; i < COUNT; i++) {
			list[i] = io.region.descriptors[0];
			list[i].offset = htole64(le64toh(list[i].offset) + i * EACH);
			list[i].length = htole32(EACH);
		}
		io.region.descriptors = list;
		io.region.count = COUNT;
		io.length = LENGTH;
		io_ask(pair, &io, RDMA);
		io_answer(pair, &io, LENGTH);
	}
}

TEST_F(placement, compound)
{
	struct pair pair = start_listener();
	struct io write = io_new(pair.client, WRITE, 2, 5001);
	struct io first = io_new(pair.client, READ, 3, 70001);
	struct io second = io_new(pair.client, READ, 5, 99);

	add_simple(&sent, CREATE, 1, SIGNED);
	io_add(&sent, &write, RDMA_INVALIDATE);
	io_add(&sent, &first, RDMA_INVALIDATE);
	io_add(&sent, &second, RDMA_INVALIDATE);
	add_simple(&sent, CLOSE, 6, SIGNED);
	add_simple(&wanted, CREATE, 1, SIGNED);
	io_want(&write, RDMA_INVALIDATE);
	io_want(&first, RDMA_INVALIDATE);
	io_want(&second, RDMA_INVALIDATE);
	add_simple(&wanted, CLOSE, 6, SIGNED);
	pass_request(pair);

	/* The server compounds its replies differently from the requests. */
	add_simple(&sent, CREATE, 1, REPLY | SIGNED);
	add_write_reply(&sent, write.id, write.length);
	CHECK_EQ(pass_reply(pair), region_token(write.region));
	add_read_reply(&sent, first.id, first.data, first.length);
	add_read_reply(&sent, second.id, second.data, second.length);
	add_simple(&sent, CLOSE, 6, REPLY | SIGNED);
	add_placed_reply(&wanted, first.id, first.length);
	add_placed_reply(&wanted, second.id, second.length);
	add_simple(&wanted, CLOSE, 6, REPLY | SIGNED);
	CHECK_EQ(pass_reply(pair), region_token(first.region));
	expect_placed(first.buffer, 0, first.data, first.length);
	expect_placed(second.buffer, 0, second.data, second.length);
}

TEST_F(placement, interim_short_read_and_error)
{
	struct pair pair = start_listener();
	struct io slow = io_new(pair.client, READ, 1, 128 * KIB);
	struct io failing = io_new(pair.client, READ, 3, 128 * KIB);

	io_ask(pair, &slow, RDMA_INVALIDATE);
	io_ask(pair, &failing, RDMA_INVALIDATE);
	add_error(&sent, READ, slow.id, STATUS_PENDING);
	CHECK_EQ(pass_reply(pair), -1);
	add_error(&sent, READ, failing.id, STATUS_END_OF_FILE);
	CHECK_EQ(pass_reply(pair), region_token(failing.region));
	expect_filled(failing.buffer.data, failing.length, GUARD_BYTE);
	CHECK_EQ(io_answer(pair, &slow, KIB), region_token(slow.region));
}

TEST_F(placement, cancel_stays_behind_its_write)
{
	struct pair pair = start_listener();
	struct io io = io_new(pair.client, WRITE, 1, 2 * MIB);

	/* Stop a relay's workers, so that they later find both requests waiting together. */
	shell("pkill -STOP -P %d", rig.pid);
	io_add(&sent, &io, RDMA_INVALIDATE);
	transmit(pair.client);
	add_simple(&sent, CANCEL, io.id, 0);
	transmit(pair.client);
	shell("pkill -CONT -P %d", rig.pid);

	io_want(&io, RDMA_INVALIDATE);
	expect_wanted(pair.server);
	add_simple(&wanted, CANCEL, io.id, 0);
	expect_wanted(pair.server);
	add_error(&sent, WRITE, io.id, STATUS_CANCELLED);
	CHECK_EQ(pass_reply(pair), region_token(io.region));
}

TEST_F(placement, invalidation_is_not_in_dialect_300)
{
	struct packet seen = {};
	struct pair pair;

	rig_start_listener(AF_INET, "");
	pair = authenticate(negotiate(rig_connect(NULL), 0x300, 1));
	for (int command = READ; command <= WRITE; command++) {
		struct io io = io_new(pair.client, command, command, 8 * KIB);

		io_add(&sent, &io, RDMA_INVALIDATE);
		transmit(pair.client);
		receive(pair.server, &seen);
		CHECK(peek(seen.data, 64, 2) != 49);
		add_error(&sent, command, io.id, STATUS_INVALID_PARAMETER);
		CHECK_EQ(pass_reply(pair), -1);

		/* SMB2_CHANNEL_RDMA_V1 does not invalidate the rkey, so it works twice. */
		for (int i = 0; i < 2; i++) {
			io_ask(pair, &io, RDMA);
			CHECK_EQ(io_answer(pair, &io, io.length), -1);
		}
	}
	packet_clear(&seen);
}

TEST_F(placement, dead_descriptor_ends_only_its_connection)
{
	struct pair bystander = start_listener();

	for (int command = READ; command <= WRITE; command++) {
		struct pair pair = log_on(rig_connect(NULL));
		struct io io = io_new(pair.client, command, 1, 8 * KIB);

		io_ask(pair, &io, RDMA_INVALIDATE);
		io_answer(pair, &io, io.length);
		io_add(&sent, &io, RDMA_INVALIDATE);
		if (command == READ) {
			io_want(&io, RDMA_INVALIDATE);
			pass_request(pair);
			add_read_reply(&sent, io.id, io.data, io.length);
		}
		transmit(command == READ ? pair.server : pair.client);
		/* The client must see no success, and the server no WRITE that lacks its data. */
		expect_closed(pair.server);
		await_end(pair.client);
		CHECK(recv(pair.client, io.data, 1, 0) <= 0);
		close(pair.client);
	}
	expect_echo(bystander);
}

TEST_F(placement, wrong_descriptor_never_succeeds)
{
	enum {
		WRONG_OFFSET,
		WRONG_TOKEN,
		DEREGISTERED
	};
	struct pair bystander = start_listener();

	for (int flaw = WRONG_OFFSET; flaw <= DEREGISTERED; flaw++) {
		struct pair pair = log_on(rig_connect(NULL));
		struct io io = io_new(pair.client, READ, 1, 64 * KIB);

		if (flaw == WRONG_OFFSET)
			io.region.descriptors[0].offset = htole64(MAX_SIZE + 1);
		else if (flaw == WRONG_TOKEN)
			io.region.descriptors[0].token = htole32(region_token(io.region) + 1);
		else
			MUST(deregister(pair.client, io.region.handle));
		io_ask(pair, &io, RDMA);
		add_read_reply(&sent, io.id, io.data, io.length);
		transmit(pair.server);
		expect_closed(pair.server);
		await_end(pair.client);
		CHECK(recv(pair.client, io.data, 1, 0) <= 0);
		expect_filled(io.buffer.data, io.length, GUARD_BYTE);
		close(pair.client);
	}
	expect_echo(bystander);
}

TEST_F(placement, nothing_is_fetched_before_a_logon)
{
	struct pair pair;

	rig_start_listener(AF_INET, "");
	pair = negotiate(rig_connect(NULL), 0x311, 1);
	for (int command = READ; command <= WRITE; command++) {
		struct io io = io_new(pair.client, command, command, MIB);

		io_add(&sent, &io, RDMA);
		pass_request(pair);
	}
	CHECK_EQ(rig_number("counters/placed-writes"), 0);
	CHECK(rig_number("memory") < MIB);
}

TEST_F(placement, signed_and_encrypted_pass_untouched)
{
	struct pair pair = start_listener();

	memset(add_element(&sent, WRITE, 1, SIGNED, 49, MIB) + 48, 0x51, 16);
	pass_request(pair);
	/* More than a socket takes in for a server that is not reading */
	add_encrypted(&sent, MAX_SIZE + 200);
	if (!fork_child()) {
		transmit(pair.client);
		_exit(0);
	}
	wanted = sent;
	sent = (struct packet){};
	expect_wanted(pair.server);
	add_encrypted(&sent, MAX_SIZE + 200);
	pass_reply(pair);
	CHECK_EQ(rig_number("counters/opaque-messages"), 2);
}

TEST_F(placement, signed_channel_request_fails_alone)
{
	struct pair pair = start_listener();

	for (int command = READ; command <= WRITE; command++) {
		struct io io = io_new(pair.client, command, command, 8 * KIB);

		poke(io_add(&sent, &io, RDMA_INVALIDATE), 16, 4, SIGNED);
		poke(io_add(&wanted, &io, RDMA_INVALIDATE), 16, 4, SIGNED);
		if (command == READ)
			spoil(wanted.data);
		pass_request(pair);
		poke(add_error(&sent, command, io.id, STATUS_ACCESS_DENIED), 16, 4, REPLY | SIGNED);
		CHECK_EQ(pass_reply(pair), region_token(io.region));
	}
	expect_echo(pair);
	CHECK_EQ(rig_number("counters/invalid-requests"), 2);
}

TEST_F(placement, loose_links_are_followed)
{
	struct pair pair = start_listener();
	struct io io = io_new(pair.client, WRITE, 2, 5001);

	add_simple(&sent, CREATE, 1, SIGNED);
	poke(io_add(&sent, &io, RDMA), 20, 4, 112 + 16 * io.region.count);
	unalign(&sent, 0, 68);
	add_simple(&wanted, CREATE, 1, SIGNED);
	io_want(&io, RDMA);
	unalign(&wanted, 0, 68);
	pass_request(pair);

	add_simple(&sent, CREATE, 1, REPLY | SIGNED);
	poke(add_write_reply(&sent, io.id, io.length), 20, 4, 80);
	unalign(&sent, 0, 68);
	pass_reply(pair);
}

TEST_F(placement, plain_reply_above_the_clients_limit_fails_alone)
{
	struct pair pair;

	rig_start_listener(AF_INET, "");
	pair = log_on(rig_connect(OPTIONS(SET(MAX_FRAGMENTED_SIZE, 128 * KIB))));
	add_read_reply(&sent, 1, new_pattern(MIB, 1), MIB);
	add_error(&wanted, READ, 1, STATUS_INVALID_PARAMETER);
	pass_reply(pair);
	expect_echo(pair);
	if (rig.hands_off)
		shell("dmesg | grep -q 'a request fails: reply-too-large'");
}

TEST_F(placement, encrypted_reply_to_a_plain_request_is_named)
{
	rig_start_listener(AF_INET, "");
	for (int client_encrypts = 1; client_encrypts >= 0; client_encrypts--) {
		struct pair pair = log_on(rig_connect(NULL));
		struct io io = io_new(pair.client, READ, 1, 8 * KIB);

		io_ask(pair, &io, RDMA);
		if (client_encrypts) {
			add_encrypted(&sent, 200);
			pass_request(pair);
		}
		add_encrypted(&sent, 200);
		poke(sent.data, 44, 8, 0);
		if (client_encrypts) {
			pass_reply(pair);
			io_answer(pair, &io, io.length);
		} else {
			transmit(pair.server);
			expect_closed(pair.client);
		}
	}
	expect_fault(rig.hands_off ? "bad-reply" : "encrypted-reply", "");
	if (rig.hands_off)
		shell("dmesg | grep -q 'encrypts its replies to plain'");
}

TEST_F(placement, rdma_transform_is_named)
{
	struct pair pair;

	rig_start_listener(AF_INET, "");
	pair = rig_connect(NULL);
	add_transform_reply(&sent, 1);
	pass_reply(pair);
	expect_echo(authenticate(pair));
	add_encrypted(&sent, 200);
	transmit(pair.server);
	expect_closed(pair.client);
	if (!rig.hands_off) {
		expect_fault("rdma-transform", "turn RDMA transforms");
		return;
	}
	expect_fault("bad-reply", "");
	shell("dmesg | grep -q 'negotiated the RDMA transform'");
}

TEST_F(placement, reply_above_the_clients_limit)
{
	struct pair pair;

	rig_start_listener(AF_INET, "");
	pair = rig_connect(OPTIONS(SET(MAX_FRAGMENTED_SIZE, 128 * KIB)));
	add_encrypted(&sent, 128 * KIB);
	transmit(pair.server);
	add_encrypted(&sent, 128 * KIB + 1);
	transmit(pair.server);
	add_encrypted(&wanted, 128 * KIB);
	expect_wanted(pair.client);
	expect_closed(pair.client);
	expect_fault("reply-too-large", "rsize");
}
