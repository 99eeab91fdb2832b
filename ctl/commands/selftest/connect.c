// SPDX-License-Identifier: GPL-2.0
/* Checks of negotiation, and of ending connections and making new ones. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "commands/perf/host.h"
#include "lib/names.h"
#include "lib/units.h"
#include "selftest.h"

#define ROUNDS 8
#define RECALL_INTERVAL_MSEC 20

/* What one side may do, and the other side's limit on that */
static const struct {
	const char *use, *limit;
} terms[] = {
	{ "send-size", "receive-size" },
	{ "max-send-message", "max-receive-message" },
	{ "initiator-depth", "responder-resources" },
};

/* Returns false if the sides disagree, which it has then reported. */
static bool terms_agree(struct selftest *test, enum side side)
{
	struct json_object *own = json_get(test->hosts[side], "connection");
	struct json_object *peer = json_get(test->hosts[other_side(side)], "connection");

	for (size_t i = 0; i < ARRAY_SIZE(terms); i++) {
		uint64_t use = json_get_number(own, terms[i].use);
		uint64_t limit = json_get_number(peer, terms[i].limit);

		if (use <= limit)
			continue;
		result_add(test, STATUS_PROBLEM,
			   "the %s's %s is %" PRIu64 ", above the %s's %s of %" PRIu64,
			   side_name(side), terms[i].use, use, side_name(other_side(side)),
			   terms[i].limit, limit);
		result_set_cure(
			test,
			"give both hosts the same settings with 'smbdirectctl config set', and report this");
		return false;
	}
	return true;
}

/* Tries each of the server's addresses in turn, and keeps the one that negotiated. */
static int open_any(struct selftest *test)
{
	int err = -EINVAL;

	for (int i = 0; i < test->address_count && !test->info.id; i++) {
		test->server = &test->addresses[i];
		err = session_open(test);
	}
	return err;
}

void check_negotiation(struct selftest *test)
{
	int err = open_any(test);
	/* An attempt that failed may still show the device and the interface. */
	const struct smbrdma_info *info = test->info.id ? &test->info : &test->failure.info;

	test->hosts[CLIENT] = describe_host(test->nl, *info->device ? info : NULL);
	if (!err && !test->old_server)
		err = session_describe_server(test);
	if (err)
		result_add_failure(test, test->info.id ? "greeting the server" : "connecting");
	else if (test->old_server)
		result_add(test, STATUS_OK, "negotiated over %s, with a server of an older release",
			   transport_name(test->info.transport));
	else if (terms_agree(test, CLIENT) && terms_agree(test, SERVER))
		result_add(test, STATUS_OK, "negotiated over %s, and both sides agree on the terms",
			   transport_name(test->info.transport));
}

/* Waits until the server has noticed the end of its connection @id. */
static int await_end(struct selftest *test, uint64_t id)
{
	uint64_t deadline = monotonic_nsec() + test->timeout;
	uint32_t reason = 0;
	int err;

	while (!(err = session_recall(test, id, &reason)) && !reason) {
		if (monotonic_nsec() > deadline)
			return session_fail(
				test,
				error_set(
					&test->link.error, EAGAIN,
					"the server did not notice that the previous one had ended"));
		nanosleep(&(struct timespec){ .tv_nsec = RECALL_INTERVAL_MSEC * NSEC_PER_MSEC },
			  NULL);
	}
	return err;
}

static int reconnect(struct selftest *test, bool abort)
{
	const struct trial trial = {
		.verb = PERF_DO_WRITE,
		.by = test->old_server ? CLIENT : SERVER,
		.remote = { .size = SMALL_SIZE, .pieces = 1 },
		.alone = true,
	};
	uint64_t id = test->link.fd >= 0 ? test->server_id : 0;

	session_close(test, abort);
	return trial_run(test, &trial) ?: id ? await_end(test, id) : 0;
}

void check_reconnection(struct selftest *test)
{
	for (unsigned int round = 1; round <= ROUNDS; round++) {
		char what[64];

		if (!reconnect(test, round % 2))
			continue;
		snprintf(what, sizeof(what), "new connection %u of %u", round, ROUNDS);
		result_add_failure(test, what);
		return;
	}
	result_add(test, STATUS_OK, "%u new connections carried data%s", ROUNDS,
		   test->old_server ? "" : ", and the server noticed each end");
}
