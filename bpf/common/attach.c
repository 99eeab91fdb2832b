// SPDX-License-Identifier: GPL-2.0
/* Loads and attaches a tool's BPF programs, and learns of existing connections over netlink. */
#include "attach.h"

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ctl/lib/netlink.h"

#include "maps.h"
#include "tool.h"

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	return options.verbose && level != LIBBPF_DEBUG ? vfprintf(stderr, format, args) : 0;
}

static void check(int error, const char *step)
{
	if (error == -EPERM)
		errx(EXIT_FAILURE,
		     "tracing is not permitted: run as root, or with CAP_BPF and CAP_PERFMON");
	if (error)
		errx(EXIT_FAILURE, "cannot %s the BPF programs: %s; --verbose says more", step,
		     strerror(-error));
}

/* Lists the connections that match the filter, and returns how many. The caller frees @records. */
static int list_matching(struct netlink *nl, struct conn_record **records)
{
	int count = netlink_list_conns(nl, records), matching = 0;

	if (count < 0)
		errx(EXIT_FAILURE, "%s", netlink_error(nl));
	for (int i = 0; i < count; i++) {
		if (filter_matches(&options.filter, &(*records)[i].info))
			(*records)[matching++] = (*records)[i];
	}
	return matching;
}

static void follow_peers(struct netlink *nl, struct bpf_object *object)
{
	struct conn_record *records;
	int count = list_matching(nl, &records);

	for (int i = 0; i < count; i++)
		maps_follow(object, records[i].info.id);
	free(records);
}

static void learn_conns(struct netlink *nl, struct bpf_object *object)
{
	struct conn_record *records;
	int count = list_matching(nl, &records);
	__u64 now = monotonic_nsec();

	for (int i = 0; i < count; i++) {
		conns_get(records[i].info.id)->info = records[i].info;
		maps_add_stalls(object, &records[i], now);
	}
	free(records);
	if (options.filter.conn && !count)
		warnx("connection %llu is not among those of \"smbdirectctl conn list\"; tracing anyway",
		      options.filter.conn);
}

void attach(struct bpf_object_skeleton *skeleton)
{
	struct netlink *nl = checked(netlink_open());
	struct bpf_object *object = *skeleton->obj;
	struct stats_record stats;

	/* Ask netlink first: it names a missing module and the cure, where libbpf would not. */
	if (netlink_get_stats(nl, &stats))
		errx(EXIT_FAILURE, "%s", netlink_error(nl));

	libbpf_set_print(print_libbpf);
	maps_resize(object);
	check(bpf_object__load_skeleton(skeleton), "load");
	check(bpf_object__attach_skeleton(skeleton), "attach");

	/*
	 * Follow the connections first, then dump again for their stalls. With one dump, a stall
	 * that ended before its connection was followed would seem to last for ever.
	 */
	if (options.filter.peer.family)
		follow_peers(nl, object);
	learn_conns(nl, object);
	netlink_close(nl);
}
