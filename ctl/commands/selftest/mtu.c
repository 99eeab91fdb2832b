// SPDX-License-Identifier: GPL-2.0
/*
 * The check of the path's MTU. Negotiation uses small packets only, so it succeeds on a path that
 * drops large ones. A ladder of sizes finds where that begins, and the MTUs of the hosts say why.
 */
#include <errno.h>
#include <sys/param.h>

#include "selftest.h"

/* What RoCE sets aside for headers when it picks its MTU; those of iWARP are of about that size. */
#define HEADERS 96
#define LEAST_RDMA_MTU 256

/* The MTUs of RDMA and of Ethernet */
static const uint32_t rungs[] = { 256, 512, 1024, 1500, 2048, 4096, 9000 };

static const struct {
	enum perf_verb verb;
	enum side by;
} ways[] = {
	{ PERF_DO_SEND, CLIENT },  { PERF_DO_SEND, SERVER }, { PERF_DO_WRITE, CLIENT },
	{ PERF_DO_WRITE, SERVER }, { PERF_DO_READ, CLIENT }, { PERF_DO_READ, SERVER },
};

/* Sizes count a packet's payload, and so include a message's header. */
struct climb {
	uint32_t passed, failed;
	size_t way; /* that failed */
};

static struct trial trial_of(size_t way, uint32_t payload)
{
	return (struct trial){
		.verb = ways[way].verb,
		.by = ways[way].by,
		.remote.size = payload - (ways[way].verb == PERF_DO_SEND ? FRAGMENT_HEADER : 0),
		.remote.pieces = 1,
		.alone = true,
	};
}

static int try(struct selftest *test, size_t way, uint32_t payload)
{
	const struct trial trial = trial_of(way, payload);

	return trial_is_possible(test, &trial) ? trial_run(test, &trial) : 0;
}

/* Stops at the first failure. */
static struct climb climb_ladder(struct selftest *test)
{
	struct climb climb = {};

	for (size_t rung = 0; rung < ARRAY_SIZE(rungs); rung++) {
		for (uint32_t size = rungs[rung] - 1; size <= rungs[rung] + 1; size++) {
			for (climb.way = 0; climb.way < ARRAY_SIZE(ways); climb.way++) {
				if (try(test, climb.way, size)) {
					climb.failed = size;
					return climb;
				}
			}
			climb.passed = size;
		}
	}
	return climb;
}

/* Returns 0 if it is unknown. */
static uint32_t link_mtu(const struct selftest *test, enum side side)
{
	/* On InfiniBand the interface is IPoIB's, which carries no RDMA. */
	bool infiniband = test->info.transport == SMBRDMA_TRANSPORT_INFINIBAND;

	return json_get_number(test->hosts[side], infiniband ? "port-mtu" : "interface-mtu");
}

/* The payload of the largest packet that @side would choose to send, or 0 if it is unknown */
static uint32_t largest_payload(const struct selftest *test, enum side side)
{
	uint32_t payload = json_get_number(test->hosts[side], "port-mtu");
	uint32_t mtu = link_mtu(test, side);

	if (test->info.transport == SMBRDMA_TRANSPORT_INFINIBAND || mtu <= HEADERS)
		return payload;
	if (test->info.transport == SMBRDMA_TRANSPORT_IWARP)
		return mtu - HEADERS;
	while (payload > LEAST_RDMA_MTU && payload > mtu - HEADERS)
		payload /= 2;
	return payload;
}

static bool hosts_differ(const struct selftest *test)
{
	return link_mtu(test, CLIENT) && link_mtu(test, SERVER) &&
	       link_mtu(test, CLIENT) != link_mtu(test, SERVER);
}

static bool is_loss(const struct failure *failure)
{
	return !failure->connecting && (failure->code == -EAGAIN || failure->reasons[CLIENT]);
}

/*
 * The size is to blame only if it makes larger packets than the one before it, and if on a new
 * connection that one passes again and this one is lost again.
 */
static bool size_is_to_blame(struct selftest *test, const struct climb *climb)
{
	uint32_t full = largest_payload(test, CLIENT) ?: UINT32_MAX;

	return is_loss(&test->failure) && climb->passed && climb->passed < full &&
	       !try(test, climb->way, climb->passed) && try(test, climb->way, climb->failed) &&
	       is_loss(&test->failure);
}

