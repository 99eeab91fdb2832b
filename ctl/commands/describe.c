// SPDX-License-Identifier: GPL-2.0
/* Turns the module's netlink records into the JSON objects that the commands print. */
#include <stdlib.h>
#include <string.h>

#include "describe.h"
#include "lib/hand_off.h"
#include "lib/names.h"
#include "lib/port_counters.h"
#include "lib/units.h"

void put_setting(struct json_object *object, const char *key, int id, uint64_t value)
{
	json_set_number_if(object, key, value,
			   setting_specs[id].unit != SMBRDMA_UNIT_GROUP ||
				   value != SMBRDMA_NO_GROUP);
}

struct json_object *describe_settings(struct json_object *object, const struct settings *settings)
{
	for (int id = 1; id < SMBRDMA_NR_SETTINGS; id++)
		if (settings->present[id])
			put_setting(object, setting_specs[id].name, id, settings->value[id]);
	return object;
}

struct json_object *describe_device(struct json_object *object, const struct device_record *device)
{
	struct json_object *ports;

	json_set_text(object, "name", device->name);
	json_set_number(object, "index", device->index);
	json_set_flag(object, "capable", device->capable);
	json_set_number(object, "connections", device->connections);
	json_set_number(object, "max-queue-depth", device->max_queue_depth);
	json_set_number(object, "max-send-sge", device->max_send_sge);
	json_set_number(object, "max-region-pages", device->max_region_pages);
	ports = json_set(object, "ports", json_new_array());
	for (unsigned int i = 0; i < device->port_count; i++) {
		struct json_object *one = json_append(ports, json_new_object());
		const struct port_record *port = &device->ports[i];

		json_set_number(one, "number", port->number);
		json_set_text(one, "transport", transport_name(port->transport));
		json_set_text(one, "state", port->active ? "active" : "down");
		json_set_number(one, "mtu", port->mtu);
		json_set_interface(one, "interface", port->ifindex);
	}
	return object;
}

static void put_owner(struct json_object *object, const struct owner_record *owner)
{
	bool known = *owner->name || owner->is_process;
	struct json_object *one = json_set(object, "owner", known ? json_new_object() : NULL);

	if (!one)
		return;
	json_set_text(one, "kind", owner->is_process ? "process" : "module");
	json_set_text(one, "name", owner->name);
	json_set_number_if(one, "pid", owner->pid, owner->pid);
}

struct json_object *describe_listener(struct json_object *object,
				      const struct listener_record *listener)
{
	json_set_number(object, "id", listener->id);
	json_set_address(object, "local", &listener->address);
	json_set_text(object, "device", listener->device);
	json_set_interface(object, "interface", listener->ifindex);
	put_owner(object, &listener->owner);
	json_set_number(object, "backlog", listener->backlog);
	json_set_number(object, "queued", listener->queued);
	json_set_number(object, "requests", listener->requests);
	json_set_number(object, "refused", listener->refused);
	return object;
}

struct json_object *describe_endpoint(struct json_object *object,
				      const struct endpoint_record *endpoint)
{
	json_set_number(object, "listener", endpoint->listener);
	json_set_address(object, "local", &endpoint->address);
	json_set_text(object, "device", endpoint->device);
	json_set_interface(object, "interface", endpoint->ifindex);
	json_set_text(object, "transport", transport_name(endpoint->transport));
	json_set_text(object, "state", endpoint->error ? "failed" : "listening");
	json_set_text(object, "error", endpoint->error ? strerror(endpoint->error) : NULL);
	json_set_number_if(object, "mapped-port", endpoint->mapped_port, endpoint->mapped_port);
	return object;
}

struct json_object *describe_info(struct json_object *object, const struct smbrdma_info *info)
{
	json_set_number(object, "id", info->id);
	json_set_text(object, "state", state_name(info->state));
	json_set_text(object, "role", role_name(info->role));
	json_set_address(object, "local", &info->local);
	json_set_address(object, "peer", &info->peer);
	json_set_text(object, "device", info->device);
	json_set_text(object, "transport", transport_name(info->transport));
	json_set_number(object, "age", info->age_nsec / NSEC_PER_MSEC);
	json_set_text(object, "reason", info->reason ? reason_name(info->reason) : NULL);
	json_set_text(object, "explanation", info->reason ? reason_meaning(info->reason) : NULL);
	json_set_number(object, "send-size", info->send_size);
	json_set_number(object, "receive-size", info->receive_size);
	json_set_number(object, "max-send-message", info->max_send_message);
	json_set_number(object, "max-receive-message", info->max_receive_message);
	json_set_number(object, "max-read-write-size", info->max_read_write_size);
	json_set_number(object, "max-region-size", info->max_region_size);
	json_set_number(object, "placement-threshold", info->placement_threshold);
	json_set_number(object, "initiator-depth", info->initiator_depth);
	json_set_number(object, "responder-resources", info->responder_resources);
	json_set_number(object, "send-credits", info->send_credits);
	json_set_number(object, "receive-credits", info->receive_credits);
	json_set_number(object, "receive-window", info->receive_window);
	json_set_number(object, "peer-credit-target", info->peer_credit_target);
	json_set_number(object, "memory", info->memory);
	return object;
}

