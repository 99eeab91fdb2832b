// SPDX-License-Identifier: GPL-2.0
// sources: ctl/gateway/*/*.c
// ldflags: -Wl,--wrap=setsockopt
#include <errno.h>
#include <linux/smbrdma.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

#include <cmocka.h>

#include "gateway/relay/pool.h"
#include "gateway/relay/pressure.h"

#define MIB (1024U * 1024)
#define ONE_MIB_BUFFER (MIB + 4096)

static struct {
	uint64_t charged, limit;
	unsigned int calls;
	bool is_old, grants_needed;
} module;

static bool host_is_short;
static uint64_t mapped;
static struct budget budget;
static struct pool pool;

bool memory_has_room(size_t size, bool needed)
{
	(void)size;
	return needed || !host_is_short;
}

bool memory_is_limited(void)
{
	return false;
}

int __wrap_setsockopt(int fd, int level, int name, const void *value, socklen_t size);
int __wrap_setsockopt(int fd, int level, int name, const void *value, socklen_t size)
{
	const struct smbrdma_charge *charge = value;

	assert_true(fd >= 0 && level == SOL_SMBRDMA && name == SMBRDMA_SO_CHARGE);
	assert_int_equal(size, sizeof(*charge));
	module.calls++;
	errno = module.is_old ? ENOPROTOOPT : ENOBUFS;
	if (module.is_old || (charge->bytes > module.charged && charge->bytes > module.limit &&
			      !(charge->flags & SMBRDMA_CHARGE_NEEDED && module.grants_needed)))
		return -1;
	module.charged = charge->bytes;
	return 0;
}

static int start(void **state)
{
	static const int fd = 99;

	(void)state;
	module = (typeof(module)){ .limit = 3ULL * MIB };
	host_is_short = false;
	budget = (struct budget){ .fd = &fd };
	pool = (struct pool){ .budget = &budget, .gauge = &mapped, .limit = 64UL * MIB };
	return 0;
}

static int nothing_is_left(void **state)
{
	(void)state;
	pool_trim(&pool);
	return mapped || module.charged ? -1 : 0;
}

static void share_is_usable_after_a_refusal(void **state)
{
	struct buffer *large = pool_get(&pool, 2 * MIB, LOAN_WANTED), *input, *fetch;

	(void)state;
	assert_int_equal(module.charged, SMBRDMA_OWNER_SHARE + large->size);
	module.limit = SMBRDMA_OWNER_SHARE;
	assert_null(pool_get(&pool, 1, LOAN_WANTED));
	input = pool_get_share(&pool, SHARE_INPUT);
	fetch = pool_get_share(&pool, SHARE_FETCH);
	assert_null(pool_get_share(&pool, SHARE_FETCH));
	assert_true(mapped <= module.charged);
	buffer_put(input);
	buffer_put(fetch);
	buffer_put(large);
}

static void reuse_and_repeated_refusals_cost_no_call(void **state)
{
	unsigned int calls;

	(void)state;
	assert_null(pool_get(&pool, 4 * MIB, LOAN_WANTED));
	assert_null(pool_get(&pool, 4 * MIB, LOAN_WANTED));
	assert_int_equal(module.calls, 1);

	buffer_put(pool_get(&pool, MIB, LOAN_WANTED));
	calls = module.calls;
	for (int i = 0; i < 5; i++) {
		pool_tick(&pool);
		budget_tick(&budget, 0);
		buffer_put(pool_get(&pool, MIB, LOAN_WANTED));
	}
	assert_int_equal(module.calls, calls);
}

static void unused_sizes_go_back(void **state)
{
	struct buffer *busy = pool_get(&pool, MIB, LOAN_WANTED);

	(void)state;
	buffer_put(pool_get(&pool, MIB, LOAN_WANTED));
	pool_tick(&pool);
	pool_tick(&pool);
	assert_int_equal(module.charged, SMBRDMA_OWNER_SHARE + ONE_MIB_BUFFER);

	/* A cached buffer makes way at once for one of another size. */
	buffer_put(busy);
	busy = pool_get(&pool, 2 * MIB, LOAN_WANTED);
	assert_int_equal(mapped, busy->size);
	buffer_put(busy);
}

static void host_refuses_only_what_is_wanted(void **state)
{
	(void)state;
	host_is_short = true;
	assert_null(pool_get(&pool, MIB, LOAN_WANTED));
	buffer_put(pool_get(&pool, MIB, LOAN_NEEDED));
	assert_int_equal(module.charged, 0);
}

static void needed_memory_is_retried_and_yielded(void **state)
{
	(void)state;
	assert_null(pool_get(&pool, 8 * MIB, LOAN_NEEDED));
	module.grants_needed = true;
	assert_null(pool_get(&pool, 8 * MIB, LOAN_NEEDED));
	budget_retry(&budget);
	buffer_put(pool_get(&pool, 8 * MIB, LOAN_NEEDED));
	buffer_put(pool_get(&pool, 8 * MIB, LOAN_NEEDED));

	/* Another connection's retry must fall within the time for which this one stands back. */
	budget_tick(&budget, 0);
	for (int i = 0; i < 3; i++) {
		assert_null(pool_get(&pool, 8 * MIB, LOAN_NEEDED));
		budget_retry(&budget);
	}
	buffer_put(pool_get(&pool, 8 * MIB, LOAN_NEEDED));
}

static void bookkeeping_is_borrowed_and_repaid(void **state)
{
	(void)state;
	assert_true(budget_cover(&budget, SHARE_BOOKKEEPING, LOAN_WANTED));
	assert_int_equal(module.calls, 0);
	assert_true(budget_cover(&budget, MIB, LOAN_WANTED));
	assert_false(budget_cover(&budget, 4UL * MIB, LOAN_WANTED));
	budget_tick(&budget, MIB);
	budget_tick(&budget, MIB);
	assert_true(module.charged > MIB);
	budget_tick(&budget, 0);
}

static void older_module_sets_no_limit(void **state)
{
	(void)state;
	module.is_old = true;
	buffer_put(pool_get(&pool, 8 * MIB, LOAN_WANTED));
	assert_true(mapped > 8UL * MIB);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, start, nothing_is_left)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(share_is_usable_after_a_refusal),
		CASE(reuse_and_repeated_refusals_cost_no_call),
		CASE(unused_sizes_go_back),
		CASE(host_refuses_only_what_is_wanted),
		CASE(needed_memory_is_retried_and_yielded),
		CASE(bookkeeping_is_borrowed_and_repaid),
		CASE(older_module_sets_no_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
