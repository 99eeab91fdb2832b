// SPDX-License-Identifier: GPL-2.0
/* Tells "no request ever arrived" from "requests were refused", and says why they were. */
#include <inttypes.h>
#include <string.h>

#include "lib/names.h"
#include "lib/units.h"
#include "doctor.h"

/* An older fault is only a note, so that a cured machine comes to pass again. */
#define RECENT_NSEC (600 * NSEC_PER_SEC)

#define LOSSY_NETWORK \
	"check that both ends and the switches agree on the MTU, and on flow control for 'tos'"

static const struct {
	bool is_refusal;
	const char *cure;
} faults[SMBRDMA_NR_REASONS] = {
	[SMBRDMA_REASON_NOT_ALLOWED] = { true,
					 "if that client is yours, add its network to the listener's 'allow' and run 'smbdirectctl reload'" },
	[SMBRDMA_REASON_ADDRESS_MISMATCH] = { true,
					      "make the client use the address of its RDMA interface, with no NAT on the way" },
	[SMBRDMA_REASON_BACKLOG_FULL] = { true,
					  "check that the listener's owner is not stopped or overloaded" },
	[SMBRDMA_REASON_CONNECTION_LIMIT] = { true,
					      "run 'smbdirectctl config set max-connections N'" },
	[SMBRDMA_REASON_PEER_LIMIT] = { true,
					"run 'smbdirectctl config set max-connections-per-peer N'" },
	[SMBRDMA_REASON_HANDSHAKE_LIMIT] = { true,
					     "run 'smbdirectctl config set max-handshakes N'" },
	[SMBRDMA_REASON_MEMORY_LIMIT] = { true, "run 'smbdirectctl config set max-memory SIZE'" },
	[SMBRDMA_REASON_NO_RESOURCES] = { false,
					  "free memory, or lower receive-credits and send-credits" },
	[SMBRDMA_REASON_UNSUPPORTED_DEVICE] = { true,
						"use a device that 'smbdirectctl device list' shows as capable" },
	[SMBRDMA_REASON_NO_ROUTE] = { false,
				      "check with 'ip route get PEER' that the route leaves by an RDMA interface" },
	[SMBRDMA_REASON_UNREACHABLE] = { false,
					 "check the peer's RDMA port, and that UDP port 4791 passes for RoCE" },
	[SMBRDMA_REASON_REJECTED] = { false, "run 'smbdirectctl doctor' on the server" },
	[SMBRDMA_REASON_NEGOTIATE_TIMEOUT] = { false, LOSSY_NETWORK },
	[SMBRDMA_REASON_KEEPALIVE_TIMEOUT] = { false,
					       "unless the peer was switched off, " LOSSY_NETWORK },
	[SMBRDMA_REASON_PEER_LOST] = { false, "unless the peer was switched off, " LOSSY_NETWORK },
	[SMBRDMA_REASON_CREDIT_TIMEOUT] = { false,
					    "find out why the peer stopped reading, or raise credit-timeout" },
	[SMBRDMA_REASON_BAD_SEND_SIZE] = { false,
					   "run 'smbdirectctl config reset max-receive-size'" },
	[SMBRDMA_REASON_MESSAGE_TOO_LARGE] = { false,
					       "run 'smbdirectctl config reset max-fragmented-size'" },
	[SMBRDMA_REASON_NEGOTIATE_REFUSED] = { false,
					       "keep max-send-size at 8136 or less, which Windows requires" },
};

static void report_reason(struct exam *exam, int reason)
{
	const char *what = faults[reason].is_refusal ? "requests were refused" :
						       "connections failed";
	const struct conn_record *last = NULL;

	for (int i = 0; i < exam->history_count; i++)
		if ((int)exam->history[i].info.reason == reason)
			last = &exam->history[i];
	if (last)
		found(exam,
		      last->ended_nsec > RECENT_NSEC ? VERDICT_NOTE :
		      faults[reason].is_refusal	     ? VERDICT_PROBLEM :
						       VERDICT_WARNING,
		      "%s, because %s (%s): %" PRIu64 " in all, the latest with %s, %s ago", what,
		      reason_meaning(reason), reason_name(reason), exam->stats.ends[reason],
		      address_host_text(&last->info.peer), nsec_text(last->ended_nsec));
	else
		found(exam, VERDICT_NOTE, "%s, because %s (%s): %" PRIu64 " in all", what,
		      reason_meaning(reason), reason_name(reason), exam->stats.ends[reason]);
	if (faults[reason].cure)
		cure(exam, "%s", faults[reason].cure);
	else
		cure(exam, "see 'smbdirectctl status' and the peer's log");
}

static bool happens_again(struct json_object *recent, size_t index)
{
	const char *reason = data_get_text(json_object_array_get_idx(recent, index), "reason");

	while (++index < data_length(recent))
		if (!strcmp(reason,
			    data_get_text(json_object_array_get_idx(recent, index), "reason")))
			return true;
	return false;
}

static void report_gateway(struct exam *exam)
{
	struct json_object *recent = data_get(exam->daemon, "recent");

	for (size_t i = 0; i < data_length(recent); i++) {
		struct json_object *fault = json_object_array_get_idx(recent, i);
		uint64_t age = data_get_number(fault, "age") * NSEC_PER_MSEC;
		const char *detail = data_get_text(fault, "detail");

		if (happens_again(recent, i))
			continue;
		found(exam, age > RECENT_NSEC ? VERDICT_NOTE : VERDICT_PROBLEM,
		      "the gateway ended a connection with %s, %s ago (%s)%s%s",
		      data_get_text(fault, "peer/address"), nsec_text(age),
		      data_get_text(fault, "reason"), *detail ? ": " : "", detail);
		cure(exam, "%s", data_get_text(fault, "cure"));
	}
}

void check_requests(struct exam *exam)
{
	const struct stats_record *stats = &exam->stats;

	if (is_only_a_client(exam)) {
		found(exam, VERDICT_OK, "connections established: %" PRIu64, stats->established);
	} else if (!stats->requests) {
		found(exam, VERDICT_NOTE, "no request ever arrived since the module was loaded");
		cure(exam,
		     "if clients should have tried, and the checks above pass, look at the client or the network: Linux needs 'mount -o rdma' and Windows an RDMA adapter in 'Get-SmbClientNetworkInterface'");
	} else if (stats->requests > stats->refused) {
		found(exam, VERDICT_OK,
		      "requests have arrived: %" PRIu64 ", of which %" PRIu64 " refused",
		      stats->requests, stats->refused);
	}
	for (int reason = 1; reason < SMBRDMA_NR_REASONS; reason++)
		if (stats->ends[reason] && smbrdma_reason_is_fault(reason))
			report_reason(exam, reason);
	report_gateway(exam);
}
