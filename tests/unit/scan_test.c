// SPDX-License-Identifier: GPL-2.0
// sources: kmod/proto/scan.c
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "proto/scan.h"
#include "proto/smb2.h"

#define CASE(name) static void name(void **unused __attribute__((unused)))

static u8 message[2048];
static u32 length, last;
static struct smbrdma_sight sights[16];

/* Appends an element, whose MessageId is its offset. */
static u8 *add(u16 command, u32 size, u32 flags)
{
	u8 *element = memset(message + length, 0, size);

	if (length)
		put_le32(message + last + SMB2_HEADER_NEXT, length - last);
	put_le32(element, SMB2_PROTOCOL_PLAIN);
	put_le16(element + SMB2_HEADER_COMMAND, command);
	put_le32(element + SMB2_HEADER_FLAGS, flags);
	put_le32(element + SMB2_HEADER_MESSAGE_ID, length);
	last = length;
	length += size;
	return element;
}

/* Scans the message in pieces of @step bytes, and returns the number of sights. */
static u32 scan_by(u32 step)
{
	static struct smbrdma_scan scan;
	u32 count = 0;

	for (u32 at = 0; at < length; at += step) {
		u32 size = min(step, length - at);
		u8 *copy = memcpy(malloc(size), message + at, size);
		struct smbrdma_piece piece = { copy, size, length - at - size };

		while (smbrdma_scan_next(&scan, &piece, &sights[count]))
			count++;
		free(copy);
	}
	return count;
}

static int forget(void **unused __attribute__((unused)))
{
	length = 0;
	return 0;
}

CASE(a_compound_is_the_same_in_pieces_of_any_size)
{
	add(13, 72, 0);
	put_le32(add(SMB2_WRITE, 600, 0) + 68, 488);
	put_le32(add(SMB2_LOCK, 112, 0) + 104, 0x2);
	put_le32(add(SMB2_READ, 113, 0) + 68, 1 << 20);

	for (u32 step = 1; step <= length; step++) {
		assert_int_equal(scan_by(step), 4);
		for (int i = 0; i < 4; i++) {
			assert_int_equal(sights[i].kind, SMBRDMA_SIGHT_REQUEST);
			assert_int_equal(sights[i].id, ((u32[]){ 0, 72, 672, 784 })[i]);
			assert_int_equal(sights[i].command, ((u32[]){ 13, 9, 10, 8 })[i]);
			assert_int_equal(sights[i].bytes, ((u32[]){ 0, 488, 0, 1 << 20 })[i]);
			assert_int_equal(sights[i].waits, i == 2);
		}
	}
}

CASE(only_some_requests_wait_by_design)
{
	add(SMB2_CHANGE_NOTIFY, 96, 0);
	put_le32(add(SMB2_LOCK, 112, 0) + 104, 0x1);
	put_le32(add(SMB2_IOCTL, 120, 0) + 68, 0x00110018);
	put_le32(add(SMB2_IOCTL, 120, 0) + 68, 0x0011c017);
	put_le32(add(SMB2_LOCK, 112, 0) + 104, 0x12);
	put_le32(add(SMB2_LOCK, 112, 0) + 104, 0x4);
	put_le32(add(SMB2_IOCTL, 120, 0) + 68, 0x001440f2);
	add(SMB2_LOCK, 104, 0);
	add(SMB2_READ, 64, 0);

	assert_int_equal(scan_by(length), 9);
	for (int i = 0; i < 9; i++)
		assert_int_equal(sights[i].waits, i < 4);
}

CASE(a_placed_write_has_its_size_in_remaining_bytes)
{
	u8 *write = add(SMB2_WRITE, 128, 0);

	put_le32(write + 100, 1 << 20);
	assert_int_equal(scan_by(5), 1);
	assert_int_equal(sights[0].bytes, 0);
	put_le32(write + 96, 2);
	assert_int_equal(scan_by(5), 1);
	assert_int_equal(sights[0].bytes, 1 << 20);
}

CASE(only_an_asynchronous_pending_reply_is_interim)
{
	put_le32(add(SMB2_READ, 80, 0x3) + 8, 0x103);
	put_le32(add(SMB2_READ, 80, 0x1) + 8, 0x103);
	put_le32(add(SMB2_READ, 80, 0x3) + 8, 0xc0000011);

	assert_int_equal(scan_by(length), 3);
	assert_int_equal(sights[0].kind, SMBRDMA_SIGHT_INTERIM);
	assert_int_equal(sights[1].kind, SMBRDMA_SIGHT_REPLY);
	assert_int_equal(sights[2].kind, SMBRDMA_SIGHT_REPLY);
	assert_int_equal(sights[2].status, 0xc0000011);
}

CASE(a_bad_next_command_ends_the_compound)
{
	static const u32 offsets[] = { 1, 63, 160, 161, U32_MAX };

	add(13, 80, 0);
	add(13, 80, 0);
	for (size_t i = 0; i < sizeof(offsets) / sizeof(*offsets); i++) {
		put_le32(message + SMB2_HEADER_NEXT, offsets[i]);
		assert_int_equal(scan_by(7), 1);
	}
	put_le32(message + SMB2_HEADER_NEXT, 152);
	assert_int_equal(scan_by(7), 2);
	assert_int_equal(sights[1].kind, SMBRDMA_SIGHT_FOREIGN);
}

CASE(only_a_whole_message_is_opaque)
{
	add(13, 80, 0);
	add(13, 80, 0)[0] = 0xfd;
	assert_int_equal(scan_by(3), 2);
	assert_int_equal(sights[1].kind, SMBRDMA_SIGHT_FOREIGN);

	message[0] = 0xfd;
	assert_int_equal(scan_by(3), 1);
	assert_int_equal(sights[0].kind, SMBRDMA_SIGHT_ENCRYPTED);
	message[0] = 0xfc;
	assert_int_equal(scan_by(3), 1);
	assert_int_equal(sights[0].kind, SMBRDMA_SIGHT_COMPRESSED);
}

CASE(a_short_header_is_foreign)
{
	add(13, 64, 0);
	while (--length) {
		assert_int_equal(scan_by(5), 1);
		assert_int_equal(sights[0].kind, SMBRDMA_SIGHT_FOREIGN);
	}
}

CASE(warnings_and_expected_errors_are_no_errors)
{
	assert_true(smbrdma_status_is_error(0xc0000022));
	assert_false(smbrdma_status_is_error(0x80000006));
	assert_false(smbrdma_status_is_error(0xc0000016));
	assert_false(smbrdma_status_is_error(0xc0000120));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_compound_is_the_same_in_pieces_of_any_size, forget),
		cmocka_unit_test_setup(only_some_requests_wait_by_design, forget),
		cmocka_unit_test_setup(a_placed_write_has_its_size_in_remaining_bytes, forget),
		cmocka_unit_test_setup(only_an_asynchronous_pending_reply_is_interim, forget),
		cmocka_unit_test_setup(a_bad_next_command_ends_the_compound, forget),
		cmocka_unit_test_setup(only_a_whole_message_is_opaque, forget),
		cmocka_unit_test_setup(a_short_header_is_foreign, forget),
		cmocka_unit_test(warnings_and_expected_errors_are_no_errors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
