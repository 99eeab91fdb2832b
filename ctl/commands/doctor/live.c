// SPDX-License-Identifier: GPL-2.0
/* Watches the live connections, and puts the verdict on them into words. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "doctor.h"
#include "lib/names.h"
#include "lib/units.h"
#include "watch.h"

static bool serves(const struct watched *watched)
{
	return watched->last.info.role == SMBRDMA_ROLE_ACCEPTOR;
}

static char *describe_loss(const struct watched *watched)
{
	return text_format("packets are lost: %s port %u counted %" PRIu64 " retries and %" PRIu64
			   " sequence errors in %s",
			   watched->last.info.device, watched->last.port, watched->port.retries,
			   watched->port.sequence_errors, nsec_text(watched_nsec(watched)));
}

/* The caller frees it. */
static char *describe_symptom(const struct watched *watched, const struct verdict *verdict)
{
	const char *where = serves(watched) ? "in the server program" : "for its reply";
	const struct conn_record *conn = &watched->last;

	switch (verdict->symptom) {
	case SYMPTOM_LOSS:
		return describe_loss(watched);
	case SYMPTOM_UNACKNOWLEDGED:
		return text_format("what was sent has gone unacknowledged for %s",
				   nsec_text(verdict->nsec));
	case SYMPTOM_DELAY:
		return text_format("a round trip between the adapters takes %s%s",
				   nsec_text(verdict->nsec),
				   watched->port.flow_control ?
					   ", and the port counts congestion or pauses" :
					   "");
	case SYMPTOM_OWN_WINDOW:
		return text_format(
			"the reader keeps up, but the peer had spent its window of %u for %u%% of the time",
			conn->info.receive_window, verdict->percent);
	case SYMPTOM_PEER_WINDOW:
		return text_format(
			"the peer grants at most %u, and sends waited for them %u%% of the time",
			conn->peer_window, verdict->percent);
	case SYMPTOM_SLOW_REQUESTS:
		return text_format("the average request waited %s %s", nsec_text(verdict->nsec),
				   where);
	case SYMPTOM_OVERDUE:
		return text_format("%u request%s pending, and a %s has waited %s %s", conn->pending,
				   conn->pending == 1 ? " is" : "s are",
				   command_name(watched->overdue.command), nsec_text(verdict->nsec),
				   where);
	case SYMPTOM_UNREAD:
		return text_format("it has read no message for %s", nsec_text(verdict->nsec));
	default:
		return text_format("small operations waited for %s %u%% of the time",
				   stall_name(verdict->stall), verdict->percent);
	}
}

static void cure_window(struct doctor *doctor, const struct watched *watched,
			const struct verdict *verdict)
{
	const struct smbrdma_info *info = &watched->last.info;

	if (verdict->symptom == SYMPTOM_PEER_WINDOW)
		finding_set_cure(
			doctor,
			"raise receive-credits on the peer, and send-credits here, to 255 for new connections; a peer that is short of memory also grants few");
	else if (info->peer_credit_target <= info->receive_window)
		finding_set_cure(
			doctor,
			"the peer asks for only %u: raise send-credits there, and receive-credits here, to 255 for new connections",
			info->peer_credit_target);
	else
		finding_set_cure(
			doctor,
			"run 'smbdirectctl config reset receive-credits', take it out of the configuration file if it is there, and have the peer connect again");
}

static void cure_server(struct doctor *doctor, const struct watched *watched)
{
	const struct conn_record *conn = &watched->last;
	bool opening = watched->overdue.command == SMBRDMA_COMMAND_CREATE;
	const char *lease = opening ? "; a create also waits for another client's lease" : "";

	if (!serves(watched))
		finding_set_cure(
			doctor,
			"run 'smbrdma-ops' on the server to see which requests wait, and check its storage and its load%s",
			lease);
	else if (conn->relay.family || !conn->owner.pid)
		finding_set_cure(
			doctor,
			"run 'smbrdma-ops -c %llu' to see which requests wait; check that the SMB server is not stopped, and its storage with 'iostat -x 1'%s",
			conn->info.id, lease);
	else
		finding_set_cure(
			doctor,
			"run 'smbrdma-ops -c %llu' to see which requests wait; check whether %s is stopped or blocked with 'ps -Lo stat,wchan -p %u', and its storage with 'iostat -x 1'%s",
			conn->info.id, conn->owner.name, conn->owner.pid, lease);
}

