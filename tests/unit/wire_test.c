// SPDX-License-Identifier: GPL-2.0
// sources: kmod/proto/wire.c
#include <endian.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "proto/wire.h"

#define CASE(name) static void name(void **unused __attribute__((unused)))
#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define REASON(name) SMBRDMA_REASON_##name
#define FRAGMENTED 0x20000

static const struct smbrdma_terms own = {
	.credits_requested = 255,
	.send_size = 1364,
	.receive_size = 8192,
	.max_receive_message = FRAGMENTED,
	.max_read_write_size = 0x800000,
};

/* What @own amounts to on the wire, spelled out from [MS-SMBD] */
static const char request_bytes[] = "\0\1\0\1\0\0\xff\0"
				    "\x54\5\0\0\0\x20\0\0\0\0\2\0";
static const char response_bytes[] = "\0\1\0\1\0\1\0\0\xff\0\x08\0\0\0\0\0"
				     "\0\0\x80\0\x54\5\0\0\0\x20\0\0\0\0\2\0";
static const char header_bytes[] = "\2\1\4\3\1\0\0\0\x10\x27\0\0\x18\0\0\0\x64\0\0\0\0\0\0\0";

/* A sound message with one field overwritten */
struct edit {
	u32 offset, width, value;
	enum smbrdma_reason reason;
};

/* It has exactly @size bytes, so that the sanitizer sees any read past them. */
static u8 *edited(const char *sound, size_t sound_size, u32 size, const struct edit *edit)
{
	u8 *message = calloc(1, size);

	memcpy(message, sound, size < sound_size ? size : sound_size);
	for (u32 i = 0; edit && i < edit->width; i++)
		message[edit->offset + i] = edit->value >> 8 * i;
	return message;
}

static enum smbrdma_reason parse_request(u32 size, const struct edit *edit,
					 struct smbrdma_terms *terms)
{
	u8 *message = edited(request_bytes, 20, size, edit);
	enum smbrdma_reason reason;

	*terms = own;
	reason = smbrdma_parse_request(message, size, terms);
	free(message);
	return reason;
}

static enum smbrdma_reason parse_response(u32 size, const struct edit *edit,
					  struct smbrdma_terms *terms)
{
	u8 *message = edited(response_bytes, 32, size, edit);
	enum smbrdma_reason reason;

	*terms = own;
	reason = smbrdma_parse_response(message, size, terms);
	free(message);
	return reason;
}

static enum smbrdma_reason parse_header(u32 size, const struct edit *edit)
{
	u8 *message = edited(header_bytes, 24, size, edit);
	struct smbrdma_header header;
	enum smbrdma_reason reason = smbrdma_parse_header(message, size, &own, &header);

	free(message);
	return reason;
}

CASE(layouts)
{
	struct smbrdma_header header = { 0x102, 0x304, true, 10000, 0, 100 };
	u8 out[32];

	memset(out, 0xff, sizeof(out));
	assert_int_equal(smbrdma_build_header(out, &header), 24);
	assert_memory_equal(out, header_bytes, 24);
	assert_int_equal(smbrdma_build_request(out, &own), 20);
	assert_memory_equal(out, request_bytes, 20);
	assert_int_equal(smbrdma_build_response(out, &own, 8), 32);
	assert_memory_equal(out, response_bytes, 32);
	assert_int_equal(smbrdma_build_refusal(out, SMBRDMA_STATUS_NOT_SUPPORTED), 32);
	assert_memory_equal(out, (u8[32]){ "\0\1\0\1\0\0\0\0\0\0\0\0\xbb\0\0\xc0" }, 32);
	assert_int_equal(smbrdma_build_header(out,
					      &(struct smbrdma_header){ 1, 2, false, 0, 0, 0 }),
			 20);
	assert_memory_equal(out, (u8[20]){ "\1\0\2" }, 20);
	assert_int_equal(smbrdma_build_depths(out, &(struct smbrdma_depths){ 32, 1 }), 8);
	assert_memory_equal(out, "\0\0\0\x20\0\0\0\1", 8);
}

CASE(request_fields_at_and_past_their_limits)
{
	const struct edit edits[] = {
		{ 0, 2, 0, REASON(NONE) },
		{ 0, 2, 0x101, REASON(BAD_VERSION) },
		{ 2, 2, 0xffff, REASON(NONE) },
		{ 2, 2, 0xff, REASON(BAD_VERSION) },
		{ 4, 2, 0xffff, REASON(NONE) },
		{ 6, 2, 1, REASON(NONE) },
		{ 6, 2, 0, REASON(NO_CREDITS_REQUESTED) },
		{ 8, 4, 0, REASON(NONE) },
		{ 12, 4, 128, REASON(NONE) },
		{ 12, 4, 127, REASON(BAD_RECEIVE_SIZE) },
		{ 16, 4, UINT32_MAX, REASON(NONE) },
		{ 16, 4, FRAGMENTED - 1, REASON(BAD_FRAGMENTED_SIZE) },
	};
	struct smbrdma_terms terms;

	for (u32 size = 1; size < 40; size++)
		assert_int_equal(parse_request(size, NULL, &terms),
				 size < 20 ? REASON(SHORT_MESSAGE) : REASON(NONE));
	for (size_t i = 0; i < COUNT(edits); i++)
		assert_int_equal(parse_request(20, &edits[i], &terms), edits[i].reason);
}

