// SPDX-License-Identifier: GPL-2.0
// sources: kmod/proto/credits.c
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "proto/credits.h"

#define CASE(name) static void name(void **unused __attribute__((unused)))

static struct smbrdma_credits accepted(u32 limit, u32 target, u32 send)
{
	struct smbrdma_credits credits;

	smbrdma_credits_init(&credits, limit, target, send);
	smbrdma_credits_first_grant(&credits);
	return credits;
}

static void receive(struct smbrdma_credits *credits, u32 count, bool read)
{
	while (count--) {
		assert_true(smbrdma_credits_receive(credits, credits->target, 0, true));
		if (read)
			smbrdma_credits_recycle(credits, 1);
	}
}

CASE(first_grant_is_small_and_within_both_limits)
{
	assert_int_equal(accepted(255, 1, 0).held, 1);
	assert_int_equal(accepted(2, 65535, 0).held, 2);
	assert_int_equal(accepted(255, 255, 0).held, SMBRDMA_FIRST_WINDOW);
}

CASE(window_is_cramped_only_at_a_low_ceiling)
{
	struct smbrdma_credits growing = accepted(32, 255, 0), limited = accepted(2, 255, 0);
	struct smbrdma_credits modest = accepted(255, 8, 0), ample = accepted(64, 255, 0);

	assert_true(smbrdma_credits_cramped(&limited));
	assert_true(smbrdma_credits_cramped(&modest));
	assert_false(smbrdma_credits_cramped(&growing));
	for (int i = 0; i < 3; i++) {
		smbrdma_credits_grow(&growing, smbrdma_credits_shortfall(&growing));
		smbrdma_credits_grow(&ample, smbrdma_credits_shortfall(&ample));
	}
	assert_true(smbrdma_credits_cramped(&growing));
	assert_false(smbrdma_credits_cramped(&ample));
}

CASE(message_without_a_credit_is_refused)
{
	struct smbrdma_credits credits = accepted(255, 2, 0);

	receive(&credits, 2, true);
	assert_false(smbrdma_credits_receive(&credits, 2, 5, true));
	assert_int_equal(credits.send, 0);
}

CASE(send_credits_saturate)
{
	struct smbrdma_credits credits = accepted(255, 255, UINT32_MAX - 10);

	assert_true(smbrdma_credits_receive(&credits, 255, 65535, true));
	assert_int_equal(credits.send, UINT32_MAX);
}

CASE(last_credit_carries_a_grant_above_the_goal)
{
	struct smbrdma_credits credits = accepted(4, 4, 2);

	assert_int_equal(smbrdma_credits_spend(&credits, false), 0);
	assert_int_equal(smbrdma_credits_spend(&credits, false), 1);
	assert_int_equal(credits.held, 5);
	assert_false(smbrdma_credits_can_send(&credits));
}

CASE(last_credit_waits_for_a_buffer)
{
	struct smbrdma_credits credits = accepted(4, 4, 2);

	receive(&credits, 2, false);
	assert_int_equal(smbrdma_credits_spend(&credits, false), 1);
	assert_false(smbrdma_credits_can_send(&credits));
	assert_true(smbrdma_credits_withheld(&credits));
	smbrdma_credits_recycle(&credits, 1);
	assert_true(smbrdma_credits_can_send(&credits));
	assert_false(smbrdma_credits_withheld(&credits));
}

CASE(grant_is_due_at_half_the_goal)
{
	for (u32 limit = 3; limit <= SMBRDMA_FIRST_WINDOW; limit++) {
		struct smbrdma_credits credits = accepted(limit, 255, 10);

		receive(&credits, limit - limit / 2 - 1, true);
		assert_false(smbrdma_credits_grant_due(&credits));
		receive(&credits, 1, true);
		assert_true(smbrdma_credits_grant_due(&credits));
		smbrdma_credits_spend(&credits, false);
		assert_int_equal(credits.held, limit);
	}
}

