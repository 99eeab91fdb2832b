// SPDX-License-Identifier: GPL-2.0
/*
 * Checks that a key works, and no longer does once it is invalid. An adapter that refuses a key
 * ends the connection, so the server cannot report on that. The evidence is therefore always the
 * client's own: that its RDMA Read failed, or that the server's RDMA Write changed nothing.
 */
#include <errno.h>
#include <stdio.h>

#include "selftest.h"

static const struct layout keyed = { .size = SMALL_SIZE, .offset = 1, .pieces = 1 };

/* Leaves the user of the key with descriptors that have worked, and that should now be dead. */
static int use_and_invalidate(struct selftest *test, enum side owner, bool remotely)
{
	const struct order offer = { PERF_DO_OFFER, SMBRDMA_REMOTE_READ | SMBRDMA_REMOTE_WRITE,
				     keyed, ++test->seed };
	const struct order write = { PERF_DO_WRITE, 0, keyed, test->seed };
	const struct order read = { PERF_DO_READ, 0, keyed, test->seed };
	const struct order invalidate = { PERF_DO_WRITE_INVALIDATE, 0, keyed, test->seed };
	const struct order await = { PERF_DO_AWAIT_INVALIDATION, 0, keyed, 0 };
	const struct order withdraw = { PERF_DO_WITHDRAW, 0, keyed, 0 };
	enum side user = other_side(owner);
	int err = session_open(test);

	err = err ?: session_order(test, owner, &offer, NULL);
	err = err ?: session_order(test, user, &write, NULL);
	err = err ?: session_order(test, user, &read, NULL);
	if (err)
		return err;
	return remotely ? session_order(test, user, &invalidate, &await) :
			  session_order(test, owner, &withdraw, NULL);
}

/* Depending on the driver and the side, a refused key shows as any of these. */
static bool is_refusal(uint32_t reason)
{
	return reason == SMBRDMA_REASON_REMOTE_ERROR || reason == SMBRDMA_REASON_QUEUE_ERROR ||
	       reason == SMBRDMA_REASON_PEER_CLOSE;
}

/* Returns 0 if the key is refused, 1 if it still works, or an error if that is unknown. */
static int use_dead_key(struct selftest *test, enum side owner)
{
	const struct order read = { PERF_DO_READ, 0, keyed, test->seed };
	const struct order write = { PERF_DO_WRITE, 0, keyed, ++test->seed };
	int err = session_order(test, other_side(owner), owner == SERVER ? &read : &write, NULL);

	if (!err || err == -EBADMSG) {
		session_close(test, true);
		return 1;
	}
	if (!is_refusal(test->failure.reasons[CLIENT]))
		return err;
	if (owner == CLIENT && actor_verify_offer(&test->actor))
		return 1;
	/* A server that has died ends the connection too, but does not come back. */
	return session_open(test);
}

static void check_keys(struct selftest *test, bool remotely)
{
	const char *how = remotely ? "a Send With Invalidate" : "local invalidation";

	if (test->old_server) {
		result_add_old_server(test, "invalidate keys");
		return;
	}
	for (enum side owner = CLIENT; owner <= SERVER; owner++) {
		int result = use_and_invalidate(test, owner, remotely);
		const char *stage = result ? "invalidating" : "the refusal of";
		char what[80];

		result = result ?: use_dead_key(test, owner);
		if (result > 0) {
			result_add(test, STATUS_PROBLEM, "the %s's key still works after %s",
				   side_name(owner), how);
			result_set_cure(
				test,
				"the %s's adapter leaves memory open to its peer; update its firmware and driver, and report this",
				side_name(owner));
			return;
		}
		if (result) {
			snprintf(what, sizeof(what), "%s the %s's key", stage, side_name(owner));
			result_add_failure(test, what);
			return;
		}
	}
	result_add(test, STATUS_OK, "each side refuses its key after %s", how);
}

void check_invalidation(struct selftest *test)
{
	check_keys(test, true);
}

void check_deregistration(struct selftest *test)
{
	check_keys(test, false);
}
