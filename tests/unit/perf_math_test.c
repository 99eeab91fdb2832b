// SPDX-License-Identifier: GPL-2.0
// sources: ctl/commands/perf/latency.c ctl/commands/perf/wire.c ctl/lib/*.c
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "commands/perf/latency.h"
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(percentiles_are_within_a_percent),
		cmocka_unit_test(extreme_times_fit),
		cmocka_unit_test(verification_sees_every_byte),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