static void cure(struct doctor *doctor, const struct watched *watched,
		 const struct verdict *verdict)
{
	switch (verdict->symptom) {
	case SYMPTOM_LOSS:
		finding_set_cure(
			doctor,
			"look for drops and errors on the switch ports and cables of the path; on RoCE, give the traffic class of 'tos' flow control or ECN on every hop");
		break;
	case SYMPTOM_UNACKNOWLEDGED:
		finding_set_cure(
			doctor,
			"check that the peer and the link are up, and that every hop passes packets of the full MTU");
		break;
	case SYMPTOM_DELAY:
		finding_set_cure(
			doctor,
			"look for a detour or a full queue on the path; 'smbrdma-latency -b size' shows the spread. Over a real distance, keep more I/O in flight");
		break;
	case SYMPTOM_OWN_WINDOW:
	case SYMPTOM_PEER_WINDOW:
		cure_window(doctor, watched, verdict);
		break;
	case SYMPTOM_FULL_QUEUE:
		finding_set_cure(
			doctor,
			"use larger I/Os, or more connections, each of which has its own queues; 'smbrdma-stalls' shows the waits");
		break;
	default:
		cure_server(doctor, watched);
	}
}

static const char *blame(enum symptom symptom)
{
	const char *cause = symptom_cause(symptom);

	if (!strcmp(cause, "credits"))
		return "too few credits hold";
	if (!strcmp(cause, "queues"))
		return "the transport's queues hold";
	return strcmp(cause, "server") ? "the fabric holds" : "the server holds";
}

/* A server has the fuller view; then the earlier symptom says more; then the worse. */
static bool is_clearer(const struct watched *one, const struct verdict *its,
		       const struct watched *other, const struct verdict *others)
{
	if (serves(one) != serves(other))
		return serves(one);
	if (its->symptom != others->symptom)
		return its->symptom < others->symptom;
	return its->nsec + its->percent > others->nsec + others->percent;
}

/* Makes one finding for all the connections that @cause holds back. Returns whether there are any. */
static bool report_cause(struct doctor *doctor, const char *cause, const struct watched *all,
			 int count)
{
	struct json_object *ids = json_new_array();
	const struct watched *shown = NULL;
	struct verdict worst = {};
	char others[48] = "", *symptom;

	for (int i = 0; i < count; i++) {
		struct verdict verdict = verdict_of(&all[i]);

		if (strcmp(symptom_cause(verdict.symptom), cause))
			continue;
		json_append(ids, checked(json_object_new_uint64(all[i].last.info.id)));
		if (!shown || is_clearer(&all[i], &verdict, shown, &worst)) {
			shown = &all[i];
			worst = verdict;
		}
	}
	if (!shown) {
		json_object_put(ids);
		return false;
	}

	if (json_length(ids) > 1)
		snprintf(others, sizeof(others), " and %zu more", json_length(ids) - 1);
	symptom = describe_symptom(shown, &worst);
	finding_add(doctor, SEVERITY_WARNING, "%s back connection %llu (%s)%s: %s",
		    blame(worst.symptom), shown->last.info.id, address_text(&shown->last.info.peer),
		    others, symptom);
	free(symptom);
	cure(doctor, shown, &worst);
	finding_set_cause(doctor, cause, ids);
	return true;
}

static void report_health(struct doctor *doctor, const struct watched *all, int count)
{
	uint64_t opaque = 0;
	int active = 0;

	for (int i = 0; i < count; i++) {
		active += watched_is_active(&all[i]);
		opaque += all[i].last.counters[SMBRDMA_COUNTER_OPAQUE_MESSAGES];
	}
	if (active)
		finding_add(doctor, SEVERITY_OK,
			    "nothing holds back the %d active of %d connection%s%s", active, count,
			    count == 1 ? "" : "s",
			    opaque ? ", but the time of encrypted requests cannot be seen" : "");
	else if (count)
		finding_add(
			doctor, SEVERITY_OK, "%s idle%s",
			count == 1 ? "the one connection is" : "all connections are",
			opaque ? ", unless encrypted requests are waiting, which cannot be seen" :
				 "");
	else
		finding_add(doctor, SEVERITY_OK, "there is no connection to watch");
	finding_set_cause(doctor, symptom_cause(SYMPTOM_NONE), json_new_array());
}

void check_verdict(struct doctor *doctor)
{
	struct watched *all;
	int count = watch_conns(doctor->nl, doctor->devices, doctor->device_count,
				doctor->watch_msec * NSEC_PER_MSEC, &all);
	const char *reported = "";
	bool found = false;

	for (int symptom = 0; count > 0 && symptom < SYMPTOM_NONE; symptom++) {
		if (strcmp(reported, symptom_cause(symptom)))
			found |= report_cause(doctor, symptom_cause(symptom), all, count);
		reported = symptom_cause(symptom);
	}
	if (count < 0)
		finding_add(doctor, SEVERITY_SKIPPED, "%s", netlink_error(doctor->nl));
	else if (!found)
		report_health(doctor, all, count);
	free(all);
}
