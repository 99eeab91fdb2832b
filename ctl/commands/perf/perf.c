// SPDX-License-Identifier: GPL-2.0
/* The command line of "perf". */
#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>

#include "commands/command.h"
#include "lib/spelling.h"
#include "lib/units.h"
#include "lib/util.h"
#include "perf.h"

#define MAX_CONNECTIONS 65536
#define MAX_TIME_MSEC (30 * 86400000ULL)

enum {
	OPTION_SERVER,
	OPTION_ALLOW,
	/* OPTION_MODE and all after it are for the client only. */
	OPTION_MODE,
	OPTION_SIZE,
	OPTION_DEPTH,
	OPTION_CONNECTIONS,
	OPTION_TIME,
	OPTION_COUNT,
	OPTION_VERIFY,
	NR_OPTIONS
};

const char *const perf_mode_names[PERF_NR_MODES] = {
	[PERF_ECHO] = "echo",	[PERF_SEND] = "send", [PERF_READ] = "read",
	[PERF_WRITE] = "write", [PERF_IDLE] = "idle",
};

/* Leaves @number as it is if the option is not given. */
static int parse_number(const struct call *call, int option, uint64_t most, uint64_t *number)
{
	const char *text = call->options[option];
	struct error error;

	if (!text)
		return EXIT_SUCCESS;
	if ((option == OPTION_SIZE ? bytes_parse : count_parse)(text, number, &error))
		return fail_option(call, option, &error);
	if (*number >= 1 && *number <= most)
		return EXIT_SUCCESS;
	error_set(&error, ERANGE, "'%s' is outside the range 1 to %" PRIu64, text, most);
	return fail_option(call, option, &error);
}

static int parse_amounts(const struct call *call, struct perf_plan *plan)
{
	bool rdma = perf_is_rdma(plan->mode);
	uint64_t size = rdma ? 1 << 20 : 128, depth = rdma ? 8 : 1, connections = 1;

	plan->count = UINT64_MAX;
	if (parse_number(call, OPTION_SIZE, SMBRDMA_MAX_MESSAGE + rdma, &size) ||
	    parse_number(call, OPTION_DEPTH, SMBRDMA_MAX_TRANSFERS, &depth) ||
	    parse_number(call, OPTION_CONNECTIONS, MAX_CONNECTIONS, &connections) ||
	    parse_number(call, OPTION_COUNT, INT64_MAX, &plan->count))
		return EXIT_USAGE;
	if (depth > 1 && !rdma)
		return fail_usage(call->command, "--depth is for the modes read and write");
	if (plan->verify && size * depth > PERF_MAX_MEMORY)
		return fail_usage(call->command,
				  "with --verify, --size times --depth is at most %s",
				  bytes_text(PERF_MAX_MEMORY));
	plan->size = size;
	plan->depth = depth;
	plan->connections = connections;
	return EXIT_SUCCESS;
}

static int parse_plan(const struct call *call, struct perf_plan *plan)
{
	const char *time = call->options[OPTION_TIME] ?: call->options[OPTION_COUNT] ? NULL : "5";
	struct error error;
	int mode = table_find(call->options[OPTION_MODE] ?: "echo", "mode", perf_mode_names,
			      &error);
	uint64_t msec = 0;

	if (mode < 0)
		return fail_option(call, OPTION_MODE, &error);
	if (time && seconds_parse(time, 1, MAX_TIME_MSEC, &msec, &error))
		return fail_option(call, OPTION_TIME, &error);
	if (mode == PERF_IDLE && (call->options[OPTION_COUNT] || call->options[OPTION_VERIFY]))
		return fail_usage(call->command, "the mode idle moves no data to count or verify");
	plan->mode = mode;
	plan->nsec = msec * NSEC_PER_MSEC;
	plan->verify = call->options[OPTION_VERIFY];
	return parse_amounts(call, plan);
}

