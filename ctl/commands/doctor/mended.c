// SPDX-License-Identifier: GPL-2.0
/*
 * A fault counts as mended if the machine's present state rules out its cause, or if a later
 * connection with the same peer has got further than the one that failed.
 */
#include <stdlib.h>
#include <string.h>

#include "gateway/smb2/end.h"
#include "lib/hand_off.h"
#include "lib/socket.h"
#include "mended.h"

#define SUCCEEDED "a connection with that peer has worked"

/* What a later connection must be, to show that a fault is over */
struct successor {
	unsigned int role;
	struct smbrdma_address peer;
	const char *section; /* if set, the connector that it serves counts, and not its peer */
	uint64_t fault_age_nsec;
	bool needs_reply; /* negotiating SMB Direct, as ping does, is not enough */
	/* A client reconnects at once, so after a repeated fault it must outlast the one before. */
	uint64_t life_nsec;
};

void evidence_gather(const struct doctor *doctor, struct evidence *evidence)
{
	/* In this order, a connection that ends meanwhile is not missed. */
	evidence->live_count = netlink_list_conns(doctor->nl, &evidence->live);
	evidence->ended_count = netlink_list_history(doctor->nl, &evidence->ended);
	evidence->later_nsec = monotonic_nsec() - doctor->asked_nsec;
}

void evidence_free(struct evidence *evidence)
{
	free(evidence->live);
	free(evidence->ended);
}

static bool succeeds(const struct conn_record *conn, const struct successor *wanted,
		     uint64_t later_nsec)
{
	const struct smbrdma_info *info = &conn->info;

	if (wanted->section ? strcmp(label_section(conn->label) ?: "", wanted->section) :
			      !address_same_host(&info->peer, &wanted->peer))
		return false;
	if (wanted->needs_reply && !(conn->counters[SMBRDMA_COUNTER_MESSAGES_SENT] &&
				     conn->counters[SMBRDMA_COUNTER_MESSAGES_RECEIVED]))
		return false;
	return info->role == wanted->role && conn_has_negotiated(conn) &&
	       !smbrdma_reason_is_fault(info->reason) && info->age_nsec >= wanted->life_nsec &&
	       conn->ended_nsec + info->age_nsec < wanted->fault_age_nsec + later_nsec;
}

static bool has_successor(const struct evidence *evidence, const struct successor *wanted)
{
	for (int i = 0; i < evidence->live_count; i++)
		if (succeeds(&evidence->live[i], wanted, evidence->later_nsec))
			return true;
	for (int i = 0; i < evidence->ended_count; i++)
		if (succeeds(&evidence->ended[i], wanted, evidence->later_nsec))
			return true;
	return false;
}

/* Whether @conn began after a recent connection with its peer had ended as it did */
static bool is_repeat(const struct doctor *doctor, const struct conn_record *conn)
{
	for (int i = 0; i < doctor->history_count; i++) {
		const struct conn_record *other = &doctor->history[i];

		if (other->info.reason == conn->info.reason && other->ended_nsec < RECENT_NSEC &&
		    other->ended_nsec > conn->ended_nsec + conn->info.age_nsec &&
		    address_same_host(&other->info.peer, &conn->info.peer))
			return true;
	}
	return false;
}

static const struct rdma_address *find_address(const struct doctor *doctor,
					       const struct smbrdma_address *address)
{
	for (int i = 0; i < doctor->address_count; i++)
		if (address_same_host(&doctor->addresses[i].address, address))
			return &doctor->addresses[i];
	return NULL;
}

/* The module does not tell a listener's "allow", so this needs the file that the daemon runs. */
static bool daemon_would_admit(const struct doctor *doctor, const struct smbrdma_info *info)
{
	const struct rdma_address *local = find_address(doctor, &info->local);
	int port_setting = info->transport == SMBRDMA_TRANSPORT_IWARP ? SMBRDMA_SETTING_IWARP_PORT :
									SMBRDMA_SETTING_PORT;

	if (!local || !doctor->config ||
	    strcmp(doctor->config_path, json_get_text(doctor->daemon, "config")) ||
	    json_object_get_boolean(json_get(doctor->daemon, "config-changed")))
		return false;
	for (size_t i = 0; i < doctor->config->listener_count; i++) {
		const struct listener_config *listener = &doctor->config->listeners[i];
		uint64_t port = listener->port ?: doctor->settings.values.value[port_setting];

		if (port == info->local.port && listener_serves(listener, local) &&
		    listener_admits(listener, &info->peer))
			return true;
	}
	return false;
}

static bool is_listened_on(const struct doctor *doctor, const struct smbrdma_address *address)
{
	for (int i = 0; i < doctor->endpoint_count; i++)
		if (address_equal(&doctor->endpoints[i].address, address))
			return true;
	return false;
}

static bool a_backlog_is_full(const struct doctor *doctor)
{
	for (int i = 0; i < doctor->listener_count; i++)
		if (doctor->listeners[i].queued &&
		    doctor->listeners[i].queued >= doctor->listeners[i].backlog)
			return true;
	return false;
}

static uint64_t count_accepted(const struct evidence *evidence, const struct smbrdma_address *peer)
{
	uint64_t count = 0;

	for (int i = 0; i < evidence->live_count; i++)
		count += evidence->live[i].info.role == SMBRDMA_ROLE_ACCEPTOR &&
			 address_same_host(&evidence->live[i].info.peer, peer);
	return count;
}

