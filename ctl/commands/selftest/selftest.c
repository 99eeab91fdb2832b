// SPDX-License-Identifier: GPL-2.0
/* "selftest": its command line, and the order of its checks. */
#include <errno.h>
#include <unistd.h>

#include "commands/command.h"
#include "commands/perf/perf.h"
#include "lib/socket.h"
#include "lib/units.h"
#include "selftest.h"

#define LEAST_MSEC 100
#define MAX_TIME_MSEC 3600000

enum {
	OPTION_TIMEOUT,
	OPTION_TIME
};

/* One without a function is a check of sizes. The MTU comes early, as it limits the later ones. */
static const struct check {
	const char *name;
	void (*run)(struct selftest *test);
	enum perf_verb verb;
	enum side by;
} checks[] = {
	{ "negotiation", .run = check_negotiation },
	{ "mtu", .run = check_path_mtu },
	{ "client-send", .verb = PERF_DO_SEND, .by = CLIENT },
	{ "server-send", .verb = PERF_DO_SEND, .by = SERVER },
	{ "client-read", .verb = PERF_DO_READ, .by = CLIENT },
	{ "client-write", .verb = PERF_DO_WRITE, .by = CLIENT },
	{ "server-read", .verb = PERF_DO_READ, .by = SERVER },
	{ "server-write", .verb = PERF_DO_WRITE, .by = SERVER },
	{ "descriptors", .run = check_descriptors },
	{ "invalidation", .run = check_invalidation },
	{ "deregistration", .run = check_deregistration },
	{ "reconnection", .run = check_reconnection },
};

/* Whether the lack of a connection is itself a finding of @check */
static bool explains_no_connection(const struct selftest *test, const struct check *check)
{
	return (check->run == check_path_mtu && mtu_was_refused(test)) ||
	       (check->run == check_reconnection && test->hosts[SERVER]);
}

static void run_check(struct selftest *test, const struct check *check)
{
	test->check = check->name;
	/* If the adapter hangs the machine, the screen shows where. */
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "checking %s\n", check->name);
	if (check != checks && monotonic_nsec() >= test->deadline) {
		result_add(test, STATUS_SKIPPED, "not checked: --time ran out");
	} else if (test->unreachable && !explains_no_connection(test, check)) {
		result_add(test, STATUS_SKIPPED, "not checked: there is no connection");
	} else if (check->run) {
		check->run(test);
	} else {
		check_sizes_of(test, check->verb, check->by);
	}
}

static int run_checks(struct selftest *test, uint64_t nsec)
{
	uint64_t started = monotonic_nsec();

	test->deadline = started + nsec;
	test->link.fd = -1;
	test->actor.link = &test->link;
	test->checks = json_new_array();
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		run_check(test, &checks[i]);
	session_close(test, true);
	actor_reset(&test->actor);
	report_print(test, monotonic_nsec() - started);
	return test->worst == STATUS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int selftest(const struct call *call)
{
	struct selftest test = { .nl = call->nl };
	uint64_t timeout, time;
	struct error error;
	int fd;

	if (seconds_parse(call->options[OPTION_TIMEOUT] ?: "10", LEAST_MSEC,
			  PERF_SILENCE_SECONDS * 1000, &timeout, &error))
		return fail_option(call, OPTION_TIMEOUT, &error);
	if (seconds_parse(call->options[OPTION_TIME] ?: "55", LEAST_MSEC, MAX_TIME_MSEC, &time,
			  &error))
		return fail_option(call, OPTION_TIME, &error);
	test.timeout = timeout * NSEC_PER_MSEC;
	test.address_count = address_resolve(call->args[0], test.addresses,
					     ARRAY_SIZE(test.addresses), &error);
	if (test.address_count == -EINVAL)
		return fail_usage(call->command, "%s", error.text);
	if (test.address_count < 0)
		return fail("%s", error.text);
	for (int i = 0; i < test.address_count; i++)
		test.addresses[i].port = test.addresses[i].port ?: PERF_PORT;

	/* Without the module, or the right to use it, there is nothing to report on. */
	fd = socket_open(AF_INET, IPPROTO_SMBRDMA, 0, &error);
	if (fd < 0)
		return fail("%s", error.text);
	close(fd);
	perf_raise_limits();
	return run_checks(&test, time * NSEC_PER_MSEC);
}

const struct command selftest_command = {
	.name = "selftest",
	.args = "HOST[:PORT]",
	.min_args = 1,
	.max_args = 1,
	.summary = "Check the adapters and the network between two machines",
	.details = "Run '" PROGRAM " perf --server' on HOST first. This checks negotiation, the MTU,\n"
		   "messages and RDMA transfers with every byte verified, invalidation and\n"
		   "reconnection, and prints a report to attach to a bug ticket. The exit code is 0\n"
		   "only if every check ran and passed.\n",
	.options = {
		[OPTION_TIMEOUT] = { "timeout", 'W', "TIME", "fail a step after this long (10s)" },
		[OPTION_TIME] = { "time", 't', "TIME", "skip what is left after this long (55s)" },
	},
	.examples = "  " PROGRAM " selftest 192.0.2.1\n"
		    "  " PROGRAM " selftest fileserver --json >selftest.json\n",
	.run = selftest,
};
