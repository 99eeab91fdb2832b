// SPDX-License-Identifier: GPL-2.0
/* Collects each check's result as a JSON object, and finds the cure for a failure. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

#include "lib/names.h"
#include "selftest.h"

void result_add(struct selftest *test, enum status status, const char *format, ...)
{
	static const char *const names[] = { "ok", "warning", "skipped", "problem" };
	struct json_object *result = json_append(test->checks, json_new_object());
	va_list args;

	test->worst = MAX(test->worst, status);
	json_set_text(result, "check", test->check);
	json_set_text(result, "status", names[status]);
	va_start(args, format);
	json_set_vformat(result, "finding", format, args);
	va_end(args);
	json_set(result, "reason", NULL);
	json_set(result, "server-reason", NULL);
	json_set(result, "cure", NULL);
}

static struct json_object *latest(struct selftest *test)
{
	return json_object_array_get_idx(test->checks, json_length(test->checks) - 1);
}

void result_set_cure(struct selftest *test, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	json_set_vformat(latest(test), "cure", format, args);
	va_end(args);
}

void result_set_reasons(struct selftest *test, const struct failure *failure)
{
	if (failure->reasons[CLIENT])
		json_set_text(latest(test), "reason", reason_name(failure->reasons[CLIENT]));
	if (failure->reasons[SERVER])
		json_set_text(latest(test), "server-reason", reason_name(failure->reasons[SERVER]));
}

static const char *cure_for_reason(uint32_t reason)
{
	switch (reason) {
	case SMBRDMA_REASON_REJECTED:
		return "run 'smbdirectctl perf --server' there, with an --allow that admits this host; if it runs, 'smbdirectctl status' there says why it refused";
	case SMBRDMA_REASON_MTU_MISMATCH:
		return CURE_FOR_MTU;
	case SMBRDMA_REASON_KILLED:
	case SMBRDMA_REASON_DEVICE_REMOVED:
	case SMBRDMA_REASON_ADDRESS_CHANGED:
	case SMBRDMA_REASON_ADDRESS_RELEASED:
		return "run the test again while nothing else changes the connections or the devices";
	case SMBRDMA_REASON_PEER_CLOSE:
		return "see that the server still runs, and what it printed";
	case SMBRDMA_REASON_CONNECTION_LIMIT:
	case SMBRDMA_REASON_MEMORY_LIMIT:
		return "raise that limit with 'smbdirectctl config set', or test while the host is idle";
	default:
		return NULL;
	}
}

static const char *cure_for(const struct failure *failure)
{
	const char *cure = cure_for_reason(failure->reasons[SERVER] ?: failure->reasons[CLIENT]);

	if (failure->code == -EBADMSG)
		return "keep real data off this path; update the firmware and the driver of both adapters, and report this";
	if (failure->code == -ETIME)
		return "give it longer with --time";
	if (cure)
		return cure;
	if (failure->code == -ENOMEM)
		return "run both sides as root, or with 'ulimit -l' at 32 MiB or more, on hosts with memory to spare";
	if (failure->code == -EBUSY)
		return "run the test again when the server has fewer clients";
	if (failure->code == -EPROTO && !failure->reasons[CLIENT])
		return "name the address and the port of 'smbdirectctl perf --server'";
	if (failure->connecting)
		return "run 'smbdirectctl doctor' on both hosts; see that the address is that of an RDMA interface, that the server runs, and that no firewall is in the way";
	if (failure->code == -EAGAIN || failure->code == -ETIMEDOUT)
		return "look for lost packets with 'rdma statistic' and 'ethtool -S INTERFACE' on both hosts, and on RoCE check the switches' flow control; on a slow link, raise --timeout";
	return "look for the adapter's messages in 'dmesg' on both hosts, and report this with them";
}

/* The client often sees only that the server has gone. A new connection can ask it why. */
static void ask_server(struct selftest *test, struct failure *failure)
{
	uint32_t reason = 0;

	if (failure->connecting || !failure->server_id ||
	    (!failure->reasons[CLIENT] && failure->code != -EAGAIN))
		return;
	session_recall(test, failure->server_id, &reason);
	if (reason != PERF_FORGOTTEN && reason != SMBRDMA_REASON_PEER_CLOSE)
		failure->reasons[SERVER] = reason;
}

void result_add_failure(struct selftest *test, const char *what)
{
	struct failure failure = test->failure;
	/* A lack of time, or of memory to pin, says nothing about the hardware. */
	bool untried = failure.code == -ETIME ||
		       (failure.code == -ENOMEM && !failure.connecting && !failure.reasons[CLIENT]);

	ask_server(test, &failure);
	if (failure.reasons[SERVER])
		error_set(&failure.error, 0, "%s; on the server: %s (%s)", failure.error.text,
			  reason_meaning(failure.reasons[SERVER]),
			  reason_name(failure.reasons[SERVER]));
	result_add(test, untried ? STATUS_SKIPPED : STATUS_PROBLEM, "%s %s: %s", what,
		   untried ? "was not checked" : "failed", failure.error.text);
	result_set_reasons(test, &failure);
	result_set_cure(test, "%s", cure_for(&failure));
}

void result_add_old_server(struct selftest *test, const char *what)
{
	result_add(test, STATUS_SKIPPED, "not checked: the server is too old to %s", what);
	result_set_cure(test, "run this release of smbdirectctl on the server");
}
