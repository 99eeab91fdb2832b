// SPDX-License-Identifier: GPL-2.0
/* Checks of a Samba that runs on CTDB, which the ctdb command answers. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands/system.h"
#include "doctor.h"
#include "lib/util.h"

#define CTDB_SECONDS "10"
#define EVENT_SCRIPT "09.smbdirect"
#define SEPARATOR "|"

/* Runs ctdb, and returns what capture_within() does. "-X" makes it print "|CELL|CELL|" rows. */
#define ask_ctdb(output, ...) \
	capture_within(CTDB_SECONDS, (const char *[]){ "ctdb", __VA_ARGS__, NULL }, output)

static void read_public_addresses(struct cluster *cluster, char *table)
{
	char *row;

	while ((row = strtok_r(NULL, "\n", &table))) {
		struct smbrdma_address address;
		struct error ignored;

		/* The first row has the headings. */
		if (address_parse(strtok_r(NULL, SEPARATOR, &row) ?: "", &address, &ignored))
			continue;
		cluster->public_addresses = checked(reallocarray(cluster->public_addresses,
								 cluster->public_count + 1,
								 sizeof(address)));
		cluster->public_addresses[cluster->public_count++] = address;
	}
}

void ask_cluster(struct doctor *doctor)
{
	char *table;

	doctor->cluster.exists = true;
	doctor->cluster.failure = ask_ctdb(&table, "-X", "ip");
	if (table)
		read_public_addresses(&doctor->cluster, table);
	free(table);
}

bool is_public_address(const struct doctor *doctor, const struct smbrdma_address *address)
{
	for (int i = 0; i < doctor->cluster.public_count; i++)
		if (address_same_host(&doctor->cluster.public_addresses[i], address))
			return true;
	return false;
}

static void report_failure(struct doctor *doctor, int result)
{
	if (geteuid()) {
		finding_add(doctor, SEVERITY_SKIPPED, "run this as root");
	} else if (result == -ETIMEDOUT) {
		finding_add(doctor, SEVERITY_PROBLEM,
			    "CTDB has not answered in " CTDB_SECONDS " s");
		finding_set_cure(doctor, "see its log, with 'journalctl -u ctdb'");
	} else if (result < 0) {
		finding_add(doctor, SEVERITY_PROBLEM,
			    "Samba is clustered, but ctdb cannot be run: %s", strerror(-result));
		finding_set_cure(doctor, "install CTDB, or set 'clustering = no' in smb.conf");
	} else {
		finding_add(doctor, SEVERITY_PROBLEM,
			    "Samba is clustered, but CTDB is not running or refuses to answer");
		finding_set_cure(doctor, "run 'ctdb status' to see why, or 'systemctl start ctdb'");
	}
}

static void check_way(struct doctor *doctor)
{
	const struct listener_config *listener = doctor->not_handing_over;

	if (listener) {
		finding_add(
			doctor, SEVERITY_PROBLEM,
			"[listener %s] does not hand every connection over, which a clustered Samba needs",
			listener->name);
		finding_set_cure(doctor, "%ssee the check 'hand-off'",
				 listener->hand_off == HAND_OFF_YES ?
					 "" :
					 "give it 'hand-off = yes', and ");
	} else if (check_has_passed(doctor, "hand-off")) {
		finding_add(doctor, SEVERITY_OK,
			    "Samba is clustered, and is handed its connections");
	} else {
		finding_add(doctor, SEVERITY_SKIPPED, "needs the check 'hand-off'");
	}
}

static const struct {
	const char *heading, *state, *cure;
} node_flags[] = {
	{ "Banned", "banned", "see why with 'journalctl -u ctdb', then run 'ctdb unban'" },
	{ "Stopped", "stopped", "run 'ctdb continue'" },
	{ "Disabled", "disabled", "run 'ctdb enable'" },
	{ "Unhealthy", "unhealthy or still starting",
	  "'ctdb event status legacy monitor' or 'ctdb event status legacy startup' shows what has failed" },
};

/* Returns the cell of @row under @heading, which ends at a separator; or "". */
static const char *cell(const char *headings, const char *row, const char *heading)
{
	size_t length = strlen(heading);

	while ((headings = strpbrk(headings, SEPARATOR "\n")) && *headings++ != '\n' &&
	       (row = strpbrk(row, SEPARATOR "\n")) && *row++ != '\n')
		if (!strncmp(headings, heading, length) && headings[length] == *SEPARATOR)
			return row;
	return "";
}

static void report_node(struct doctor *doctor, const char *headings, const char *row)
{
	long node = strtol(cell(headings, row, "Node"), NULL, 10);

	for (size_t i = 0; i < ARRAY_SIZE(node_flags); i++) {
		if (*cell(headings, row, node_flags[i].heading) != '1')
			continue;
		finding_add(doctor, SEVERITY_PROBLEM,
			    "this node, %ld, is %s, so CTDB sends its clients to other nodes", node,
			    node_flags[i].state);
		finding_set_cure(doctor, "%s", node_flags[i].cure);
		return;
	}
	finding_add(doctor, SEVERITY_OK, "this node, %ld, is healthy", node);
}

/* "ctdb nodestatus" has only this node's row, but fails unless the node is healthy. */
static void check_node(struct doctor *doctor)
{
	char *table;
	int result = ask_ctdb(&table, "-X", "status");
	const char *row = table;

	while (row && *cell(table, row, "ThisNode") != 'Y')
		row = strchr(row, '\n') ? strchr(row, '\n') + 1 : NULL;
	if (row)
		report_node(doctor, table, row);
	else
		report_failure(doctor, result);
	free(table);
}

static bool has_roce(const struct doctor *doctor)
{
	for (int i = 0; i < doctor->address_count; i++)
		if (doctor->addresses[i].port->transport == SMBRDMA_TRANSPORT_ROCE)
			return true;
	return false;
}

static void check_event_script(struct doctor *doctor)
{
	char *list;
	int result = ask_ctdb(&list, "event", "script", "list", "legacy");

	if (!list) {
		report_failure(doctor, result);
	} else if (strstr(list, "* " EVENT_SCRIPT "\n")) {
		finding_add(doctor, SEVERITY_OK, "clients are told before a public address moves");
	} else {
		finding_add(
			doctor, SEVERITY_WARNING,
			"the event script " EVENT_SCRIPT
			" is not enabled, so some RoCE clients hang when a public address moves");
		finding_set_cure(
			doctor,
			strstr(list, " " EVENT_SCRIPT "\n") ?
				"run 'ctdb event script enable legacy " EVENT_SCRIPT
				"' on each node; if a broken link of that name is in /etc/ctdb/events/legacy/, remove it first" :
				"on each node, link share/ctdb/events/legacy/" EVENT_SCRIPT
				".script of smbrdma's prefix into /etc/ctdb/events/legacy/");
	}
	free(list);
}

void check_clustering(struct doctor *doctor)
{
	if (!doctor->cluster.exists) {
		finding_add(doctor, SEVERITY_OK, "Samba is not clustered");
		return;
	}
	check_way(doctor);
	if (doctor->cluster.failure) {
		report_failure(doctor, doctor->cluster.failure);
		return;
	}
	check_node(doctor);
	/* InfiniBand and iWARP can disconnect from an address that has gone, or reset from its new host. */
	if (doctor->cluster.public_count && has_roce(doctor))
		check_event_script(doctor);
}