CASE(answer_to_a_probe_keeps_the_last_spare)
{
	struct smbrdma_credits credits = accepted(4, 4, 10);

	assert_int_equal(smbrdma_credits_spend(&credits, true), 0);
	smbrdma_credits_grow(&credits, 1);
	assert_int_equal(smbrdma_credits_spend(&credits, true), 1);
	assert_int_equal(credits.spare, 1);
}

CASE(window_grows_to_the_limit_and_decays_when_idle)
{
	struct smbrdma_credits credits = accepted(100, 255, 1000);

	for (int round = 0; round < 10; round++) {
		receive(&credits, credits.held, true);
		if (credits.pressed)
			smbrdma_credits_grow(&credits, smbrdma_credits_shortfall(&credits));
		smbrdma_credits_spend(&credits, false);
	}
	assert_int_equal(credits.held, 100);
	assert_int_equal(credits.buffers, 101);
	assert_false(smbrdma_credits_decay(&credits, false));
	while (smbrdma_credits_decay(&credits, false))
		;
	assert_int_equal(credits.window, SMBRDMA_FIRST_WINDOW);

	/* Grants are never revoked, so buffers go only as the peer spends them. */
	assert_false(smbrdma_credits_shed(&credits));
	receive(&credits, 100, true);
	while (smbrdma_credits_shed(&credits))
		;
	assert_int_equal(credits.buffers, SMBRDMA_FIRST_WINDOW + 1);
}

/* The peer fills the largest window, and the reader takes nothing. */
static struct smbrdma_credits starved(u32 send)
{
	struct smbrdma_credits credits = accepted(255, 255, 1000);

	while (credits.held) {
		receive(&credits, credits.held, false);
		if (credits.pressed)
			smbrdma_credits_grow(&credits, smbrdma_credits_shortfall(&credits));
		smbrdma_credits_spend(&credits, false);
	}
	credits.send = credits.most_send = send;
	assert_int_equal(credits.window, 255);
	assert_int_equal(credits.spare, 0);
	return credits;
}

CASE(starved_peer_is_not_idle)
{
	struct smbrdma_credits credits = starved(1000);

	for (int tick = 0; tick < 10; tick++)
		assert_false(smbrdma_credits_decay(&credits, false));
	smbrdma_credits_recycle(&credits, 1);
	smbrdma_credits_recycle(&credits, 1);
	assert_false(smbrdma_credits_shed(&credits));
	assert_true(smbrdma_credits_decay(&credits, true));
}

CASE(relief_is_one_credit_at_a_time_within_a_bound)
{
	struct smbrdma_credits credits = starved(1000);

	for (u32 i = 0; i < SMBRDMA_MAX_RELIEF_LOAN; i++) {
		assert_false(smbrdma_credits_loan_due(&credits, false));
		smbrdma_credits_relieve(&credits);
		assert_true(smbrdma_credits_loan_due(&credits, false));
		smbrdma_credits_lend(&credits, true);
		assert_true(smbrdma_credits_grant_due(&credits));
		assert_int_equal(smbrdma_credits_spend(&credits, false), 1);
		receive(&credits, 1, false);
	}
	smbrdma_credits_relieve(&credits);
	assert_false(smbrdma_credits_loan_due(&credits, false));

	/* A slow reader's one buffer is granted too, though half the window is far off. */
	smbrdma_credits_recycle(&credits, 1);
	assert_true(smbrdma_credits_grant_due(&credits));
}

CASE(loans_for_sending_have_a_bound_and_wait_after_a_refusal)
{
	struct smbrdma_credits credits = starved(1);
	u32 loans = 0;

	smbrdma_credits_lend(&credits, false);
	assert_false(smbrdma_credits_loan_due(&credits, true));
	smbrdma_credits_relieve(&credits);
	for (; smbrdma_credits_loan_due(&credits, true); loans++) {
		smbrdma_credits_lend(&credits, true);
		assert_int_equal(smbrdma_credits_spend(&credits, false), 1);
		assert_true(smbrdma_credits_receive(&credits, 255, 1, true));
	}
	assert_int_equal(loans, SMBRDMA_MAX_LOAN);

	/* Relief has a bound of its own. */
	smbrdma_credits_relieve(&credits);
	assert_true(smbrdma_credits_loan_due(&credits, false));
}

