// SPDX-License-Identifier: GPL-2.0
/*
 * Reports each port's counters. A total may be months old, or due to another user of the port, so
 * it is at most a note.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "doctor.h"
#include "lib/port_counters.h"

/* As "retries 12, rnr 0"; empty if the driver offers none. The caller frees it. */
static char *list_totals(const struct port_counters *counters)
{
	const char *separator = "";
	size_t size;
	char *text;
	FILE *out = checked(open_memstream(&text, &size));

	for (int kind = 0; kind < NR_PORT_COUNTERS; kind++) {
		if (!counters->offered[kind])
			continue;
		fprintf(out, "%s%s %" PRIu64, separator, port_counter_name(kind),
			counters->value[kind]);
		separator = ", ";
	}
	return checked(fclose(out) ? NULL : text);
}

static void report_port(struct doctor *doctor, const struct device_record *device,
			const struct port_record *port)
{
	struct port_counters counters;
	char *totals;

	port_counters_read(device->name, port, &counters);
	totals = list_totals(&counters);
	if (!*totals)
		finding_add(doctor, SEVERITY_SKIPPED, "the driver of %s port %u offers no counters",
			    device->name, port->number);
	else if (counters.value[PORT_RETRIES] || counters.value[PORT_SEQUENCE_ERRORS] ||
		 counters.value[PORT_RNR])
		finding_add(
			doctor, SEVERITY_NOTE,
			"%s port %u has counted %s since the device appeared; they matter only while they grow",
			device->name, port->number, totals);
	else
		finding_add(doctor, SEVERITY_OK, "%s port %u has counted %s", device->name,
			    port->number, totals);
	free(totals);
}

void check_counters(struct doctor *doctor)
{
	int ports = 0;

	for (int i = 0; i < doctor->device_count; i++) {
		const struct device_record *device = &doctor->devices[i];

		for (unsigned int j = 0; device->capable && j < device->port_count; j++) {
			if (!device->ports[j].active)
				continue;
			report_port(doctor, device, &device->ports[j]);
			ports++;
		}
	}
	if (!ports)
		finding_add(doctor, SEVERITY_SKIPPED, "needs an active port");
}
