// SPDX-License-Identifier: GPL-2.0
/* Moves one message or one transfer: by orders or, with an old server, by a mode of "perf". */
#include <stdio.h>

#include "commands/perf/stream.h"
#include "selftest.h"

/* An old server's buffers lie end to end, so several of an odd size give odd offsets. */
#define OLD_DEPTH 3
#define OLD_DEPTH_MAX_SIZE (256 << 10)

bool trial_is_possible(const struct selftest *test, const struct trial *trial)
{
	if (!test->old_server || trial->verb == PERF_DO_SEND)
		return true;
	return trial->by == CLIENT && trial->remote.pieces == 1 && !trial->remote.offset &&
	       !trial->remote.skip && !trial->local_offset;
}

static int run_message(struct selftest *test, const struct trial *trial)
{
	const struct order send = { PERF_DO_SEND, 0, trial->remote, ++test->seed };
	const struct order receive = { PERF_DO_RECEIVE, 0, trial->remote, test->seed };

	return session_order(test, trial->by, &send, &receive);
}

static int run_transfer(struct selftest *test, const struct trial *trial)
{
	uint32_t access = trial->verb == PERF_DO_READ ? SMBRDMA_REMOTE_READ : SMBRDMA_REMOTE_WRITE;
	const struct order offer = { PERF_DO_OFFER, access, trial->remote, ++test->seed };
	const struct order withdraw = { PERF_DO_WITHDRAW, 0, trial->remote, 0 };
	struct order transfer = { trial->verb, 0, trial->remote, test->seed };
	enum side owner = other_side(trial->by);
	int err = session_order(test, owner, &offer, NULL);

	transfer.layout.offset = trial->local_offset;
	transfer.layout.pieces = 1;
	err = err ?: session_order(test, trial->by, &transfer, NULL);
	return err ?: session_order(test, owner, &withdraw, NULL);
}

static struct perf_plan old_plan(const struct trial *trial)
{
	struct perf_plan plan = { .size = trial->remote.size, .depth = 1, .verify = true };

	if (trial->verb == PERF_DO_SEND)
		plan.mode = trial->by == CLIENT ? PERF_SEND : PERF_ECHO;
	else
		plan.mode = trial->verb == PERF_DO_READ ? PERF_READ : PERF_WRITE;
	if (perf_is_rdma(plan.mode) && plan.size <= OLD_DEPTH_MAX_SIZE && !trial->alone)
		plan.depth = OLD_DEPTH;
	plan.count = plan.depth;
	return plan;
}

/* An old server takes one size on each connection. */
static int run_on_old_server(struct selftest *test, const struct trial *trial)
{
	const struct perf_plan plan = old_plan(trial);
	struct stream stream = { .plan = &plan };
	int err = session_dial(test);

	if (err)
		return err;
	stream.link = test->link;
	err = stream_prepare(&stream) ?: stream_run(&stream, UINT64_MAX);
	test->link.error = stream.link.error;
	if (err)
		err = session_fail(test, err);
	session_close(test, true);
	stream.link.fd = -1;
	stream_close(&stream);
	return err;
}

int trial_run(struct selftest *test, const struct trial *trial)
{
	int err = session_open(test);

	if (err)
		return err;
	if (test->old_server)
		return run_on_old_server(test, trial);
	return trial->verb == PERF_DO_SEND ? run_message(test, trial) : run_transfer(test, trial);
}

char *trial_format(const struct trial *trial, char *text)
{
	static const char *const nouns[] = {
		[PERF_DO_SEND] = "message",
		[PERF_DO_READ] = "RDMA Read",
		[PERF_DO_WRITE] = "RDMA Write",
	};
	const struct layout *remote = &trial->remote;
	int used = snprintf(text, TRIAL_TEXT_SIZE, "the %s's %s of %u byte%s", side_name(trial->by),
			    nouns[trial->verb], remote->size, remote->size == 1 ? "" : "s");

	if (remote->pieces > 1)
		used += snprintf(text + used, TRIAL_TEXT_SIZE - used, " in %u pieces",
				 remote->pieces);
	if (trial->local_offset || remote->offset)
		snprintf(text + used, TRIAL_TEXT_SIZE - used,
			 " at page offsets %u (local) and %u (remote)", trial->local_offset,
			 remote->offset);
	return text;
}