static void set_host_cure(struct selftest *test)
{
	result_set_cure(test,
			CURE_FOR_MTU
			": run 'ip link set INTERFACE mtu %u' on the %s, or raise the other to %u",
			MIN(link_mtu(test, CLIENT), link_mtu(test, SERVER)),
			side_name(link_mtu(test, CLIENT) > link_mtu(test, SERVER) ? CLIENT :
										    SERVER),
			MAX(link_mtu(test, CLIENT), link_mtu(test, SERVER)));
}

static void report_loss(struct selftest *test, const struct climb *climb)
{
	uint32_t client = link_mtu(test, CLIENT), server = link_mtu(test, SERVER);
	const struct trial trial = trial_of(climb->way, climb->failed);
	bool hosts = hosts_differ(test) && climb->failed + HEADERS > MIN(client, server);
	struct error cause;

	if (hosts)
		error_set(&cause, 0, "the client has %u and the server %u", client, server);
	else if (server)
		error_set(
			&cause, 0,
			"the client has %u and the server %u, but something between them has less",
			client, server);
	else
		error_set(&cause, 0,
			  "the client has %u, but the server or something between them has less",
			  client);
	result_add(test, STATUS_PROBLEM,
		   "MTU mismatch: %s. Packets with %u bytes pass, but %s was lost twice: %s",
		   cause.text, climb->passed, trial_text(&trial), test->failure.error.text);
	result_set_reasons(test, &test->failure);
	if (hosts)
		set_host_cure(test);
	else
		result_set_cure(
			test,
			"raise the MTU of %severy switch port, router and tunnel on the path to %u, or lower that of both hosts to the path's",
			server ? "" : "the server and of ", client);
	test->ceiling = climb->passed;
}

/* The ladder has passed. */
static void compare_hosts(struct selftest *test, uint32_t passed)
{
	uint32_t client = link_mtu(test, CLIENT), server = link_mtu(test, SERVER);

	if (test->old_server) {
		result_add_old_server(test, "tell its MTU, though every size passes");
	} else if (!hosts_differ(test)) {
		result_add(test, STATUS_OK,
			   "every size around an MTU passes each way, up to %u bytes", passed);
	} else if (test->info.transport != SMBRDMA_TRANSPORT_ROCE ||
		   largest_payload(test, CLIENT) == largest_payload(test, SERVER)) {
		result_add(
			test, STATUS_OK,
			"MTU mismatch: the client has %u and the server %u. It does no harm, since both use packets that fit, and every size passes",
			client, server);
	} else {
		result_add(
			test, STATUS_WARNING,
			"MTU mismatch: the client has %u and the server %u. Every size passes, but on RoCE the side that connects picks the packet size, so connections from the %s may fail",
			client, server, side_name(client > server ? CLIENT : SERVER));
		set_host_cure(test);
	}
}

bool mtu_was_refused(const struct selftest *test)
{
	return test->unreachable && test->failure.reasons[CLIENT] == SMBRDMA_REASON_MTU_MISMATCH;
}

/* Without a connection, the server's own MTU stays unknown. */
static void report_refusal(struct selftest *test)
{
	result_add(
		test, STATUS_PROBLEM,
		"MTU mismatch: the client has %u, and the server refuses the connection because it has less",
		link_mtu(test, CLIENT));
	result_set_reasons(test, &test->failure);
	result_set_cure(test, CURE_FOR_MTU "; 'ip link' on the server shows its MTU");
}

void check_path_mtu(struct selftest *test)
{
	struct failure first;
	struct climb climb;
	struct trial trial;

	if (mtu_was_refused(test)) {
		report_refusal(test);
		return;
	}
	climb = climb_ladder(test);
	first = test->failure;
	if (!climb.failed) {
		compare_hosts(test, climb.passed);
	} else if (size_is_to_blame(test, &climb)) {
		report_loss(test, &climb);
	} else {
		trial = trial_of(climb.way, climb.failed);
		test->failure = first;
		result_add_failure(test, trial_text(&trial));
	}
}