void put_counters(struct json_object *object, const uint64_t counters[SMBRDMA_NR_COUNTERS])
{
	struct json_object *all = json_set(object, "counters", json_new_object());

	for (int counter = 1; counter < SMBRDMA_NR_COUNTERS; counter++)
		json_set_number(all, counter_name(counter), counters[counter]);
}

static void put_stalls(struct json_object *object, const struct stall_record *stalls)
{
	struct json_object *all = json_set(object, "stalls", json_new_array());

	for (int cause = 0; cause < SMBRDMA_NR_STALLS; cause++) {
		const struct stall_record *stall = &stalls[cause];
		struct json_object *one;

		if (!stall->count)
			continue;
		one = json_append(all, json_new_object());
		json_set_text(one, "cause", stall_name(cause));
		json_set_number(one, "count", stall->count);
		json_set_number(one, "nsec", stall->nsec);
		json_set_number_if(one, "current-nsec", stall->current_nsec, stall->current_nsec);
		json_set_number_if(one, "pid", stall->pid, stall->pid);
	}
}

/* Which way the daemon serves the connection; NULL if it is not the daemon's. */
static const char *served_by(const struct conn_record *conn)
{
	if (conn->relay.family)
		return "relay";
	return conn->smb2_mode && label_section(conn->label) ? "hand-off" : NULL;
}

static void put_requests(struct json_object *object, const struct conn_record *conn)
{
	bool serves = conn->info.role == SMBRDMA_ROLE_ACCEPTOR;

	json_set_number(object, "pending-requests", conn->pending);
	json_set_number(object, "oldest-pending", conn->oldest.nsec / NSEC_PER_MSEC);
	json_set_text(object, "oldest-command",
		      conn->pending ? command_name(conn->oldest.command) : NULL);
	json_set_number_if(object, "oldest-in-server", conn->oldest.server_nsec / NSEC_PER_MSEC,
			   conn->pending && serves);
	json_set_number(object, "waiting-requests", conn->waiting);
	json_set_number_if(object, "mean-request-nsec", conn->timed_nsec / (conn->timed ?: 1),
			   conn->timed);
	json_set_number_if(object, "mean-server-nsec", conn->server_nsec / (conn->timed ?: 1),
			   conn->timed && serves);
}

static void put_path(struct json_object *object, const struct conn_record *conn)
{
	json_set_number_if(object, "device-port", conn->port, conn->port);
	json_set_number_if(object, "qp-number", conn->qp_number, conn->port);
	json_set_number_if(object, "path-mtu", conn->path_mtu, conn->path_mtu);
	json_set_number_if(object, "traffic-class", conn->traffic_class,
			   conn->traffic_class != RECORD_ABSENT);
	json_set_number_if(object, "round-trip-nsec", conn->round_trip_nsec, conn->round_trips);
	json_set_number(object, "peer-window", conn->peer_window);
	json_set_text(object, "adapter-error", conn->failure);
	json_set_number_if(object, "completion-status", conn->completion_status,
			   conn->completion_status);
	json_set_number_if(object, "vendor-error", conn->vendor_error, conn->completion_status);
}

struct json_object *describe_conn(struct json_object *object, const struct conn_record *conn)
{
	struct json_object *stalled;