static bool has_room(const struct doctor *doctor, const struct evidence *evidence,
		     const struct smbrdma_info *info)
{
	const uint64_t *limits = doctor->settings.values.value;

	switch (info->reason) {
	case SMBRDMA_REASON_BACKLOG_FULL:
		return !a_backlog_is_full(doctor);
	case SMBRDMA_REASON_CONNECTION_LIMIT:
		/* Both ends of a connection within this machine count. */
		return doctor->stats.connections + socket_host_is_local(&info->peer) <
		       limits[SMBRDMA_SETTING_MAX_CONNECTIONS];
	case SMBRDMA_REASON_PEER_LIMIT:
		return count_accepted(evidence, &info->peer) <
		       limits[SMBRDMA_SETTING_MAX_CONNECTIONS_PER_PEER];
	case SMBRDMA_REASON_HANDSHAKE_LIMIT:
		return doctor->stats.handshakes < limits[SMBRDMA_SETTING_MAX_HANDSHAKES];
	default:
		return false;
	}
}

const char *how_conn_was_mended(const struct doctor *doctor, const struct evidence *evidence,
				const struct conn_record *conn)
{
	const struct smbrdma_info *info = &conn->info;
	const struct rdma_address *local = find_address(doctor, &info->local);
	struct successor wanted = {
		.role = info->role,
		.peer = info->peer,
		.fault_age_nsec = conn->ended_nsec,
		.needs_reply = conn_has_negotiated(conn),
	};

	if (has_room(doctor, evidence, info))
		return "there is room again";
	if (info->reason == SMBRDMA_REASON_NOT_ALLOWED && daemon_would_admit(doctor, info))
		return "'allow' has come to admit that peer";
	if (info->reason == SMBRDMA_REASON_NOT_ALLOWED && !is_listened_on(doctor, &info->local))
		return "that listener has closed";
	if ((info->reason == SMBRDMA_REASON_DEVICE_REMOVED ||
	     info->reason == SMBRDMA_REASON_ADDRESS_CHANGED) &&
	    local && local->port->active)
		return "its address is on an active port again";

	/* A client may try again before the module has finished with the attempt that failed. */
	if (!wanted.needs_reply)
		wanted.fault_age_nsec += info->age_nsec;
	if (wanted.needs_reply && info->reason != SMBRDMA_REASON_SERVER_REFUSED &&
	    is_repeat(doctor, conn))
		wanted.life_nsec = info->age_nsec;
	return has_successor(evidence, &wanted) ? SUCCEEDED : NULL;
}

static struct json_object *find_section(const struct doctor *doctor, const char *kind,
					const char *name)
{
	struct json_object *section;

	json_for_each(section, json_get(doctor->daemon, kind))
		if (!strcmp(json_get_text(section, "name"), name))
			return section;
	return NULL;
}

static bool has_reason(struct json_object *fault, enum gateway_reason reason)
{
	return !strcmp(json_get_text(fault, "reason"), gateway_reason_name(reason));
}

/* The faults that end a connection before the server has answered anything */
static bool strikes_at_once(struct json_object *fault)
{
	return has_reason(fault, GATEWAY_REASON_SERVER_UNREACHABLE) ||
	       has_reason(fault, GATEWAY_REASON_SERVER_REFUSED) ||
	       has_reason(fault, GATEWAY_REASON_ADDRESS_NOT_PRESERVED) ||
	       has_reason(fault, GATEWAY_REASON_HAND_OFF_FAILED);
}

/* The time from the latest recent fault that is like @fault until @fault; 0 if there is none */
static uint64_t time_since_same_fault(const struct doctor *doctor, struct json_object *fault)
{
	static const char *const keys[] = { "reason", "section", "peer/address" };
	struct json_object *other;
	uint64_t gap = 0;

	json_for_each(other, json_get(doctor->daemon, "recent")) {
		bool same = gateway_fault_age(other) < RECENT_NSEC;

		if (other == fault)
			break;
		for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
			same &= !strcmp(json_get_text(other, keys[i]),
					json_get_text(fault, keys[i]));
		if (same)
			gap = gateway_fault_age(other) - gateway_fault_age(fault);
	}
	return gap;
}

const char *how_gateway_fault_was_mended(const struct doctor *doctor,
					 const struct evidence *evidence, struct json_object *fault)
{
	const char *name = json_get_text(fault, "section");
	struct json_object *listener = find_section(doctor, "listeners", name);
	struct successor wanted = {
		.role = listener ? SMBRDMA_ROLE_ACCEPTOR : SMBRDMA_ROLE_CONNECTOR,
		.section = listener ? NULL : name,
		.fault_age_nsec = gateway_fault_age(fault),
		.needs_reply = true,
		.life_nsec = strikes_at_once(fault) ? 0 : time_since_same_fault(doctor, fault),
	};
	struct error ignored;

	if (!listener && !find_section(doctor, "connectors", name))
		return "its section has been removed";
	if ((has_reason(fault, GATEWAY_REASON_SERVER_UNREACHABLE) ||
	     has_reason(fault, GATEWAY_REASON_TRANSPORT_FAILED)) &&
	    check_has_passed(doctor, listener ? "forward" : "connector"))
		return "the server has answered";
	/* Only a real client shows whether the server can take a socket. */
	if (has_reason(fault, GATEWAY_REASON_HAND_OFF_FAILED) &&
	    check_has_passed(doctor, "hand-off") &&
	    (strcmp(json_get_text(listener, "hand-off"), hand_off_names[HAND_OFF_YES]) ||
	     strcmp(json_get_text(listener, "hand-off-cause"),
		    hand_off_cause_names[HAND_OFF_CAUSE_NOT_TAKEN])))
		return "the listener has stopped turning clients away";

	address_parse(json_get_text(fault, "peer/address"), &wanted.peer, &ignored);
	return has_successor(evidence, &wanted) ? SUCCEEDED : NULL;
}