CASE(response_fields_at_and_past_their_limits)
{
	const struct edit edits[] = {
		{ 4, 2, 0xff, REASON(BAD_VERSION) },
		{ 4, 2, 0x101, REASON(BAD_VERSION) },
		{ 6, 2, 0xffff, REASON(NONE) },
		{ 8, 2, 0, REASON(NO_CREDITS_REQUESTED) },
		{ 10, 2, 0xffff, REASON(NONE) },
		{ 10, 2, 0, REASON(NO_CREDITS_GRANTED) },
		{ 12, 4, 1U << 31, REASON(NEGOTIATE_REFUSED) },
		{ 16, 4, 0, REASON(NONE) },
		{ 20, 4, 8192, REASON(NONE) },
		{ 20, 4, 8193, REASON(BAD_SEND_SIZE) },
		{ 24, 4, 128, REASON(NONE) },
		{ 24, 4, 127, REASON(BAD_RECEIVE_SIZE) },
		{ 28, 4, FRAGMENTED - 1, REASON(BAD_FRAGMENTED_SIZE) },
	};
	struct smbrdma_terms terms;

	for (u32 size = 1; size < 40; size++)
		assert_int_equal(parse_response(size, NULL, &terms),
				 size < 32 ? REASON(SHORT_MESSAGE) : REASON(NONE));
	for (size_t i = 0; i < COUNT(edits); i++)
		assert_int_equal(parse_response(32, &edits[i], &terms), edits[i].reason);
}

CASE(header_fields_at_and_past_their_limits)
{
	const struct edit edits[] = {
		{ 0, 2, 0, REASON(NO_CREDITS_REQUESTED) },
		{ 4, 4, UINT32_MAX, REASON(NONE) },
		{ 8, 4, FRAGMENTED - 100, REASON(NONE) },
		{ 8, 4, FRAGMENTED - 99, REASON(MESSAGE_TOO_LARGE) },
		{ 8, 4, -100U, REASON(MESSAGE_TOO_LARGE) },
		{ 12, 4, 16, REASON(BAD_DATA_OFFSET) },
		{ 12, 4, 28, REASON(BAD_DATA_OFFSET) },
		{ 12, 4, 32, REASON(BAD_DATA_LENGTH) },
		{ 12, 4, -8U, REASON(BAD_DATA_LENGTH) },
		{ 16, 4, 0, REASON(NONE) },
		{ 16, 4, 101, REASON(BAD_DATA_LENGTH) },
		{ 16, 4, -24U, REASON(BAD_DATA_LENGTH) },
	};

	assert_int_equal(parse_header(19, NULL), REASON(SHORT_MESSAGE));
	assert_int_equal(parse_header(8192, NULL), REASON(NONE));
	assert_int_equal(parse_header(8193, NULL), REASON(LONG_MESSAGE));
	for (size_t i = 0; i < COUNT(edits); i++)
		assert_int_equal(parse_header(124, &edits[i]), edits[i].reason);
}

CASE(depths_in_either_byte_order)
{
	struct smbrdma_depths depths;

	assert_false(smbrdma_parse_depths(NULL, 8, &depths));
	assert_false(smbrdma_parse_depths("1234567", 7, &depths));
	for (u32 depth = 0; depth <= 255; depth++) {
		const u32 words[] = { htobe32(depth), htole32(255 - depth) };

		assert_true(smbrdma_parse_depths(words, sizeof(words), &depths));
		assert_int_equal(depths.ird, depth);
		assert_int_equal(depths.ord, 255 - depth);
	}
}

static u32 random_between(u32 least, u32 most)
{
	return least + random() % (most - least + 1);
}

static struct smbrdma_terms random_offer(void)
{
	return (struct smbrdma_terms){
		.credits_requested = random_between(1, 4096),
		.send_size = random_between(128, 32768),
		.receive_size = random_between(128, 32768),
		.max_receive_message = random_between(FRAGMENTED, SMBRDMA_MAX_MESSAGE),
		.max_read_write_size = random_between(65536, 1U << 24),
	};
}

