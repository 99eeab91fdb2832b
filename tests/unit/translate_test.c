// SPDX-License-Identifier: GPL-2.0
// SMB2 translation: a listener's, which the module shares, and a connector's.
// sources: tests/unit/gateway/flat.c ctl/gateway/smb2/*.c kmod/proto/*.c
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "../selftests/gateway/packet.h"
#include "gateway/flat.h"

#define SIZE 5001
#define TOKEN 0xabcdef01

static struct translator translator;
static struct gateway_end end;
static uint64_t counters[GATEWAY_NR_COUNTERS];
static struct packet in, wanted;
static struct flat_message out;
static uint8_t pattern[70000];
static struct smbrdma_descriptor list[3];

static int translate(bool is_request)
{
	int err;

	free(out.data);
	err = flat_translate(&translator, is_request, in.data, in.length, &out);
	packet_clear(&in);
	return err;
}

/* @in must become @wanted, or stay as it is if nothing was added to that. */
static void expect(bool is_request)
{
	if (!wanted.data) {
		wanted = in;
		wanted.data = memcpy(malloc(in.length), in.data, in.length);
	}
	assert_int_equal(translate(is_request), 0);
	assert_int_equal(out.length, wanted.length);
	assert_memory_equal(out.data, wanted.data, wanted.length);
	packet_clear(&wanted);
}

#define expect_request() expect(true)
#define expect_reply() expect(false)

static void expect_fault(bool is_request, enum gateway_reason reason)
{
	assert_int_equal(translate(is_request), -1);
	assert_string_equal(gateway_reason_name(end.reason), gateway_reason_name(reason));
	end = (struct gateway_end){};
	smbrdma_pending_clear(&translator.core.pending);
}

static void negotiate(int dialect)
{
	add_negotiate_reply(&in, dialect, 65536);
	expect_reply();
}

