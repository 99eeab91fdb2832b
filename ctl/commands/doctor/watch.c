// SPDX-License-Identifier: GPL-2.0
/* Polls the module's connections, and reads each port's counters before and after. */
#include "watch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/port_counters.h"
#include "lib/units.h"
#include "lib/util.h"

#define POLL_USEC 200000
/* How long connections must all be idle for the watch to end early */
#define IDLE_NSEC NSEC_PER_SEC

struct watch {
	struct watched *all; /* in the order of their IDs */
	int count;
};

/* Both lists are in the order of their IDs. A connection that has ended keeps what was seen. */
static void merge(struct watch *watch, const struct conn_record *conns, int count)
{
	struct watched *all = checked(calloc(watch->count + count + 1, sizeof(*all)));
	int old = 0, used = 0;

	for (int i = 0; i < count; i++) {
		if (conns[i].info.state != SMBRDMA_STATE_ESTABLISHED)
			continue;
		while (old < watch->count && watch->all[old].last.info.id < conns[i].info.id)
			all[used++] = watch->all[old++];
		if (old < watch->count && watch->all[old].last.info.id == conns[i].info.id)
			all[used] = watch->all[old++];
		watched_add(&all[used++], &conns[i]);
	}
	while (old < watch->count)
		all[used++] = watch->all[old++];
	free(watch->all);
	*watch = (struct watch){ all, used };
}

static bool any_active(const struct watch *watch)
{
	for (int i = 0; i < watch->count; i++)
		if (watched_is_active(&watch->all[i]))
			return true;
	return false;
}

static int poll_conns(struct netlink *nl, uint64_t nsec, struct watch *watch)
{
	uint64_t began = monotonic_nsec();

	for (int polls = 1;; polls++) {
		uint64_t elapsed = monotonic_nsec() - began;
		struct conn_record *conns;
		int count = netlink_list_conns(nl, &conns);

		if (count < 0)
			return count;
		merge(watch, conns, count);
		free(conns);
		if (!watch->count || (polls > 1 && (elapsed >= nsec ||
						    (elapsed >= IDLE_NSEC && !any_active(watch)))))
			return 0;
		usleep(POLL_USEC);
	}
}

static bool is_on(const struct watched *watched, const struct device_record *device,
		  const struct port_record *port)
{
	return watched->last.port == port->number &&
	       !strcmp(watched->last.info.device, device->name);
}

static uint64_t growth(const struct port_counters *before, const struct port_counters *after,
		       enum port_counter kind)
{
	if (!before->offered[kind])
		return 0;
	return after->value[kind] - MIN(before->value[kind], after->value[kind]);
}

/* The counters do not say which connection lost a packet, so each of the port's gets them all. */
static void share_out(struct watch *watch, const struct device_record *device,
		      const struct port_record *port, const struct port_counters *before)
{
	struct port_counters after;
	struct port_growth grown;

	port_counters_read(device->name, port, &after);
	grown = (struct port_growth){
		.retries = growth(before, &after, PORT_RETRIES),
		.sequence_errors = growth(before, &after, PORT_SEQUENCE_ERRORS),
		.flow_control = growth(before, &after, PORT_CONGESTION) +
				growth(before, &after, PORT_PAUSES),
	};
	for (int i = 0; i < watch->count; i++)
		if (is_on(&watch->all[i], device, port))
			grown.packets += watched_packets(&watch->all[i]);
	for (int i = 0; i < watch->count; i++)
		if (is_on(&watch->all[i], device, port))
			watch->all[i].port = grown;
}

int watch_conns(struct netlink *nl, const struct device_record *devices, int device_count,
		uint64_t nsec, struct watched **watched)
{
	struct port_counters(*before)[DEVICE_MAX_PORTS] =
		checked(calloc(device_count + 1, sizeof(*before)));
	struct watch watch = {};
	int err, kept = 0;

	for (int i = 0; i < device_count; i++)
		for (unsigned int j = 0; j < devices[i].port_count; j++)
			port_counters_read(devices[i].name, &devices[i].ports[j], &before[i][j]);
	err = poll_conns(nl, nsec, &watch);
	for (int i = 0; i < device_count; i++)
		for (unsigned int j = 0; j < devices[i].port_count; j++)
			share_out(&watch, &devices[i], &devices[i].ports[j], &before[i][j]);
	free(before);

	for (int i = 0; i < watch.count; i++)
		if (watch.all[i].polls > 1)
			watch.all[kept++] = watch.all[i];
	*watched = watch.all;
	return err ?: kept;
}