static int client(const struct call *call)
{
	struct smbrdma_address servers[MAX_RESOLVED_ADDRESSES];
	struct perf_plan plan = {};
	struct error error;
	int count;

	if (!call->arg_count)
		return fail_usage(call->command, "expected HOST, or --server");
	if (call->options[OPTION_ALLOW])
		return fail_usage(call->command, "--allow is for the server");
	if (parse_plan(call, &plan))
		return EXIT_USAGE;
	count = address_resolve(call->args[0], servers, ARRAY_SIZE(servers), &error);
	if (count == -EINVAL)
		return fail_usage(call->command, "%s", error.text);
	if (count < 0)
		return fail("%s", error.text);
	for (int i = 0; i < count; i++)
		servers[i].port = servers[i].port ?: PERF_PORT;
	return perf_run_client(&plan, servers, count);
}

static int server(const struct call *call)
{
	const char *allow = call->options[OPTION_ALLOW];
	struct smbrdma_network allowed;
	struct smbrdma_address local;
	struct error error;

	for (int option = OPTION_MODE; option < NR_OPTIONS; option++)
		if (call->options[option])
			return fail_usage(call->command, "--%s is for the client",
					  call->command->options[option].name);
	if (allow && network_parse(allow, &allowed, &error))
		return fail_option(call, OPTION_ALLOW, &error);
	if (address_parse(call->arg_count ? call->args[0] : "::", &local, &error))
		return fail_usage(call->command, "%s", error.text);
	local.port = local.port ?: PERF_PORT;
	return perf_run_server(&local, allow ? &allowed : NULL);
}

static void raise_soft_limit(int resource)
{
	struct rlimit limit;

	if (!getrlimit(resource, &limit))
		setrlimit(resource, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

void perf_raise_limits(void)
{
	raise_soft_limit(RLIMIT_NOFILE);
	raise_soft_limit(RLIMIT_MEMLOCK);
}

static int perf(const struct call *call)
{
	perf_raise_limits();
	return call->options[OPTION_SERVER] ? server(call) : client(call);
}

const struct command perf_command = {
	.name = "perf",
	.args = "[HOST[:PORT]]",
	.max_args = 1,
	.summary = "Measure the transport between two machines",
	.details = "Start the server on one, and name it on the other. The port is 15445. Modes:\n"
		   "  echo    round trips, one at a time: latency\n"
		   "  send    messages in one direction: message rate\n"
		   "  read    RDMA reads of the server's memory: bandwidth\n"
		   "  write   RDMA writes to it: bandwidth\n"
		   "  idle    only holds the connections open\n"
		   "The server also answers '" PROGRAM " selftest'.\n",
	.options = {
		[OPTION_SERVER] = { "server", 's', NULL, "serve, on the address given or on all" },
		[OPTION_ALLOW] = { "allow", 0, "NETWORK", "serve only these clients" },
		[OPTION_MODE] = { "mode", 'm', "MODE", "echo (the default), send, read, write or idle" },
		[OPTION_SIZE] = { "size", 'l', "BYTES", "of a message (128) or a transfer (1MiB)" },
		[OPTION_DEPTH] = { "depth", 'd', "N", "transfers in flight on a connection (8)" },
		[OPTION_CONNECTIONS] = { "connections", 'P', "N", "connections at once (1)" },
		[OPTION_TIME] = { "time", 't', "TIME", "stop after this long (5s)" },
		[OPTION_COUNT] = { "count", 'n', "N", "stop after N operations on each connection" },
		[OPTION_VERIFY] = { "verify", 0, NULL, "check every byte, which costs speed" },
	},
	.examples = "  " PROGRAM " perf --server --allow 192.0.2.0/24\n"
		    "  " PROGRAM " perf 192.0.2.1\n"
		    "  " PROGRAM " perf 192.0.2.1 --mode write --connections 4 --time 10s --json\n",
	.run = perf,
};
