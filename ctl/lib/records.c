// SPDX-License-Identifier: GPL-2.0
/* Decodes the module's netlink messages into records, from a table of fields for each. */
#include <linux/smbrdma_netlink.h>
#include <netlink/attr.h>
#include <netlink/genl/genl.h>
#include <stddef.h>
#include <string.h>
#include <sys/param.h>

#include "records.h"
#include "util.h"

/* Where an attribute goes in its record. A table of these is indexed by attribute. */
struct field {
	void (*read)(struct nlattr *attr, void *member, size_t size);
	size_t offset, size;
};

#define FIELD(read, type, member)                                                       \
	{                                                                               \
		read, offsetof(struct type, member), sizeof(((struct type *)0)->member) \
	}

static void read_fields(struct nlattr *first, int length, const struct field *fields, int count,
			void *record)
{
	struct nlattr *attr;
	int left;

	nla_for_each_attr(attr, first, length, left) {
		int type = nla_type(attr);

		if (type < count && fields[type].read)
			fields[type].read(attr, (char *)record + fields[type].offset,
					  fields[type].size);
	}
}

#define read_nest(nest, fields, record) \
	read_fields(nla_data(nest), nla_len(nest), fields, ARRAY_SIZE(fields), record)

#define read_message(message, fields, record)                                                  \
	read_fields(nlmsg_attrdata(message, GENL_HDRLEN), nlmsg_attrlen(message, GENL_HDRLEN), \
		    fields, ARRAY_SIZE(fields), record)

/* A structure from another release of the module may be shorter or longer than ours. */
static void read_value(struct nlattr *attr, void *member, size_t size)
{
	memcpy(member, nla_data(attr), MIN((size_t)nla_len(attr), size));
}

static void read_string(struct nlattr *attr, void *member, size_t size)
{
	read_value(attr, member, size - 1);
}

static void read_flag(struct nlattr *attr __always_unused, void *member,
		      size_t size __always_unused)
{
	*(bool *)member = true;
}

static void read_pid(struct nlattr *attr, void *member, size_t size __always_unused)
{
	struct owner_record *owner = member;

	owner->is_process = true;
	read_value(attr, &owner->pid, sizeof(owner->pid));
}

static void read_counters(struct nlattr *nest, void *member, size_t size)
{
	uint64_t *counters = member;
	struct nlattr *attr;
	int left;

	nla_for_each_nested(attr, nest, left)
		if ((size_t)nla_type(attr) < size / sizeof(*counters))
			read_value(attr, &counters[nla_type(attr)], sizeof(*counters));
}

static void read_settings(struct nlattr *nest, void *member, size_t size __always_unused)
{
	struct settings *settings = member;

	read_counters(nest, settings->value, sizeof(settings->value));
	for (int id = 1; id < SMBRDMA_NR_SETTINGS; id++)
		settings->present[id] = nla_find(nla_data(nest), nla_len(nest), id);
}

/* Returns the value of attribute @type, which says which array element @nest describes. */
static uint32_t nest_index(struct nlattr *nest, int type)
{
	struct nlattr *attr = nla_find(nla_data(nest), nla_len(nest), type);
	uint32_t index = UINT32_MAX;

	if (attr)
		read_value(attr, &index, sizeof(index));
	return index;
}

static void read_stall(struct nlattr *nest, void *member, size_t size __always_unused)
{
	static const struct field fields[] = {
		[SMBRDMA_A_STALL_COUNT] = FIELD(read_value, stall_record, count),
		[SMBRDMA_A_STALL_NSEC] = FIELD(read_value, stall_record, nsec),
		[SMBRDMA_A_STALL_CURRENT_NSEC] = FIELD(read_value, stall_record, current_nsec),
		[SMBRDMA_A_STALL_PID] = FIELD(read_value, stall_record, pid),
	};
	uint32_t cause = nest_index(nest, SMBRDMA_A_STALL_CAUSE);

	if (cause < SMBRDMA_NR_STALLS)
		read_nest(nest, fields, (struct stall_record *)member + cause);
}

