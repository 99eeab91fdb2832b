// SPDX-License-Identifier: GPL-2.0
// sources: ctl/commands/perf/latency.c ctl/commands/perf/layout.c ctl/commands/perf/wire.c ctl/lib/*.c
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "commands/perf/latency.h"
#include "commands/perf/layout.h"
#include "commands/perf/wire.h"
#include "lib/util.h"

static void percentiles_are_within_a_percent(void **state __always_unused)
{
	static struct latency halves[2], total;

	for (uint64_t i = 1; i <= 100000; i++)
		latency_add(&halves[i % 2], i * 1000);
	latency_merge(&total, &halves[0]);
	latency_merge(&total, &halves[1]);
	assert_int_equal(total.least, 1000);
	assert_int_equal(total.most, 100000000);
	for (unsigned int permille = 1; permille <= 1000; permille++)
		assert_in_range(latency_percentile(&total, permille), permille * 99000,
				permille * 101000);
}

static void extreme_times_fit(void **state __always_unused)
{
	static struct latency latency;

	latency_add(&latency, 0);
	latency_add(&latency, UINT64_MAX);
	assert_int_equal(latency_percentile(&latency, 500), 0);
	assert_true(latency_percentile(&latency, 999) > UINT64_MAX / 100 * 99);
}

static void verification_sees_every_byte(void **state __always_unused)
{
	uint8_t data[45];

	perf_fill(data, sizeof(data), 0);
	assert_true(perf_matches(data, sizeof(data), 0));
	assert_false(perf_matches(data, sizeof(data), 1));
	assert_false(perf_matches(data + 8, sizeof(data) - 8, 0));
	assert_false(perf_matches((uint8_t[8]){}, 8, 0));
	for (size_t i = 0; i < sizeof(data); i++) {
		data[i] ^= 1;
		assert_false(perf_matches(data, sizeof(data), 0));
		data[i] ^= 1;
	}
}

static uint8_t *painted(const struct layout *layout, enum layout_image image)
{
	uint8_t *buffer = checked(malloc(layout_span(layout)));

	assert_true(layout_is_valid(layout));
	layout_paint(layout, buffer, image, 7);
	return buffer;
}

static void a_scattered_copy_verifies_only_if_exact(void **state __always_unused)
{
	const struct layout whole = { .size = 1001, .offset = 1, .pieces = 1 };
	const struct layout parts = { .size = 1001, .offset = 4095, .pieces = 17 };
	uint8_t *source = painted(&whole, LAYOUT_SOURCE),
		*sink = painted(&parts, LAYOUT_EMPTY_SINK);
	const uint8_t *from = source + layout_piece_start(&whole, 0);
	struct error error;

	assert_int_equal(layout_verify_sink(&parts, sink, 7, &error), -EBADMSG);
	assert_non_null(strstr(error.text, "1001 wrong bytes; byte 0 "));
	for (uint32_t piece = 0; piece < parts.pieces; piece++) {
		memcpy(sink + layout_piece_start(&parts, piece), from,
		       layout_piece_size(&parts, piece));
		from += layout_piece_size(&parts, piece);
	}
	assert_int_equal(layout_verify_sink(&parts, sink, 7, &error), 0);
	assert_int_equal(layout_verify_sink(&parts, sink, 8, &error), -EBADMSG);

	/* A transfer that starts a byte early brings the source's guard along. */
	sink[layout_piece_start(&parts, 0) - 1] = *source;
	assert_int_equal(layout_verify_sink(&parts, sink, 7, &error), -EBADMSG);
	assert_non_null(strstr(error.text, "1 wrong byte; byte -1 "));
	free(source);
	free(sink);
}

static void layouts_are_bounded(void **state __always_unused)
{
	const struct layout largest = { LAYOUT_MAX_SIZE, LAYOUT_MAX_OFFSET, LAYOUT_MAX_PIECES,
					LAYOUT_MAX_SKIP };
	const struct layout wrong[] = {
		{ 0, 0, 1, 0 },
		{ 1, 0, 0, 0 },
		{ 1, 0, 2, 0 },
		{ LAYOUT_MAX_SIZE + 1, 0, 1, 0 },
		{ 100, LAYOUT_MAX_OFFSET + 1, 1, 0 },
		{ 100, 0, LAYOUT_MAX_PIECES + 1, 0 },
		{ 100, 0, 1, LAYOUT_MAX_SKIP + 1 },
	};

	free(painted(&largest, LAYOUT_EMPTY_SINK));
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_false(layout_is_valid(&wrong[i]));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(percentiles_are_within_a_percent),
		cmocka_unit_test(extreme_times_fit),
		cmocka_unit_test(verification_sees_every_byte),
		cmocka_unit_test(a_scattered_copy_verifies_only_if_exact),
		cmocka_unit_test(layouts_are_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
