// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "lib/names.h"
#include "lib/units.h"
#include "describe.h"

void put_setting(struct json_object *object, const char *key, int id, uint64_t value)
{
	data_put_number_if(object, key, value,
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

	data_put_text(object, "name", device->name);
	data_put_number(object, "index", device->index);
	data_put_flag(object, "capable", device->capable);
	data_put_number(object, "connections", device->connections);
	data_put_number(object, "max-queue-depth", device->max_queue_depth);
	data_put_number(object, "max-send-sge", device->max_send_sge);
	data_put_number(object, "max-region-pages", device->max_region_pages);
	ports = data_put(object, "ports", data_array());
	for (unsigned int i = 0; i < device->port_count; i++) {
		struct json_object *one = data_append(ports, data_object());
		const struct port_record *port = &device->ports[i];

		data_put_number(one, "number", port->number);
		data_put_text(one, "transport", transport_name(port->transport));
		data_put_text(one, "state", port->active ? "active" : "down");
		data_put_number(one, "mtu", port->mtu);
		data_put_interface(one, "interface", port->ifindex);
	}
	return object;
}

static void put_owner(struct json_object *object, const struct owner_record *owner)
{
	bool known = *owner->name || owner->is_process;
	struct json_object *one = data_put(object, "owner", known ? data_object() : NULL);

	if (!one)
		return;
	data_put_text(one, "kind", owner->is_process ? "process" : "module");
	data_put_text(one, "name", owner->name);
	data_put_number_if(one, "pid", owner->pid, owner->pid);
}

struct json_object *describe_listener(struct json_object *object,
				      const struct listener_record *listener)
{
	data_put_number(object, "id", listener->id);
	data_put_address(object, "local", &listener->address);
	data_put_text(object, "device", listener->device);
	data_put_interface(object, "interface", listener->ifindex);
	put_owner(object, &listener->owner);
	data_put_number(object, "backlog", listener->backlog);
	data_put_number(object, "queued", listener->queued);
	data_put_number(object, "requests", listener->requests);
	data_put_number(object, "refused", listener->refused);
	return object;
}

struct json_object *describe_endpoint(struct json_object *object,
				      const struct endpoint_record *endpoint)
{
	data_put_number(object, "listener", endpoint->listener);
	data_put_address(object, "local", &endpoint->address);
	data_put_text(object, "device", endpoint->device);
	data_put_interface(object, "interface", endpoint->ifindex);
	data_put_text(object, "transport", transport_name(endpoint->transport));
	data_put_text(object, "state", endpoint->error ? "failed" : "listening");
	data_put_text(object, "error", endpoint->error ? strerror(endpoint->error) : NULL);
	return object;
}

struct json_object *describe_info(struct json_object *object, const struct smbrdma_info *info)
{
	data_put_number(object, "id", info->id);
	data_put_text(object, "state", state_name(info->state));
	data_put_text(object, "role", role_name(info->role));
	data_put_address(object, "local", &info->local);
	data_put_address(object, "peer", &info->peer);
	data_put_text(object, "device", info->device);
	data_put_text(object, "transport", transport_name(info->transport));
	data_put_number(object, "age", info->age_nsec / NSEC_PER_MSEC);
	data_put_text(object, "reason", info->reason ? reason_name(info->reason) : NULL);
	data_put_text(object, "explanation", info->reason ? reason_meaning(info->reason) : NULL);
	data_put_number(object, "send-size", info->send_size);
	data_put_number(object, "receive-size", info->receive_size);
	data_put_number(object, "max-send-message", info->max_send_message);
	data_put_number(object, "max-receive-message", info->max_receive_message);
	data_put_number(object, "max-read-write-size", info->max_read_write_size);
	data_put_number(object, "max-region-size", info->max_region_size);
	data_put_number(object, "placement-threshold", info->placement_threshold);
	data_put_number(object, "initiator-depth", info->initiator_depth);
	data_put_number(object, "responder-resources", info->responder_resources);
	data_put_number(object, "send-credits", info->send_credits);
	data_put_number(object, "receive-credits", info->receive_credits);
	data_put_number(object, "receive-window", info->receive_window);
	data_put_number(object, "peer-credit-target", info->peer_credit_target);
	data_put_number(object, "memory", info->memory);
	return object;
}

void put_counters(struct json_object *object, const uint64_t counters[SMBRDMA_NR_COUNTERS])
{
	struct json_object *all = data_put(object, "counters", data_object());

	for (int counter = 1; counter < SMBRDMA_NR_COUNTERS; counter++)
		data_put_number(all, counter_name(counter), counters[counter]);
}

static void put_stalls(struct json_object *object, const struct stall_record *stalls)
{
	struct json_object *all = data_put(object, "stalls", data_array());

	for (int cause = 0; cause < SMBRDMA_NR_STALLS; cause++) {
		const struct stall_record *stall = &stalls[cause];
		struct json_object *one;

		if (!stall->count)
			continue;
		one = data_append(all, data_object());
		data_put_text(one, "cause", stall_name(cause));
		data_put_number(one, "count", stall->count);
		data_put_number(one, "nsec", stall->nsec);
		data_put_number_if(one, "current-nsec", stall->current_nsec, stall->current_nsec);
		data_put_number_if(one, "pid", stall->pid, stall->pid);
	}
}

struct json_object *describe_conn(struct json_object *object, const struct conn_record *conn)
{
	struct json_object *stalled;

	describe_info(object, &conn->info);
	put_owner(object, &conn->owner);
	data_put_number_if(object, "listener", conn->listener, conn->listener);
	data_put_address(object, "relay", &conn->relay);
	data_put_number_if(object, "ended", conn->ended_nsec / NSEC_PER_MSEC,
			   conn->ended_nsec || conn->info.state == SMBRDMA_STATE_CLOSED);
	data_put_number(object, "placed-bytes",
			conn->counters[SMBRDMA_COUNTER_RDMA_READ_BYTES] +
				conn->counters[SMBRDMA_COUNTER_RDMA_WRITE_BYTES]);
	put_counters(object, conn->counters);
	stalled = data_put(object, "stalled", data_array());
	for (int cause = 0; cause < SMBRDMA_NR_STALLS; cause++)
		if (conn->info.stalled & 1U << cause)
			data_append(stalled, data_text(stall_name(cause)));
	put_stalls(object, conn->stalls);
	return object;
}

struct json_object *describe_stats(struct json_object *object, const struct stats_record *stats)
{
	struct json_object *ends;

	data_put_text(object, "module", stats->version);
	data_put_number(object, "connections", stats->connections);
	data_put_number(object, "handshakes", stats->handshakes);
	data_put_number(object, "memory", stats->memory);
	data_put_number(object, "requests", stats->requests);
	data_put_number(object, "refused", stats->refused);
	data_put_number(object, "established", stats->established);
	put_counters(object, stats->counters);
	put_stalls(object, stats->stalls);
	ends = data_put(object, "ends", data_object());
	for (int reason = 1; reason < SMBRDMA_NR_REASONS; reason++)
		if (stats->ends[reason])
			data_put_number(ends, reason_name(reason), stats->ends[reason]);
	return object;
}

struct json_object *describe_all_devices(struct netlink *nl)
{
	struct device_record *devices;
	int count = netlink_list_devices(nl, &devices);
	struct json_object *all = count < 0 ? NULL : data_array();

	for (int i = 0; i < count; i++)
		data_append(all, describe_device(data_object(), &devices[i]));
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
	struct json_object *all = data_array();

	if (!count)
		return all;
	qsort(listeners, count, sizeof(*listeners), by_id);
	for (int i = 0; i < count; i++) {
		struct json_object *one = data_append(all, data_object());

		data_put_text(describe_listener(one, &listeners[i]), "state", "waiting");
		data_put(one, "endpoints", data_array());
	}
	for (int i = 0; i < endpoint_count; i++) {
		struct listener_record key = { .id = endpoints[i].listener };
		struct listener_record *owner = bsearch(&key, listeners, count, sizeof(key), by_id);
		struct json_object *one =
			owner ? json_object_array_get_idx(all, owner - listeners) : NULL;

		if (!one)
			continue;
		data_append(data_get(one, "endpoints"),
			    describe_endpoint(data_object(), &endpoints[i]));
		if (strcmp(data_get_text(one, "state"), "listening"))
			data_put_text(one, "state", endpoints[i].error ? "failed" : "listening");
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