static void read_end(struct nlattr *nest, void *member, size_t size __always_unused)
{
	static const struct field fields[] = {
		[SMBRDMA_A_END_COUNT] = { read_value, 0, sizeof(uint64_t) },
	};
	uint32_t reason = nest_index(nest, SMBRDMA_A_END_REASON);

	if (reason < SMBRDMA_NR_REASONS)
		read_nest(nest, fields, (uint64_t *)member + reason);
}

static void read_port(struct nlattr *nest, void *record, size_t size __always_unused)
{
	static const struct field fields[] = {
		[SMBRDMA_A_PORT_NUMBER] = FIELD(read_value, port_record, number),
		[SMBRDMA_A_PORT_TRANSPORT] = FIELD(read_value, port_record, transport),
		[SMBRDMA_A_PORT_ACTIVE] = FIELD(read_flag, port_record, active),
		[SMBRDMA_A_PORT_MTU] = FIELD(read_value, port_record, mtu),
		[SMBRDMA_A_PORT_IFINDEX] = FIELD(read_value, port_record, ifindex),
	};
	struct device_record *device = record;

	if (device->port_count < DEVICE_MAX_PORTS)
		read_nest(nest, fields, &device->ports[device->port_count++]);
}

void settings_decode(struct nlmsghdr *message, void *record)
{
	static const struct field fields[] = {
		[SMBRDMA_A_CONFIG_VALUES] = FIELD(read_settings, settings_record, values),
		[SMBRDMA_A_CONFIG_DEFAULTS] = FIELD(read_settings, settings_record, defaults),
		[SMBRDMA_A_CONFIG_MINIMUMS] = FIELD(read_settings, settings_record, minimums),
		[SMBRDMA_A_CONFIG_MAXIMUMS] = FIELD(read_settings, settings_record, maximums),
	};

	memset(record, 0, sizeof(struct settings_record));
	read_message(message, fields, record);
}

void device_decode(struct nlmsghdr *message, void *record)
{
	static const struct field fields[] = {
		[SMBRDMA_A_DEVICE_INDEX] = FIELD(read_value, device_record, index),
		[SMBRDMA_A_DEVICE_NAME] = FIELD(read_string, device_record, name),
		[SMBRDMA_A_DEVICE_CAPABLE] = FIELD(read_flag, device_record, capable),
		[SMBRDMA_A_DEVICE_CONNECTIONS] = FIELD(read_value, device_record, connections),
		[SMBRDMA_A_DEVICE_MAX_QUEUE_DEPTH] = FIELD(read_value, device_record,
							   max_queue_depth),
		[SMBRDMA_A_DEVICE_MAX_SEND_SGE] = FIELD(read_value, device_record, max_send_sge),
		[SMBRDMA_A_DEVICE_MAX_REGION_PAGES] = FIELD(read_value, device_record,
							    max_region_pages),
		[SMBRDMA_A_DEVICE_PORT] = { .read = read_port },
	};

	memset(record, 0, sizeof(struct device_record));
	read_message(message, fields, record);
}

void listener_decode(struct nlmsghdr *message, void *record)
{
	static const struct field fields[] = {
		[SMBRDMA_A_LISTENER_ID] = FIELD(read_value, listener_record, id),
		[SMBRDMA_A_LISTENER_ADDRESS] = FIELD(read_value, listener_record, address),
		[SMBRDMA_A_LISTENER_DEVICE] = FIELD(read_string, listener_record, device),
		[SMBRDMA_A_LISTENER_IFINDEX] = FIELD(read_value, listener_record, ifindex),
		[SMBRDMA_A_LISTENER_OWNER] = FIELD(read_string, listener_record, owner.name),
		[SMBRDMA_A_LISTENER_PID] = FIELD(read_pid, listener_record, owner),
		[SMBRDMA_A_LISTENER_BACKLOG] = FIELD(read_value, listener_record, backlog),
		[SMBRDMA_A_LISTENER_QUEUED] = FIELD(read_value, listener_record, queued),
		[SMBRDMA_A_LISTENER_REQUESTS] = FIELD(read_value, listener_record, requests),
		[SMBRDMA_A_LISTENER_REFUSED] = FIELD(read_value, listener_record, refused),
	};

	memset(record, 0, sizeof(struct listener_record));
	read_message(message, fields, record);
}

