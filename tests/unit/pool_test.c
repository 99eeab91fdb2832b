// SPDX-License-Identifier: GPL-2.0
// sources: ctl/gateway/*/*.c
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "gateway/relay/pool.h"
#include "gateway/relay/pressure.h"

#define MIB ((size_t)1024 * 1024)

static bool is_short;

bool memory_is_short(void)
{
	return is_short;
}

static void allowance_shrinks_only_while_memory_is_short(void **state)
{
	const int closed = -1;
	uint64_t mapped = 0;
	struct pool pool = { .rdma_fd = &closed, .gauge = &mapped, .limit = 64 * MIB };
	struct buffer *first = pool_get(&pool, 4 * MIB), *second;

	(void)state;
	assert_int_equal(pool_allowance(&pool), 64 * MIB);

	is_short = true;
	second = pool_get(&pool, 4 * MIB);
	assert_int_equal(pool_allowance(&pool), MIB);
	pool_tick(&pool);
	assert_int_equal(pool_allowance(&pool), MIB);

	is_short = false;
	pool_tick(&pool);
	assert_int_equal(pool_allowance(&pool), 64 * MIB);

	buffer_put(first);
	buffer_put(second);
	pool_trim(&pool);
	assert_int_equal(mapped, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(allowance_shrinks_only_while_memory_is_short),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
