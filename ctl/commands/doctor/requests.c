// SPDX-License-Identifier: GPL-2.0
/* Checks whether connection requests arrive at all, and explains refusals and other faults. */
#include <inttypes.h>
#include <string.h>

#include "doctor.h"
#include "gateway/smb2/end.h"
#include "lib/names.h"
#include "lib/units.h"

/* A fault older than this is only a note, so that a repaired machine passes again. */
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
	[SMBRDMA_REASON_MTU_MISMATCH] = { true,
					  "give the interfaces of both ends the same MTU, with 'ip link set INTERFACE mtu SIZE'" },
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

static void report_reason(struct doctor *doctor, int reason)
{
	const char *what = faults[reason].is_refusal ? "requests were refused" :
						       "connections failed";
	const struct conn_record *last = NULL;

	for (int i = 0; i < doctor->history_count; i++)
		if ((int)doctor->history[i].info.reason == reason)
			last = &doctor->history[i];
	if (last)
		finding_add(doctor,
			    last->ended_nsec > RECENT_NSEC ? SEVERITY_NOTE :
			    faults[reason].is_refusal	   ? SEVERITY_PROBLEM :
							     SEVERITY_WARNING,
			    "%s, because %s (%s): %" PRIu64 " in all, the latest with %s, %s ago",
			    what, reason_meaning(reason), reason_name(reason),
			    doctor->stats.ends[reason], address_host_text(&last->info.peer),
			    nsec_text(last->ended_nsec));
	else
		finding_add(doctor, SEVERITY_NOTE, "%s, because %s (%s): %" PRIu64 " in all", what,
			    reason_meaning(reason), reason_name(reason),
			    doctor->stats.ends[reason]);
	if (faults[reason].cure)
		finding_set_cure(doctor, "%s", faults[reason].cure);
	else if (gateway_reason_of(reason) != GATEWAY_REASON_TRANSPORT_FAILED)
		finding_set_cure(doctor, "%s", gateway_reason_cure(gateway_reason_of(reason)));
	else
		finding_set_cure(doctor, "see 'smbdirectctl status' and the peer's log");
}

static bool happens_again(struct json_object *recent, size_t index)
{
	const char *reason = json_get_text(json_object_array_get_idx(recent, index), "reason");

	while (++index < json_length(recent))
		if (!strcmp(reason,
			    json_get_text(json_object_array_get_idx(recent, index), "reason")))
			return true;
	return false;
}

static void report_gateway(struct doctor *doctor)
{
	struct json_object *recent = json_get(doctor->daemon, "recent");

	for (size_t i = 0; i < json_length(recent); i++) {
		struct json_object *fault = json_object_array_get_idx(recent, i);
		uint64_t age = json_get_number(fault, "age") * NSEC_PER_MSEC;
		const char *detail = json_get_text(fault, "detail");

		if (happens_again(recent, i))
			continue;
		finding_add(doctor, age > RECENT_NSEC ? SEVERITY_NOTE : SEVERITY_PROBLEM,
			    "the gateway ended a connection with %s, %s ago (%s)%s%s",
			    json_get_text(fault, "peer/address"), nsec_text(age),
			    json_get_text(fault, "reason"), *detail ? ": " : "", detail);
		finding_set_cure(doctor, "%s", json_get_text(fault, "cure"));
	}
}

void check_requests(struct doctor *doctor)
{
	const struct stats_record *stats = &doctor->stats;

	if (is_only_a_client(doctor)) {
		finding_add(doctor, SEVERITY_OK, "connections established: %" PRIu64,
			    stats->established);
	} else if (!stats->requests) {
		finding_add(doctor, SEVERITY_NOTE,
			    "no request ever arrived since the module was loaded");
		finding_set_cure(
			doctor,
			"if clients should have tried, and the checks above pass, look at the client or the network: Linux needs 'mount -o rdma' and Windows an RDMA adapter in 'Get-SmbClientNetworkInterface'");
	} else if (stats->requests > stats->refused) {
		finding_add(doctor, SEVERITY_OK,
			    "requests have arrived: %" PRIu64 ", of which %" PRIu64 " refused",
			    stats->requests, stats->refused);
	}
	for (int reason = 1; reason < SMBRDMA_NR_REASONS; reason++)
		if (stats->ends[reason] && smbrdma_reason_is_fault(reason))
			report_reason(doctor, reason);
	report_gateway(doctor);
}