void endpoint_decode(struct nlmsghdr *message, void *record)
{
	static const struct field fields[] = {
		[SMBRDMA_A_ENDPOINT_LISTENER] = FIELD(read_value, endpoint_record, listener),
		[SMBRDMA_A_ENDPOINT_ADDRESS] = FIELD(read_value, endpoint_record, address),
		[SMBRDMA_A_ENDPOINT_IFINDEX] = FIELD(read_value, endpoint_record, ifindex),
		[SMBRDMA_A_ENDPOINT_DEVICE] = FIELD(read_string, endpoint_record, device),
		[SMBRDMA_A_ENDPOINT_TRANSPORT] = FIELD(read_value, endpoint_record, transport),
		[SMBRDMA_A_ENDPOINT_ERROR] = FIELD(read_value, endpoint_record, error),
		[SMBRDMA_A_ENDPOINT_MAPPED_PORT] = FIELD(read_value, endpoint_record, mapped_port),
	};

	memset(record, 0, sizeof(struct endpoint_record));
	read_message(message, fields, record);
}

static const struct field request_fields[] = {
	[SMBRDMA_A_REQUEST_CONN] = FIELD(read_value, request_record, conn),
	[SMBRDMA_A_REQUEST_MESSAGE_ID] = FIELD(read_value, request_record, message_id),
	[SMBRDMA_A_REQUEST_COMMAND] = FIELD(read_value, request_record, command),
	[SMBRDMA_A_REQUEST_FLAGS] = FIELD(read_value, request_record, flags),
	[SMBRDMA_A_REQUEST_BYTES] = FIELD(read_value, request_record, bytes),
	[SMBRDMA_A_REQUEST_NSEC] = FIELD(read_value, request_record, nsec),
	[SMBRDMA_A_REQUEST_SERVER_NSEC] = FIELD(read_value, request_record, server_nsec),
};

static void read_request(struct nlattr *nest, void *member, size_t size __always_unused)
{
	read_nest(nest, request_fields, member);
}

void request_decode(struct nlmsghdr *message, void *record)
{
	memset(record, 0, sizeof(struct request_record));
	read_message(message, request_fields, record);
}

void histogram_decode(struct nlmsghdr *message, void *record)
{
	static const struct field fields[] = {
		[SMBRDMA_A_HISTOGRAM_ROLE] = FIELD(read_value, histogram_record, role),
		[SMBRDMA_A_HISTOGRAM_COMMAND] = FIELD(read_value, histogram_record, command),
		[SMBRDMA_A_HISTOGRAM_OP] = FIELD(read_value, histogram_record, op),
		[SMBRDMA_A_HISTOGRAM_BUCKETS] = FIELD(read_value, histogram_record, buckets),
		[SMBRDMA_A_HISTOGRAM_NSEC] = FIELD(read_value, histogram_record, nsec),
		[SMBRDMA_A_HISTOGRAM_ERRORS] = FIELD(read_value, histogram_record, errors),
	};

	*(struct histogram_record *)record = (struct histogram_record){ .op = RECORD_ABSENT };
	read_message(message, fields, record);
}

