// SPDX-License-Identifier: GPL-2.0
/*
 * The module's metrics, read over netlink. Labels are devices and fixed lists, never connections
 * or peers, so the number of series is bounded.
 */
#include <errno.h>
#include <stdlib.h>

#include "lib/names.h"
#include "lib/port_counters.h"
#include "lib/util.h"
#include "metrics/format.h"
#include "metrics/latency.h"
#include "metrics/module.h"

struct snapshot {
	struct stats_record stats;
	struct settings_record settings;
	struct device_record *devices;
	struct endpoint_record *endpoints;
	struct histogram_record *histograms;
	int device_count, endpoint_count, histogram_count;
};

static void put_single(FILE *out, const char *name, const char *type, const char *help,
		       uint64_t value)
{
	metrics_family(out, name, type, help);
	metrics_sample(out, name, value, NULL);
}

static void write_connections(FILE *out, const struct stats_record *stats)
{
	put_single(out, "connections", "gauge", "Connections now", stats->connections);
	put_single(out, "handshakes", "gauge", "Requests being negotiated", stats->handshakes);
	put_single(out, "memory_bytes", "gauge", "Memory held in message buffers", stats->memory);
	put_single(out, "requests_total", "counter", "Requests that reached a listener",
		   stats->requests);
	put_single(out, "requests_refused_total", "counter", "Requests refused before negotiation",
		   stats->refused);
	put_single(out, "connections_established_total", "counter",
		   "Connections that completed negotiation", stats->established);
	metrics_family(out, "connections_ended_total", "counter",
		       "Connections ended and requests refused");
	for (int reason = 1; reason < SMBRDMA_NR_REASONS; reason++)
		metrics_sample(out, "connections_ended_total", stats->ends[reason], "reason",
			       reason_name(reason), NULL);
}

static void write_traffic(FILE *out, const struct stats_record *stats)
{
	for (int counter = 1; counter < SMBRDMA_NR_COUNTERS; counter++) {
		char name[64];

		if (counter == SMBRDMA_COUNTER_STALLS || counter == SMBRDMA_COUNTER_STALL_NSEC)
			continue;
		snprintf(name, sizeof(name), "%s_total", counter_name(counter));
		put_single(out, name, "counter", counter_meaning(counter),
			   stats->counters[counter]);
	}
	metrics_family(out, "stalls_total", "counter", "Times that work had to wait");
	for (int cause = 0; cause < SMBRDMA_NR_STALLS; cause++)
		metrics_sample(out, "stalls_total", stats->stalls[cause].count, "cause",
			       stall_name(cause), NULL);
	metrics_family(out, "stall_seconds_total", "counter",
		       "Time spent in stalls that have ended");
	for (int cause = 0; cause < SMBRDMA_NR_STALLS; cause++)
		metrics_sample_seconds(out, "stall_seconds_total", stats->stalls[cause].nsec,
				       "cause", stall_name(cause), NULL);
}

static void write_limits(FILE *out, const struct settings *values)
{
	put_single(out, "connections_limit", "gauge", "The setting max-connections",
		   values->value[SMBRDMA_SETTING_MAX_CONNECTIONS]);
	put_single(out, "handshakes_limit", "gauge", "The setting max-handshakes",
		   values->value[SMBRDMA_SETTING_MAX_HANDSHAKES]);
	put_single(out, "memory_limit_bytes", "gauge", "The setting max-memory",
		   values->value[SMBRDMA_SETTING_MAX_MEMORY]);
}

static void write_devices(FILE *out, const struct device_record *devices, int count)
{
	metrics_family(out, "device_connections", "gauge", "Connections on an RDMA device");
	for (int i = 0; i < count; i++)
		metrics_sample(out, "device_connections", devices[i].connections, "device",
			       devices[i].name, NULL);
	metrics_family(out, "device_port_up", "gauge", "Whether a port can carry SMB Direct now");
	for (int i = 0; i < count; i++) {
		for (unsigned int j = 0; j < devices[i].port_count; j++) {
			const struct port_record *port = &devices[i].ports[j];
			char number[16];

			snprintf(number, sizeof(number), "%u", port->number);
			metrics_sample(out, "device_port_up", devices[i].capable && port->active,
				       "device", devices[i].name, "port", number, "transport",
				       transport_name(port->transport), NULL);
		}
	}
}