	describe_info(object, &conn->info);
	put_owner(object, &conn->owner);
	json_set_number_if(object, "listener", conn->listener, conn->listener);
	json_set_address(object, "relay", &conn->relay);
	json_set_text(object, "served", served_by(conn));
	json_set_text(object, "section", label_section(conn->label));
	json_set_text(object, "label", conn->label);
	json_set_flag(object, "smb2-mode", conn->smb2_mode);
	json_set_number_if(object, "ended", conn->ended_nsec / NSEC_PER_MSEC,
			   conn->ended_nsec || conn->info.state == SMBRDMA_STATE_CLOSED);
	json_set_number(object, "placed-bytes",
			conn->counters[SMBRDMA_COUNTER_RDMA_READ_BYTES] +
				conn->counters[SMBRDMA_COUNTER_RDMA_WRITE_BYTES]);
	put_counters(object, conn->counters);
	stalled = json_set(object, "stalled", json_new_array());
	for (int cause = 0; cause < SMBRDMA_NR_STALLS; cause++)
		if (conn->info.stalled & 1U << cause)
			json_append(stalled, json_new_text(stall_name(cause)));
	put_stalls(object, conn->stalls);
	put_requests(object, conn);
	put_path(object, conn);
	return object;
}

struct json_object *describe_stats(struct json_object *object, const struct stats_record *stats)
{
	struct json_object *ends;

	json_set_text(object, "module", stats->version);
	json_set_number(object, "connections", stats->connections);
	json_set_number(object, "handshakes", stats->handshakes);
	json_set_number(object, "memory", stats->memory);
	json_set_number(object, "requests", stats->requests);
	json_set_number(object, "refused", stats->refused);
	json_set_number(object, "established", stats->established);
	json_set_number(object, "pending-requests", stats->pending);
	json_set_number(object, "oldest-pending", stats->oldest_nsec / NSEC_PER_MSEC);
	put_counters(object, stats->counters);
	put_stalls(object, stats->stalls);
	ends = json_set(object, "ends", json_new_object());
	for (int reason = 1; reason < SMBRDMA_NR_REASONS; reason++)
		if (stats->ends[reason])
			json_set_number(ends, reason_name(reason), stats->ends[reason]);
	return object;
}

static void put_port_counters(struct json_object *ports, const struct device_record *device)
{
	for (unsigned int i = 0; i < device->port_count; i++) {
		struct json_object *all = json_set(json_object_array_get_idx(ports, i), "counters",
						   json_new_object());
		struct port_counters counters;

		port_counters_read(device->name, &device->ports[i], &counters);
		for (int kind = 0; kind < NR_PORT_COUNTERS; kind++)
			json_set_number_if(all, port_counter_name(kind), counters.value[kind],
					   counters.offered[kind]);
	}
}

struct json_object *describe_all_devices(struct netlink *nl)
{
	struct device_record *devices;
	int count = netlink_list_devices(nl, &devices);
	struct json_object *all = count < 0 ? NULL : json_new_array();

	for (int i = 0; i < count; i++) {
		struct json_object *one = json_append(all, json_new_object());

		put_port_counters(json_get(describe_device(one, &devices[i]), "ports"),
				  &devices[i]);
	}
	free(devices);
	return all;
}

static int by_id(const void *a, const void *b)
{
	const struct listener_record *first = a, *second = b;

	return (first->id > second->id) - (first->id < second->id);
}

static struct json_object *join_endpoints(struct listener_record *listeners, int count,
					  const struct endpoint_record *endpoints,
					  int endpoint_count)
{
	struct json_object *all = json_new_array();

	if (!count)
		return all;
	qsort(listeners, count, sizeof(*listeners), by_id);
	for (int i = 0; i < count; i++) {
		struct json_object *one = json_append(all, json_new_object());

		json_set_text(describe_listener(one, &listeners[i]), "state", "waiting");
		json_set(one, "endpoints", json_new_array());
	}
	for (int i = 0; i < endpoint_count; i++) {
		struct listener_record key = { .id = endpoints[i].listener };
		struct listener_record *owner = bsearch(&key, listeners, count, sizeof(key), by_id);
		struct json_object *one =
			owner ? json_object_array_get_idx(all, owner - listeners) : NULL;

		if (!one)
			continue;
		json_append(json_get(one, "endpoints"),
			    describe_endpoint(json_new_object(), &endpoints[i]));
		if (strcmp(json_get_text(one, "state"), "listening"))
			json_set_text(one, "state", endpoints[i].error ? "failed" : "listening");
	}
	return all;
}

struct json_object *describe_all_listeners(struct netlink *nl)
{
	struct endpoint_record *endpoints = NULL;
	struct listener_record *listeners;
	int count = netlink_list_listeners(nl, &listeners);
	int endpoint_count = count < 0 ? count : netlink_list_endpoints(nl, &endpoints);
	struct json_object *all = NULL;

	if (endpoint_count >= 0)
		all = join_endpoints(listeners, count, endpoints, endpoint_count);
	free(listeners);
	free(endpoints);
	return all;
}