CASE(any_two_offers_agree)
{
	srandom(1);
	for (int round = 0; round < 100000; round++) {
		const struct smbrdma_terms first = random_offer(), second = random_offer();
		struct smbrdma_terms connector = first, acceptor = second;
		u8 wire[32];

		assert_int_equal(smbrdma_parse_request(wire,
						       smbrdma_build_request(wire, &connector),
						       &acceptor),
				 0);
		assert_int_equal(smbrdma_parse_response(wire,
							smbrdma_build_response(wire, &acceptor, 3),
							&connector),
				 0);
		assert_int_equal(connector.send_size, min(first.send_size, second.receive_size));
		assert_int_equal(acceptor.send_size, min(second.send_size, first.receive_size));
		assert_int_equal(connector.receive_size, acceptor.send_size);
		assert_int_equal(acceptor.receive_size, connector.send_size);
		assert_int_equal(connector.max_send_message, second.max_receive_message);
		assert_int_equal(acceptor.max_send_message, first.max_receive_message);
		assert_int_equal(connector.max_read_write_size,
				 min(first.max_read_write_size, second.max_read_write_size));
		assert_int_equal(connector.peer_credit_target, second.credits_requested);
		assert_int_equal(acceptor.peer_credit_target, first.credits_requested);
		assert_int_equal(connector.credits_granted, 3);
	}
}

static enum smbrdma_reason pass_fragment(u32 *missing, u32 length, u32 remaining)
{
	struct smbrdma_header sent = { .credits_requested = 1,
				       .remaining = remaining,
				       .length = length };
	struct smbrdma_header seen;
	u8 wire[8192];
	u32 size = smbrdma_build_header(wire, &sent) + length;

	return smbrdma_parse_header(wire, size, &own, &seen) ?:
							       smbrdma_check_fragment(missing, &seen);
}

CASE(any_cutting_reassembles_and_any_miscount_is_caught)
{
	u32 missing = 0;

	srandom(2);
	for (int round = 0; round < 3000; round++) {
		u32 left = random_between(1, FRAGMENTED >> random() % 16);

		while (left) {
			u32 length = random() % 8 ? random_between(1, min(left, 8168U)) : 0;
			u32 before = missing, wrong = random_between(0, 2 * left);

			if (missing && wrong != left - length && length + wrong)
				assert_int_not_equal(pass_fragment(&missing, length, wrong), 0);
			assert_int_equal(pass_fragment(&missing, 0, 0), 0);
			assert_int_equal(missing, before);

			left -= length;
			assert_int_equal(pass_fragment(&missing, length, left), 0);
			assert_int_equal(missing, left);
		}
	}
}

CASE(any_range_is_located_as_a_walk_by_bytes_finds_it)
{
	srandom(3);
	for (int round = 0; round < 100000; round++) {
		u32 count = random_between(0, 8), offset = random() % 20,
		    length = random_between(1, 20);
		struct smbrdma_descriptor list[8] = {};
		u32 entry_of[40], skip_of[40], total = 0;
		struct smbrdma_span span;

		for (u32 i = 0; i < count; i++) {
			u32 size = random_between(0, 5);

			list[i].length = htole32(size);
			for (u32 byte = 0; byte < size; byte++, total++) {
				entry_of[total] = i;
				skip_of[total] = byte;
			}
		}
		assert_int_equal(smbrdma_locate(list, count, offset, length, &span),
				 offset + length <= total);
		if (offset + length > total)
			continue;
		assert_int_equal(span.first, entry_of[offset]);
		assert_int_equal(span.skip, skip_of[offset]);
		assert_int_equal(span.first + span.count - 1, entry_of[offset + length - 1]);
	}
}

CASE(huge_descriptors_do_not_wrap)
{
	struct smbrdma_descriptor list[] = {
		{ .length = UINT32_MAX },
		{ .length = UINT32_MAX },
		{ .offset = htole64(-10ULL), .length = htole32(10) },
	};
	struct smbrdma_span span;

	assert_true(smbrdma_locate(list, 3, 2ULL * UINT32_MAX - 1, 11, &span));
	assert_int_equal(span.skip, UINT32_MAX - 1);
	assert_false(smbrdma_locate(list, 3, UINT64_MAX, 1, &span));
	list[2].length = htole32(11);
	assert_false(smbrdma_locate(list, 3, 2ULL * UINT32_MAX, 11, &span));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(layouts),
		cmocka_unit_test(request_fields_at_and_past_their_limits),
		cmocka_unit_test(response_fields_at_and_past_their_limits),
		cmocka_unit_test(header_fields_at_and_past_their_limits),
		cmocka_unit_test(depths_in_either_byte_order),
		cmocka_unit_test(any_two_offers_agree),
		cmocka_unit_test(any_cutting_reassembles_and_any_miscount_is_caught),
		cmocka_unit_test(any_range_is_located_as_a_walk_by_bytes_finds_it),
		cmocka_unit_test(huge_descriptors_do_not_wrap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