static int start(const struct translator_ops *ops)
{
	translator_init(&translator, ops, &end, counters);
	translator.core.max_transfer = FLAT_MEMORY_SIZE;
	translator.core.max_request = translator.core.max_reply = SMBRDMA_MAX_MESSAGE;
	translator.placement_threshold = 4096;
	memset(counters, 0, sizeof(counters));
	memset(flat_memory, 0, sizeof(flat_memory));
	for (size_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = i % 251 + 1;
	/* Out of order, and with more room than SIZE */
	list[0] = (struct smbrdma_descriptor){ htole64(200000), htole32(TOKEN), htole32(1000) };
	list[1] = (struct smbrdma_descriptor){ htole64(0), htole32(2), htole32(100000) };
	list[2] = (struct smbrdma_descriptor){ htole64(300000), htole32(3), htole32(1000) };
	negotiate(0x311);
	add_simple(&in, SESSION_SETUP, 1, REPLY);
	expect_reply();
	return 0;
}

static int as_listener(void **state)
{
	(void)state;
	return start(&listener_ops);
}

static int as_connector(void **state)
{
	(void)state;
	return start(&connector_ops);
}

static int finish(void **state)
{
	(void)state;
	translator_destroy(&translator);
	return flat_held_payloads;
}

static void fill_client_buffer(void)
{
	memcpy(flat_memory + 200000, pattern, 1000);
	memcpy(flat_memory, pattern + 1000, SIZE - 1000);
}

static void expect_client_buffer(uint32_t length)
{
	assert_memory_equal(flat_memory + 200000, pattern, 1000);
	assert_memory_equal(flat_memory, pattern + 1000, length - 1000);
	assert_int_equal(flat_memory[length - 1000], 0);
}

static void ask_to_read(uint64_t id, int channel)
{
	add_placed(&in, READ, id, SIZE, channel, list, 3);
	strip_channel(add_placed(&wanted, READ, id, SIZE, channel, list, 3));
	expect_request();
}

#define CASE(name) static void name(void **state __attribute__((unused)))

CASE(read_is_placed)
{
	ask_to_read(7, RDMA_INVALIDATE);
	add_read_reply(&in, 7, pattern, SIZE);
	add_placed_reply(&wanted, 7, SIZE);
	expect_reply();
	expect_client_buffer(SIZE);
	assert_int_equal(out.rkey, TOKEN);
	assert_int_equal(out.placements, 1);
	assert_int_equal(translator.core.pending.count, 0);
}

CASE(short_read_places_only_its_data)
{
	ask_to_read(7, RDMA);
	add_read_reply(&in, 7, pattern, 1001);
	add_placed_reply(&wanted, 7, 1001);
	expect_reply();
	expect_client_buffer(1001);
	assert_int_equal(out.rkey, -1);

	ask_to_read(8, RDMA_INVALIDATE);
	add_read_reply(&in, 8, pattern, 0);
	expect_reply();
	assert_int_equal(out.placements, 0);
	assert_int_equal(out.rkey, TOKEN);
}

CASE(pipe_overflow_has_data)
{
	ask_to_read(7, RDMA);
	poke(add_read_reply(&in, 7, pattern, SIZE), 8, 4, STATUS_BUFFER_OVERFLOW);
	poke(add_placed_reply(&wanted, 7, SIZE), 8, 4, STATUS_BUFFER_OVERFLOW);
	expect_reply();
	expect_client_buffer(SIZE);
}

CASE(interim_keeps_and_error_invalidates)
{
	ask_to_read(7, RDMA_INVALIDATE);
	add_error(&in, READ, 7, STATUS_PENDING);
	expect_reply();
	assert_int_equal(out.rkey, -1);
	add_simple(&in, CANCEL, 7, 0);
	expect_request();
	assert_int_equal(translator.unanswered, 1);

	add_error(&in, READ, 7, STATUS_CANCELLED);
	expect_reply();
	assert_int_equal(out.rkey, TOKEN);
	assert_int_equal(out.placements, 0);
	assert_int_equal(translator.unanswered, 0);
}

CASE(write_is_fetched)
{
	fill_client_buffer();
	add_placed(&in, WRITE, 9, SIZE, RDMA_INVALIDATE, list, 3);
	add_write(&wanted, 9, pattern, SIZE);
	expect_request();
	add_write_reply(&in, 9, SIZE);
	expect_reply();
	assert_int_equal(out.rkey, TOKEN);
}

CASE(nothing_is_fetched_before_a_logon)
{
	translator.core.authenticated = false;
	add_error(&in, SESSION_SETUP, 1, 0xc0000016);
	expect_reply();
	for (int command = READ; command <= WRITE; command++) {
		add_placed(&in, command, command, SIZE, RDMA_INVALIDATE, list, 3);
		expect_request();
	}
	assert_int_equal(translator.core.pending.count, 0);
	assert_int_equal(flat_held_payloads, 0);
}

CASE(only_the_needed_bytes_are_asked_for)
{
	uint8_t *reply = add_read_reply(&in, 1, pattern, SIZE);

	assert_int_equal(smbrdma_channel_reply_needs(reply, in.length), 80);
	poke(reply, 66, 1, 200);
	assert_int_equal(smbrdma_channel_reply_needs(reply, in.length), 200);
	add_simple(&in, CLOSE, 2, REPLY);
	assert_int_equal(smbrdma_channel_reply_needs(in.data, in.length), in.length);
	packet_clear(&in);

	assert_false(smbrdma_channel_wants_request(add_write(&in, 1, pattern, SIZE), 112 + SIZE));
	add_simple(&in, CLOSE, 2, 0);
	assert_true(smbrdma_channel_wants_request(in.data, in.length));
	packet_clear(&in);
	assert_true(
		smbrdma_channel_wants_request(add_placed(&in, WRITE, 1, 1, RDMA, list, 1), 128));
	packet_clear(&in);
}

CASE(compound_is_rechained)
{
	fill_client_buffer();
	add_simple(&in, CREATE, 1, SIGNED);
	add_placed(&in, WRITE, 2, SIZE, RDMA, list, 3);
	add_placed(&in, READ, 3, SIZE, RDMA_INVALIDATE, list, 3);
	add_simple(&in, CLOSE, 4, SIGNED);
	add_simple(&wanted, CREATE, 1, SIGNED);
	add_write(&wanted, 2, pattern, SIZE);
	strip_channel(add_placed(&wanted, READ, 3, SIZE, RDMA_INVALIDATE, list, 3));
	add_simple(&wanted, CLOSE, 4, SIGNED);
	expect_request();

	add_write_reply(&in, 2, SIZE);
	add_read_reply(&in, 3, pattern, SIZE);
	add_simple(&in, CLOSE, 4, REPLY | SIGNED);
	add_write_reply(&wanted, 2, SIZE);
	add_placed_reply(&wanted, 3, SIZE);
	add_simple(&wanted, CLOSE, 4, REPLY | SIGNED);
	expect_reply();
	assert_int_equal(out.rkey, TOKEN);
}

static void expect_refusal(void)
{
	uint64_t before = counters[GATEWAY_COUNTER_INVALID_REQUESTS];
	uint32_t length = in.length;

	assert_int_equal(translate(true), 0);
	assert_int_equal(out.length, length);
	assert_int_not_equal(peek(out.data, 64, 2), 49);
	assert_int_equal(counters[GATEWAY_COUNTER_INVALID_REQUESTS], before + 1);
	smbrdma_pending_clear(&translator.core.pending);
}

CASE(invalid_requests_are_left_to_fail)
{
	static const struct {
		int command, offset, size;
		uint32_t value;
	} flaws[] = {
		{ READ, 100, 4, 3 },	 { READ, 68, 4, 0 },	   { READ, 68, 4, 65537 },
		{ READ, 108, 2, 0 },	 { READ, 108, 2, 111 },	   { READ, 108, 2, 113 },
		{ READ, 110, 2, 0 },	 { READ, 110, 2, 15 },	   { READ, 110, 2, 16 },
		{ READ, 110, 2, 65535 }, { WRITE, 96, 4, 3 },	   { WRITE, 100, 4, 0 },
		{ WRITE, 100, 4, ~0U },	 { WRITE, 104, 2, 0 },	   { WRITE, 106, 2, 0 },
		{ WRITE, 68, 4, 1 },	 { WRITE, 66, 2, 112 },	   { WRITE, 124, 4, 0 },
		{ WRITE, 106, 2, 16 },	 { WRITE, 100, 4, 65537 },
	};

	for (size_t i = 0; i < sizeof(flaws) / sizeof(flaws[0]); i++) {
		poke(add_placed(&in, flaws[i].command, 1, SIZE, RDMA, list, 3), flaws[i].offset,
		     flaws[i].size, flaws[i].value);
		expect_refusal();
	}
	for (int command = READ; command <= WRITE; command++) {
		poke(add_placed(&in, command, 1, SIZE, RDMA, list, 3), 112, 8, UINT64_MAX - 998);
		expect_refusal();
	}
	translator.core.max_transfer = SIZE - 1;
	add_placed(&in, READ, 1, SIZE, RDMA, list, 3);
	expect_refusal();
	translator.core.max_transfer = SIZE;
	ask_to_read(1, RDMA);
}

CASE(channel_must_suit_the_dialect)
{
	negotiate(0x300);
	add_placed(&in, WRITE, 1, SIZE, RDMA_INVALIDATE, list, 3);
	expect_refusal();
	ask_to_read(2, RDMA);
	negotiate(0x210);
	add_placed(&in, READ, 3, SIZE, RDMA, list, 3);
	expect_refusal();
	negotiate(0x302);
	ask_to_read(4, RDMA_INVALIDATE);
}

CASE(signed_channel_request_fails_alone)
{
	poke(add_write(&in, 1, pattern, SIZE), 16, 4, SIGNED);
	expect_request();

	poke(add_placed(&in, WRITE, 2, SIZE, RDMA_INVALIDATE, list, 3), 16, 4, SIGNED);
	expect_request();
	assert_int_equal(flat_held_payloads, 0);
	poke(add_error(&in, WRITE, 2, STATUS_INVALID_PARAMETER), 16, 4, REPLY | SIGNED);
	expect_reply();
	assert_int_equal(out.rkey, TOKEN);

	poke(add_placed(&in, READ, 3, SIZE, RDMA, list, 3), 16, 4, SIGNED);
	expect_refusal();
	assert_int_equal(counters[GATEWAY_COUNTER_SIGNED_PLACEMENTS], 2);
}

CASE(signed_reply_is_never_placed)
{
	ask_to_read(3, RDMA);
	poke(add_read_reply(&in, 3, pattern, SIZE), 16, 4, REPLY | SIGNED);
	expect_fault(false, GATEWAY_REASON_SIGNED_PLACEMENT);
}

CASE(oversized_reply_becomes_an_error)
{
	translator.core.max_reply = 80 + SIZE;
	add_read_reply(&in, 1, pattern, SIZE);
	expect_reply();

	poke(add_read_reply(&in, 2, pattern, SIZE + 1), 14, 2, 33);
	poke(add_error(&wanted, READ, 2, STATUS_INVALID_PARAMETER), 14, 2, 33);
	expect_reply();

	add_simple(&in, CREATE, 3, REPLY);
	add_read_reply(&in, 4, pattern, SIZE);
	add_simple(&wanted, CREATE, 3, REPLY);
	add_error(&wanted, READ, 4, STATUS_INVALID_PARAMETER);
	expect_reply();
	assert_int_equal(counters[GATEWAY_COUNTER_OVERSIZED_REPLIES], 2);

	poke(add_read_reply(&in, 5, pattern, SIZE + 1), 16, 4, REPLY | SIGNED);
	expect_fault(false, GATEWAY_REASON_REPLY_TOO_LARGE);
}

CASE(write_that_would_overflow_a_frame_fails_alone)
{
	translator.core.max_request = 2 * SIZE;
	fill_client_buffer();
	add_placed(&in, WRITE, 1, SIZE, RDMA, list, 3);
	add_placed(&in, WRITE, 2, SIZE, RDMA, list, 3);
	add_write(&wanted, 1, pattern, SIZE);
	spoil(add_placed(&wanted, WRITE, 2, SIZE, RDMA, list, 3));
	expect_request();
	assert_int_equal(counters[GATEWAY_COUNTER_OVERSIZED_REQUESTS], 1);
}

CASE(loose_links_are_followed)
{
	add_simple(&in, ECHO, 1, SIGNED);
	add_simple(&in, ECHO, 2, SIGNED);
	unalign(&in, 0, 68);
	poke(in.data, 68 + 20, 4, 68);
	expect_request();

	fill_client_buffer();
	add_simple(&in, CREATE, 3, SIGNED);
	poke(add_placed(&in, WRITE, 4, SIZE, RDMA, list, 3), 20, 4, 160);
	unalign(&in, 0, 68);
	add_simple(&wanted, CREATE, 3, SIGNED);
	add_write(&wanted, 4, pattern, SIZE);
	unalign(&wanted, 0, 68);
	expect_request();

	ask_to_read(5, RDMA);
	add_read_reply(&in, 5, pattern, SIZE);
	add_simple(&in, CLOSE, 6, REPLY);
	unalign(&in, 0, 80 + SIZE);
	add_placed_reply(&wanted, 5, SIZE);
	add_simple(&wanted, CLOSE, 6, REPLY);
	expect_reply();
}

CASE(placed_read_asks_for_no_compression)
{
	poke(add_placed(&in, READ, 1, SIZE, RDMA, list, 3), 67, 1, 3);
	strip_channel(add_placed(&wanted, READ, 1, SIZE, RDMA, list, 3));
	poke(wanted.data, 67, 1, 1);
	expect_request();
}

CASE(rdma_transform_is_named)
{
	for (int transform = 0; transform <= 2; transform += 2) {
		add_transform_reply(&in, transform);
		expect_reply();
		add_encrypted(&in, SIZE);
		expect_reply();
	}
	add_transform_reply(&in, 1);
	expect_reply();
	ask_to_read(1, RDMA);
	add_encrypted(&in, SIZE);
	expect_fault(false, GATEWAY_REASON_RDMA_TRANSFORM);
}

static void add_encrypted_for(uint64_t session, uint32_t size)
{
	add_encrypted(&in, 52 + size);
	poke(in.data, 44, 8, session);
}

CASE(encrypted_reply_to_a_plain_request_is_named)
{
	ask_to_read(1, RDMA);
	add_encrypted_for(7, SIZE);
	expect_reply();
	/* An oplock break and a lease break */
	for (uint32_t size = 88; size <= 108; size += 20) {
		add_encrypted_for(0, size);
		expect_reply();
	}
	add_encrypted_for(0, SIZE);
	expect_fault(false, GATEWAY_REASON_ENCRYPTED_REPLY);

	/* A client may use a plain and an encrypted share at once. */
	ask_to_read(2, RDMA);
	add_encrypted_for(0, SIZE);
	expect_request();
	add_encrypted_for(0, SIZE);
	expect_reply();
}

CASE(opaque_messages_must_fit)
{
	translator.core.max_reply = translator.core.max_request = SIZE;
	add_encrypted(&in, SIZE);
	expect_request();
	add_encrypted(&in, SIZE);
	expect_reply();
	assert_int_equal(counters[GATEWAY_COUNTER_OPAQUE], 2);
	add_encrypted(&in, SIZE + 1);
	expect_fault(false, GATEWAY_REASON_REPLY_TOO_LARGE);
	add_encrypted(&in, SIZE + 1);
	expect_fault(true, GATEWAY_REASON_REQUEST_TOO_LARGE);
}

CASE(malformed_messages_are_faults)
{
	static const uint32_t next[] = { 8, 56, 63, 80, 136, 141, 144, 0xfffffff8 };

	for (size_t i = 0; i < sizeof(next) / sizeof(next[0]); i++) {
		add_simple(&in, ECHO, 1, 0);
		add_simple(&in, ECHO, 2, 0);
		poke(in.data, 20, 4, next[i]);
		expect_fault(true, GATEWAY_REASON_BAD_REQUEST);
	}
	ask_to_read(1, RDMA);
	add_placed(&in, READ, 1, SIZE, RDMA, list, 3);
	expect_fault(true, GATEWAY_REASON_BAD_REQUEST);

	ask_to_read(1, RDMA);
	add_read_reply(&in, 1, pattern, SIZE + 1);
	expect_fault(false, GATEWAY_REASON_BAD_REPLY);
	for (int offset = 79; offset <= 81; offset += 2) {
		ask_to_read(1, RDMA);
		poke(add_read_reply(&in, 1, pattern, SIZE), 66, 1, offset);
		expect_fault(false, GATEWAY_REASON_BAD_REPLY);
	}
}

CASE(many_requests_pause_input)
{
	for (uint64_t i = 0; i < 8192; i++) {
		assert_false(smbrdma_translator_full(&translator.core));
		ask_to_read(i * 16, RDMA);
	}
	assert_true(smbrdma_translator_full(&translator.core));
	add_error(&in, READ, 4000 * 16, STATUS_END_OF_FILE);
	expect_reply();
	assert_false(smbrdma_translator_full(&translator.core));
}

CASE(many_descriptors_pause_input)
{
	enum {
		COUNT = 2048
	};
	static struct smbrdma_descriptor many[COUNT];

	for (size_t i = 0; i < COUNT; i++)
		many[i] = (struct smbrdma_descriptor){ htole64(i), htole32(TOKEN), htole32(1) };
	for (uint64_t id = 0; id < 4 * 262144 / COUNT; id++) {
		assert_int_equal(smbrdma_translator_full(&translator.core), id >= 262144 / COUNT);
		add_placed(&in, READ, id, COUNT, RDMA, many, COUNT);
		strip_channel(add_placed(&wanted, READ, id, COUNT, RDMA, many, COUNT));
		expect_request();
	}
	add_placed(&in, READ, UINT32_MAX, COUNT, RDMA, many, COUNT);
	expect_fault(true, GATEWAY_REASON_BAD_REQUEST);
}

CASE(chosen_ids_share_no_bucket)
{
	/* The inverse of the hash's multiplier, whose small multiples would all hash to 0 */
	const uint64_t step = 0xf1de83e19937733dULL;
	struct smb2_pending_table *table = &translator.core.pending;

	for (uint64_t i = 1; i <= 1024; i++)
		ask_to_read(i * step, RDMA);
	for (size_t i = 0; i < 1 << SMB2_PENDING_HASH_BITS; i++) {
		int length = 0;

		for (struct smb2_pending *entry = table->buckets[i]; entry; entry = entry->next)
			length++;
		assert_in_range(length, 0, 64);
	}
}

CASE(breaks_are_kept_until_acknowledged)
{
	for (int key = 0; key < 3; key++) {
		add_lease_break(&in, key ? 5 : 4);
		expect_reply();
	}
	assert_int_equal(translator.breaks.count, 2);
	add_lease_ack(&in, 1, 4);
	expect_request();
	assert_int_equal(translator.breaks.count, 1);
	assert_int_equal(peek(translator.breaks.entries[0].message, 72, 8), 5);

	for (int second = 0; second <= LEASE_BREAK_TIMEOUT_SEC; second++) {
		assert_int_equal(translator.breaks.count, 1);
		lease_breaks_age(&translator.breaks);
	}
	assert_int_equal(translator.breaks.count, 0);
}

static void want_exposed(int command, uint64_t id, uint32_t length, int channel)
{
	struct smbrdma_descriptor payload = { 0, htole32(FLAT_RKEY), htole32(length) };

	add_placed(&wanted, command, id, length, channel, &payload, 1);
}

static void offload_read(uint64_t id)
{
	add_read(&in, id, SIZE);
	want_exposed(READ, id, SIZE, RDMA_INVALIDATE);
	expect_request();
}

CASE(large_read_is_offloaded)
{
	offload_read(1);
	add_error(&in, READ, 1, STATUS_PENDING);
	expect_reply();
	assert_int_equal(flat_held_payloads, 1);

	memcpy(flat_memory, pattern, SIZE);
	add_placed_reply(&in, 1, SIZE - 2);
	add_simple(&in, CLOSE, 2, REPLY);
	add_read_reply(&wanted, 1, pattern, SIZE - 2);
	add_simple(&wanted, CLOSE, 2, REPLY);
	expect_reply();
	assert_int_equal(flat_held_payloads, 0);
}

CASE(large_write_is_offloaded)
{
	negotiate(0x300);
	add_write(&in, 1, pattern, SIZE);
	add_simple(&in, CLOSE, 2, 0);
	want_exposed(WRITE, 1, SIZE, RDMA);
	add_simple(&wanted, CLOSE, 2, 0);
	expect_request();
	assert_memory_equal(flat_memory, pattern, SIZE);
	add_write_reply(&in, 1, SIZE);
	expect_reply();
	assert_int_equal(flat_held_payloads, 0);
	assert_int_equal(counters[GATEWAY_COUNTER_PLACED_WRITE_BYTES], SIZE);

	/* Below the threshold, but too large for one message */
	translator.core.max_request = 1000;
	add_write(&in, 3, pattern, 889);
	want_exposed(WRITE, 3, 889, RDMA);
	expect_request();
}

CASE(what_cannot_be_inline_is_placed_below_the_threshold)
{
	translator.placement_threshold = UINT32_MAX;
	add_read(&in, 1, SIZE);
	expect_request();

	translator.max_inline_reply = 80 + SIZE;
	translator.core.max_request = 112 + SIZE;
	add_read(&in, 2, SIZE);
	expect_request();
	add_write(&in, 3, pattern, SIZE);
	expect_request();

	add_read(&in, 6, SIZE / 2);
	add_read(&in, 7, SIZE / 2);
	want_exposed(READ, 6, SIZE / 2, RDMA_INVALIDATE);
	want_exposed(READ, 7, SIZE / 2, RDMA_INVALIDATE);
	expect_request();

	translator.max_inline_reply--;
	translator.core.max_request--;
	offload_read(4);
	add_write(&in, 5, pattern, SIZE);
	want_exposed(WRITE, 5, SIZE, RDMA_INVALIDATE);
	expect_request();
}

CASE(oversized_request_is_cut_to_its_header)
{
	translator.core.max_transfer = SIZE - 1;
	translator.core.max_request = 111 + SIZE;
	for (int flags = 0; flags <= SIGNED; flags += SIGNED) {
		poke(add_write(&in, 1, pattern, SIZE), 16, 4, flags);
		add_simple(&in, CLOSE, 2, flags);
		poke(add_write(&wanted, 1, pattern, 0), 16, 4, flags);
		poke(wanted.data, 68, 4, SIZE);
		spoil(wanted.data);
		add_simple(&wanted, CLOSE, 2, flags);
		expect_request();
	}
	assert_int_equal(counters[GATEWAY_COUNTER_OVERSIZED_REQUESTS], 2);
	add_encrypted(&in, 112 + SIZE);
	expect_fault(true, GATEWAY_REASON_REQUEST_TOO_LARGE);
}

CASE(oversized_read_fails_unless_the_file_ends)
{
	translator.core.max_transfer = SIZE;
	translator.max_inline_reply = 80 + SIZE;
	for (int length = SIZE - 1; length <= SIZE; length++) {
		poke(add_read(&in, 1, SIZE + 1), 67, 1, 2);
		add_read(&wanted, 1, SIZE);
		expect_request();
		add_read_reply(&in, 1, pattern, length);
		if (length == SIZE)
			add_error(&wanted, READ, 1, STATUS_INVALID_PARAMETER);
		expect_reply();
	}
	assert_int_equal(counters[GATEWAY_COUNTER_OVERSIZED_REPLIES], 1);
	assert_int_equal(translator.core.pending.count, 0);
}

CASE(compression_is_named_or_declined)
{
	poke(add_read(&in, 1, SIZE), 67, 1, 2);
	want_exposed(READ, 1, SIZE, RDMA_INVALIDATE);
	expect_request();

	add_encrypted(&in, SIZE);
	in.data[0] = 0xfc;
	assert_true(end.logged_on);
	expect_fault(true, GATEWAY_REASON_COMPRESSED_REQUEST);
}

CASE(others_stay_inline)
{
	add_read(&in, 1, 4095);
	add_read(&in, 2, 65537);
	add_write(&in, 3, pattern, 4095);
	poke(add_read(&in, 4, SIZE), 16, 4, SIGNED);
	poke(add_write(&in, 5, pattern, SIZE), 16, 4, SIGNED);
	poke(add_write(&in, 6, pattern, SIZE), 68, 4, SIZE + 1);
	expect_request();
	negotiate(0x210);
	add_read(&in, 7, SIZE);
	expect_request();
	assert_int_equal(flat_held_payloads, 0);
}

CASE(server_may_decline_but_not_overstate)
{
	offload_read(1);
	add_read_reply(&in, 1, pattern, 100);
	expect_reply();
	offload_read(2);
	add_error(&in, READ, 2, STATUS_END_OF_FILE);
	expect_reply();
	assert_int_equal(flat_held_payloads, 0);

	offload_read(3);
	add_placed_reply(&in, 3, SIZE + 1);
	expect_fault(false, GATEWAY_REASON_BAD_REPLY);
	offload_read(4);
	poke(add_placed_reply(&in, 4, SIZE), 16, 4, REPLY | SIGNED);
	expect_fault(false, GATEWAY_REASON_SIGNED_PLACEMENT);
}

#define LISTENER(name) cmocka_unit_test_setup_teardown(name, as_listener, finish)
#define CONNECTOR(name) cmocka_unit_test_setup_teardown(name, as_connector, finish)

int main(void)
{
	const struct CMUnitTest tests[] = {
		LISTENER(read_is_placed),
		LISTENER(short_read_places_only_its_data),
		LISTENER(pipe_overflow_has_data),
		LISTENER(interim_keeps_and_error_invalidates),
		LISTENER(write_is_fetched),
		LISTENER(nothing_is_fetched_before_a_logon),
		LISTENER(only_the_needed_bytes_are_asked_for),
		LISTENER(compound_is_rechained),
		LISTENER(invalid_requests_are_left_to_fail),
		LISTENER(channel_must_suit_the_dialect),
		LISTENER(signed_channel_request_fails_alone),
		LISTENER(signed_reply_is_never_placed),
		LISTENER(oversized_reply_becomes_an_error),
		LISTENER(write_that_would_overflow_a_frame_fails_alone),
		LISTENER(loose_links_are_followed),
		LISTENER(placed_read_asks_for_no_compression),
		LISTENER(rdma_transform_is_named),
		LISTENER(encrypted_reply_to_a_plain_request_is_named),
		LISTENER(opaque_messages_must_fit),
		LISTENER(malformed_messages_are_faults),
		LISTENER(many_requests_pause_input),
		LISTENER(many_descriptors_pause_input),
		LISTENER(chosen_ids_share_no_bucket),
		LISTENER(breaks_are_kept_until_acknowledged),
		CONNECTOR(large_read_is_offloaded),
		CONNECTOR(large_write_is_offloaded),
		CONNECTOR(what_cannot_be_inline_is_placed_below_the_threshold),
		CONNECTOR(oversized_request_is_cut_to_its_header),
		CONNECTOR(oversized_read_fails_unless_the_file_ends),
		CONNECTOR(compression_is_named_or_declined),
		CONNECTOR(others_stay_inline),
		CONNECTOR(server_may_decline_but_not_overstate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