struct port_sample {
	const char *device;
	char number[16];
	struct port_counters counters;
};

static void write_port_counter(FILE *out, enum port_counter kind, const struct port_sample *ports,
			       size_t count)
{
	char name[64];

	snprintf(name, sizeof(name), "device_port_%s_total", port_counter_name(kind));
	metrics_family(out, name, "counter", port_counter_meaning(kind));
	for (size_t i = 0; i < count; i++)
		if (ports[i].counters.offered[kind])
			metrics_sample(out, name, ports[i].counters.value[kind], "device",
				       ports[i].device, "port", ports[i].number, NULL);
}

/* A family's samples must stand together, so all ports are read before any is written. */
static void write_port_counters(FILE *out, const struct device_record *devices, int device_count)
{
	struct port_sample *ports = NULL;
	size_t count = 0;

	for (int i = 0; i < device_count; i++) {
		for (unsigned int j = 0; j < devices[i].port_count; j++) {
			const struct port_record *port = &devices[i].ports[j];
			struct port_sample *one;

			ports = checked(reallocarray(ports, count + 1, sizeof(*ports)));
			one = &ports[count++];
			one->device = devices[i].name;
			snprintf(one->number, sizeof(one->number), "%u", port->number);
			port_counters_read(one->device, port, &one->counters);
		}
	}
	for (int kind = 0; kind < NR_PORT_COUNTERS; kind++)
		write_port_counter(out, kind, ports, count);
	free(ports);
}

static void write_endpoints(FILE *out, const struct endpoint_record *endpoints, int count)
{
	int failed = 0;

	for (int i = 0; i < count; i++)
		failed += !!endpoints[i].error;
	metrics_family(out, "endpoints", "gauge",
		       "Addresses of listeners that have an RDMA device");
	metrics_sample(out, "endpoints", count - failed, "state", "listening", NULL);
	metrics_sample(out, "endpoints", failed, "state", "failed", NULL);
}

static int take_snapshot(struct netlink *nl, struct snapshot *now)
{
	int err = netlink_get_stats(nl, &now->stats) ?: netlink_get_settings(nl, &now->settings);

	if (err)
		return err;
	now->device_count = netlink_list_devices(nl, &now->devices);
	if (now->device_count < 0)
		return now->device_count;
	now->histogram_count = netlink_list_histograms(nl, &now->histograms);
	/* An older module, which stays loaded over an upgrade, has no histograms. */
	if (now->histogram_count < 0 && now->histogram_count != -EOPNOTSUPP)
		return now->histogram_count;
	now->endpoint_count = netlink_list_endpoints(nl, &now->endpoints);
	return now->endpoint_count < 0 ? now->endpoint_count : 0;
}

int metrics_write_module(FILE *out, struct netlink *nl)
{
	struct snapshot now = {};
	int err = take_snapshot(nl, &now);

	put_single(out, "module_up", "gauge", "Whether the smbrdma module answers", !err);
	if (!err) {
		metrics_family(out, "module_info", "gauge", "The module's release");
		metrics_sample(out, "module_info", 1, "version", now.stats.version, NULL);
		write_connections(out, &now.stats);
		write_traffic(out, &now.stats);
		metrics_write_latency(out, &now.stats, now.histograms, now.histogram_count);
		write_limits(out, &now.settings.values);
		write_devices(out, now.devices, now.device_count);
		write_port_counters(out, now.devices, now.device_count);
		write_endpoints(out, now.endpoints, now.endpoint_count);
	}
	free(now.devices);
	free(now.endpoints);
	free(now.histograms);
	return err;
}