void conn_decode(struct nlmsghdr *message, void *record)
{
	static const struct field fields[] = {
		[SMBRDMA_A_CONN_ID] = FIELD(read_value, conn_record, info.id),
		[SMBRDMA_A_CONN_INFO] = FIELD(read_value, conn_record, info),
		[SMBRDMA_A_CONN_COUNTERS] = FIELD(read_counters, conn_record, counters),
		[SMBRDMA_A_CONN_STALL] = FIELD(read_stall, conn_record, stalls),
		[SMBRDMA_A_CONN_OWNER] = FIELD(read_string, conn_record, owner.name),
		[SMBRDMA_A_CONN_PID] = FIELD(read_pid, conn_record, owner),
		[SMBRDMA_A_CONN_LISTENER] = FIELD(read_value, conn_record, listener),
		[SMBRDMA_A_CONN_RELAY] = FIELD(read_value, conn_record, relay),
		[SMBRDMA_A_CONN_ENDED_NSEC] = FIELD(read_value, conn_record, ended_nsec),
		[SMBRDMA_A_CONN_SMB2] = FIELD(read_flag, conn_record, smb2_mode),
		[SMBRDMA_A_CONN_LABEL] = FIELD(read_string, conn_record, label),
		[SMBRDMA_A_CONN_PENDING] = FIELD(read_value, conn_record, pending),
		[SMBRDMA_A_CONN_WAITING] = FIELD(read_value, conn_record, waiting),
		[SMBRDMA_A_CONN_OLDEST] = FIELD(read_request, conn_record, oldest),
		[SMBRDMA_A_CONN_TIMED] = FIELD(read_value, conn_record, timed),
		[SMBRDMA_A_CONN_TIMED_NSEC] = FIELD(read_value, conn_record, timed_nsec),
		[SMBRDMA_A_CONN_SERVER_NSEC] = FIELD(read_value, conn_record, server_nsec),
		[SMBRDMA_A_CONN_PORT] = FIELD(read_value, conn_record, port),
		[SMBRDMA_A_CONN_QP_NUMBER] = FIELD(read_value, conn_record, qp_number),
		[SMBRDMA_A_CONN_PATH_MTU] = FIELD(read_value, conn_record, path_mtu),
		[SMBRDMA_A_CONN_TRAFFIC_CLASS] = FIELD(read_value, conn_record, traffic_class),
		[SMBRDMA_A_CONN_ROUND_TRIPS] = FIELD(read_value, conn_record, round_trips),
		[SMBRDMA_A_CONN_ROUND_TRIP_NSEC] = FIELD(read_value, conn_record, round_trip_nsec),
		[SMBRDMA_A_CONN_BUSY_NSEC] = FIELD(read_value, conn_record, busy_nsec),
		[SMBRDMA_A_CONN_UNACKNOWLEDGED_NSEC] = FIELD(read_value, conn_record,
							     unacknowledged_nsec),
		[SMBRDMA_A_CONN_PEER_WINDOW] = FIELD(read_value, conn_record, peer_window),
		[SMBRDMA_A_CONN_FAILURE] = FIELD(read_string, conn_record, failure),
		[SMBRDMA_A_CONN_COMPLETION_STATUS] = FIELD(read_value, conn_record,
							   completion_status),
		[SMBRDMA_A_CONN_VENDOR_ERROR] = FIELD(read_value, conn_record, vendor_error),
	};
	struct conn_record *conn = record;

	memset(conn, 0, sizeof(*conn));
	conn->traffic_class = RECORD_ABSENT;
	read_message(message, fields, conn);
	conn->info.device[sizeof(conn->info.device) - 1] = '\0';
}

void stats_decode(struct nlmsghdr *message, void *record)
{
	static const struct field fields[] = {
		[SMBRDMA_A_STATS_CONNECTIONS] = FIELD(read_value, stats_record, connections),
		[SMBRDMA_A_STATS_HANDSHAKES] = FIELD(read_value, stats_record, handshakes),
		[SMBRDMA_A_STATS_MEMORY] = FIELD(read_value, stats_record, memory),
		[SMBRDMA_A_STATS_REQUESTS] = FIELD(read_value, stats_record, requests),
		[SMBRDMA_A_STATS_REFUSED] = FIELD(read_value, stats_record, refused),
		[SMBRDMA_A_STATS_ESTABLISHED] = FIELD(read_value, stats_record, established),
		[SMBRDMA_A_STATS_COUNTERS] = FIELD(read_counters, stats_record, counters),
		[SMBRDMA_A_STATS_STALL] = FIELD(read_stall, stats_record, stalls),
		[SMBRDMA_A_STATS_END] = FIELD(read_end, stats_record, ends),
		[SMBRDMA_A_STATS_VERSION] = FIELD(read_string, stats_record, version),
		[SMBRDMA_A_STATS_PENDING] = FIELD(read_value, stats_record, pending),
		[SMBRDMA_A_STATS_OLDEST_NSEC] = FIELD(read_value, stats_record, oldest_nsec),
	};

	memset(record, 0, sizeof(struct stats_record));
	read_message(message, fields, record);
}
