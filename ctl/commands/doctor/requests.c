// SPDX-License-Identifier: GPL-2.0
/* Checks whether connection requests arrive at all, and explains refusals and other faults. */
#include <inttypes.h>
#include <string.h>

#include "commands/command.h"
#include "cures.h"
#include "gateway/smb2/end.h"
#include "lib/names.h"
#include "mended.h"

#define MENDED_PREFIX "; since then, "

/*
 * A connect of ping's, perf's or doctor's own has told its user why it failed. The daemon's are
 * judged by the "connector" check.
 */
static bool is_own_attempt(const struct conn_record *conn)
{
	return conn->info.role == SMBRDMA_ROLE_CONNECTOR && !conn_has_negotiated(conn) &&
	       conn->owner.is_process && !strcmp(conn->owner.name, PROGRAM);
}

static enum severity severity_of(const struct conn_record *conn, const char *mended)
{
	if (mended || conn->ended_nsec > RECENT_NSEC || is_own_attempt(conn))
		return SEVERITY_NOTE;
	return reason_is_refusal(conn->info.reason) ? SEVERITY_PROBLEM : SEVERITY_WARNING;
}

/* Shows the latest of the gravest, so that one peer's recovery does not hide another's trouble. */
static void report_reason(struct doctor *doctor, const struct evidence *evidence,
			  unsigned int reason)
{
	const char *what = reason_is_refusal(reason) ? "requests were refused" :
						       "connections failed";
	enum severity worst = SEVERITY_NOTE;
	const struct conn_record *shown = NULL;
	const char *mended = NULL;

	for (int i = 0; i < doctor->history_count; i++) {
		const struct conn_record *conn = &doctor->history[i];
		const char *how;

		if (conn->info.reason != reason)
			continue;
		how = how_conn_was_mended(doctor, evidence, conn);
		if (severity_of(conn, how) < worst)
			continue;
		worst = severity_of(conn, how);
		shown = conn;
		mended = how;
	}
	if (shown)
		finding_add(doctor, worst,
			    "%s, because %s (%s): %" PRIu64 " in all, one with %s, %s ago%s%s",
			    what, reason_meaning(reason), reason_name(reason),
			    doctor->stats.ends[reason], address_host_text(&shown->info.peer),
			    nsec_text(shown->ended_nsec), mended ? MENDED_PREFIX : "",
			    mended ?: "");
	else
		finding_add(doctor, SEVERITY_NOTE, "%s, because %s (%s): %" PRIu64 " in all", what,
			    reason_meaning(reason), reason_name(reason),
			    doctor->stats.ends[reason]);
	if (!mended)
		finding_set_cure(doctor, "%s", cure_for_reason(reason));
}

/* report_reason() has given the transport's own reason for such a fault. */
static bool is_transport_fault(struct json_object *fault)
{
	return json_get_number(fault, "id") &&
	       !strcmp(json_get_text(fault, "reason"),
		       gateway_reason_name(GATEWAY_REASON_TRANSPORT_FAILED));
}

static void report_gateway_reason(struct doctor *doctor, const struct evidence *evidence,
				  const char *reason)
{
	struct json_object *fault, *shown = NULL;
	const char *mended = NULL, *detail;
	bool fails = false;

	json_for_each(fault, json_get(doctor->daemon, "recent")) {
		const char *how;
		bool stands;

		if (strcmp(json_get_text(fault, "reason"), reason) || is_transport_fault(fault))
			continue;
		how = how_gateway_fault_was_mended(doctor, evidence, fault);
		stands = !how && gateway_fault_age(fault) <= RECENT_NSEC;
		if (fails && !stands)
			continue;
		fails = stands;
		shown = fault;
		mended = how;
	}
	if (!shown)
		return;
	detail = json_get_text(shown, "detail");
	finding_add(doctor, fails ? SEVERITY_PROBLEM : SEVERITY_NOTE,
		    "the gateway ended a connection with %s, %s ago (%s)%s%s%s%s",
		    json_get_text(shown, "peer/address"), nsec_text(gateway_fault_age(shown)),
		    reason, *detail ? ": " : "", detail, mended ? MENDED_PREFIX : "", mended ?: "");
	if (!mended)
		finding_set_cure(doctor, "%s",
				 cure_for_gateway_fault(reason, json_get_text(shown, "cure")));
}

void check_requests(struct doctor *doctor)
{
	const struct stats_record *stats = &doctor->stats;
	struct evidence evidence;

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
	evidence_gather(doctor, &evidence);
	for (int reason = 1; reason < SMBRDMA_NR_REASONS; reason++)
		if (stats->ends[reason] && smbrdma_reason_is_fault(reason))
			report_reason(doctor, &evidence, reason);
	for (int reason = 0; reason < GATEWAY_NR_REASONS; reason++)
		report_gateway_reason(doctor, &evidence, gateway_reason_name(reason));
	evidence_free(&evidence);
}