/* Linux 6.12's cifs spends a last credit even if it has nothing to grant. */
CASE(peer_that_grants_nothing_for_a_while_does_not_strand_both_ends)
{
	struct smbrdma_credits credits = starved(255);

	for (int round = 0; round < 50; round++) {
		while (smbrdma_credits_can_send(&credits))
			smbrdma_credits_spend(&credits, false);
		assert_true(smbrdma_credits_loan_due(&credits, true));
		smbrdma_credits_lend(&credits, true);
		while (smbrdma_credits_can_send(&credits))
			smbrdma_credits_spend(&credits, false);
		assert_true(credits.send);
		assert_true(smbrdma_credits_receive(&credits, 255,
						    round % 10 == 9 ? 255 - credits.send : 0,
						    true));
	}
}

CASE(recall_prompts_in_pairs_and_insists_only_if_ignored)
{
	struct smbrdma_credits credits = accepted(255, 255, 8);

	smbrdma_credits_grow(&credits, smbrdma_credits_shortfall(&credits));
	smbrdma_credits_spend(&credits, false);
	assert_false(smbrdma_credits_recall_due(&credits));
	assert_true(smbrdma_credits_decay(&credits, true));
	for (int round = 0; round < 3; round++) {
		for (int i = 0; i < 2; i++) {
			assert_true(smbrdma_credits_recall_due(&credits));
			assert_int_equal(smbrdma_credits_recall(&credits), round == 2 && !i);
			assert_int_equal(smbrdma_credits_spend(&credits, false), 0);
		}
		assert_false(smbrdma_credits_recall_due(&credits));
		if (round != 1)
			assert_true(smbrdma_credits_receive(&credits, 255, 0, false));
		for (int tick = 0; round == 1 && tick < 2; tick++) {
			assert_true(smbrdma_credits_may_decay(&credits));
			smbrdma_credits_decay(&credits, false);
		}
	}
	assert_false(smbrdma_credits_may_decay(&credits));

	/* The last credit is kept. */
	assert_int_equal(credits.held, 2 * SMBRDMA_FIRST_WINDOW - 2);
	assert_false(smbrdma_credits_recall_due(&credits));
}

CASE(window_grows_only_by_the_buffers_that_were_found)
{
	struct smbrdma_credits credits = accepted(255, 255, 10);

	receive(&credits, SMBRDMA_FIRST_WINDOW, true);
	assert_true(credits.pressed);
	smbrdma_credits_grow(&credits, 3);
	assert_int_equal(smbrdma_credits_spend(&credits, false), SMBRDMA_FIRST_WINDOW + 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(first_grant_is_small_and_within_both_limits),
		cmocka_unit_test(window_is_cramped_only_at_a_low_ceiling),
		cmocka_unit_test(message_without_a_credit_is_refused),
		cmocka_unit_test(send_credits_saturate),
		cmocka_unit_test(last_credit_carries_a_grant_above_the_goal),
		cmocka_unit_test(last_credit_waits_for_a_buffer),
		cmocka_unit_test(grant_is_due_at_half_the_goal),
		cmocka_unit_test(answer_to_a_probe_keeps_the_last_spare),
		cmocka_unit_test(window_grows_to_the_limit_and_decays_when_idle),
		cmocka_unit_test(starved_peer_is_not_idle),
		cmocka_unit_test(relief_is_one_credit_at_a_time_within_a_bound),
		cmocka_unit_test(loans_for_sending_have_a_bound_and_wait_after_a_refusal),
		cmocka_unit_test(peer_that_grants_nothing_for_a_while_does_not_strand_both_ends),
		cmocka_unit_test(recall_prompts_in_pairs_and_insists_only_if_ignored),
		cmocka_unit_test(window_grows_only_by_the_buffers_that_were_found),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
