// SPDX-License-Identifier: GPL-2.0
// sources: bpf/common/tally.c
/* The arithmetic of the tracing tools: buckets, percentiles and the filter. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>
#include <sys/socket.h>

#include "../../bpf/common/tally.h"

static void add(struct tally *tally, struct cell_key key, __u64 nsec, __u64 count)
{
	struct cell cell = {
		.key = key,
		.value = { .count = count,
			   .bytes = 10 * count,
			   .nsec = nsec * count,
			   .max_nsec = nsec },
	};

	if (!key.bucket)
		cell.key.bucket = bucket_of(nsec);
	tally_add(tally, &cell, 1);
}

static struct histogram only_histogram(const struct tally *tally)
{
	struct histogram histogram, next;
	size_t position = 0;

	assert_true(tally_next(tally, &position, &histogram));
	assert_false(tally_next(tally, &position, &next));
	return histogram;
}

static void rows_are_powers_of_two_microseconds(void **state __attribute__((unused)))
{
	assert_int_equal(bucket_of(0), 0);
	for (unsigned int row = 1; row < 48; row++) {
		__u64 first_nsec = 1000ULL << (row - 1);

		assert_int_equal(bucket_of(first_nsec), row * BUCKETS_PER_ROW);
		assert_int_equal(bucket_of(first_nsec - 1), row * BUCKETS_PER_ROW - 1);
	}
	assert_true(bucket_of(UINT64_MAX) / BUCKETS_PER_ROW < 64);
}

static void buckets_are_a_sixteenth_wide_at_most(void **state __attribute__((unused)))
{
	for (__u64 nsec = 1000; nsec < 1000000000000; nsec += nsec / 97)
		assert_true(bucket_of(nsec + nsec / 16 + 1) > bucket_of(nsec));
}

static void sizes_round_up(void **state __attribute__((unused)))
{
	assert_int_equal(size_order_of(0), 0);
	assert_int_equal(size_order_of(1), 0);
	assert_int_equal(size_order_of(2), 1);
	assert_int_equal(size_order_of(4096), 12);
	assert_int_equal(size_order_of(4097), 13);
	assert_int_equal(size_order_of(UINT32_MAX), 32);
}

static void percentiles_of_an_even_spread(void **state __attribute__((unused)))
{
	struct histogram histogram;
	struct tally tally = {};

	for (__u64 i = 0; i < 1000; i++)
		add(&tally, (struct cell_key){}, (i * 7 % 1000 + 1) * 1000, 1);
	histogram = only_histogram(&tally);
	assert_int_equal(histogram.timed.count, 1000);
	assert_int_equal(histogram.timed.nsec, 500500000);
	assert_int_equal(histogram.timed.max_nsec, 1000000);
	assert_in_range(histogram_percentile(&histogram, 50), 500000 * 15 / 16, 500000 * 17 / 16);
	assert_in_range(histogram_percentile(&histogram, 99), 990000 * 15 / 16, 1000000);
	tally_clear(&tally);
}

static void p99_moves_at_one_in_a_hundred(void **state __attribute__((unused)))
{
	struct histogram histogram;
	struct tally tally = {};

	add(&tally, (struct cell_key){}, 5000, 99);
	add(&tally, (struct cell_key){}, 7000000, 1);
	histogram = only_histogram(&tally);
	assert_int_equal(histogram_percentile(&histogram, 99), 5000);
	add(&tally, (struct cell_key){}, 7000000, 1);
	histogram = only_histogram(&tally);
	assert_int_equal(histogram_percentile(&histogram, 99), 7000000);
	assert_int_equal(histogram_percentile(&histogram, 50), 5000);
	tally_clear(&tally);
}

static void untimed_and_failed_stay_out_of_the_times(void **state __attribute__((unused)))
{
	struct histogram histogram;
	struct tally tally = {};

	add(&tally, (struct cell_key){ .bucket = BUCKET_FAILED }, 9000000000, 2);
	add(&tally, (struct cell_key){ .bucket = BUCKET_UNTIMED }, 0, 3);
	histogram = only_histogram(&tally);
	assert_int_equal(histogram_percentile(&histogram, 50), 0);

	add(&tally, (struct cell_key){}, 4000, 1);
	histogram = only_histogram(&tally);
	assert_int_equal(histogram.failed, 2);
	assert_int_equal(histogram.untimed, 3);
	assert_int_equal(histogram.timed.count, 1);
	assert_int_equal(histogram.timed.max_nsec, 4000);
	assert_int_equal(histogram.bytes, 40);
	assert_int_equal(histogram_percentile(&histogram, 99), 4000);
	tally_clear(&tally);
}

static void histograms_come_apart_and_in_order(void **state __attribute__((unused)))
{
	static const struct cell_key keys[] = {
		{ .conn = 1, .kind = 1, .size_order = 3 },
		{ .conn = 1, .kind = 1, .size_order = 4 },
		{ .conn = 1, .kind = 2 },
		{ .conn = 1ULL << 32 },
	};
	struct histogram histogram;
	struct tally tally = {};
	size_t position = 0;

	for (int i = 7; i >= 0; i--)
		add(&tally, keys[i % 4], 1000 << i, i % 4 + 1);
	for (int i = 0; i < 4; i++) {
		assert_true(tally_next(&tally, &position, &histogram));
		assert_int_equal(histogram.key.conn, keys[i].conn);
		assert_int_equal(histogram.nr_buckets, 2);
		assert_int_equal(histogram.timed.count, 2 * (i + 1));
	}
	assert_false(tally_next(&tally, &position, &histogram));
	tally_clear(&tally);
}

static void filter_compares_exactly_the_prefix(void **state __attribute__((unused)))
{
	struct filter filter = { .peer.family = AF_INET6 };

	for (unsigned int length = 0; length <= 128; length++) {
		filter.peer.prefix_length = length;
		for (unsigned int bit = 0; bit < 128; bit++) {
			struct smbrdma_info info = { .peer.family = AF_INET6 };

			info.peer.addr[bit / 8] = 0x80 >> bit % 8;
			assert_int_equal(filter_matches(&filter, &info), bit >= length);
		}
	}
}

static void filter_needs_all_its_parts(void **state __attribute__((unused)))
{
	struct smbrdma_info info = { .id = 7, .peer.family = AF_INET };

	assert_true(filter_matches(&(struct filter){}, &info));
	assert_true(filter_matches(&(struct filter){ 7, { .family = AF_INET } }, &info));
	assert_false(filter_matches(&(struct filter){ 8, { .family = AF_INET } }, &info));
	assert_false(filter_matches(&(struct filter){ 7, { .family = AF_INET6 } }, &info));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rows_are_powers_of_two_microseconds),
		cmocka_unit_test(buckets_are_a_sixteenth_wide_at_most),
		cmocka_unit_test(sizes_round_up),
		cmocka_unit_test(percentiles_of_an_even_spread),
		cmocka_unit_test(p99_moves_at_one_in_a_hundred),
		cmocka_unit_test(untimed_and_failed_stay_out_of_the_times),
		cmocka_unit_test(histograms_come_apart_and_in_order),
		cmocka_unit_test(filter_compares_exactly_the_prefix),
		cmocka_unit_test(filter_needs_all_its_parts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
