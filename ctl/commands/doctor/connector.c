// SPDX-License-Identifier: GPL-2.0
/* Checks that each connector's server answers an SMB2 NEGOTIATE over SMB Direct. */
#include <errno.h>
#include <stdlib.h>

#include "cures.h"
#include "doctor.h"
#include "lib/socket.h"
#include "probe.h"

static void add_probes(struct doctor *doctor, const struct connector_config *connector,
		       struct probes *probes)
{
	struct smbrdma_address servers[MAX_RESOLVED_ADDRESSES];
	struct error error;
	int count = connector_resolve_all(connector, servers, &error);

	if (count < 0) {
		finding_add(doctor, SEVERITY_PROBLEM, "[connector %s] cannot find its server: %s",
			    connector->name, error.text);
		finding_set_cure(doctor,
				 "correct 'server', or add that name to the DNS or to /etc/hosts");
	} else if (doctor->server_is_silent && socket_host_is_local(servers)) {
		finding_add(doctor, SEVERITY_SKIPPED,
			    "[connector %s] leads to this machine's server, which does not answer",
			    connector->name);
	} else {
		for (int i = 0; i < count; i++) {
			probes_add(probes, &servers[i], true, connector);
			servers[i].port = SMB_TCP_PORT;
			if (connector->fallback)
				probes_add(probes, &servers[i], false, connector);
		}
	}
}

static const char *cure_for(const struct probe *probe)
{
	switch (probe->result) {
	case PROBE_UNREACHABLE:
		return cure_for_reason(probe->reason ?: SMBRDMA_REASON_UNREACHABLE);
	case PROBE_SILENT:
		return "on the server, " CURE_FOR_SILENT_SERVER;
	case PROBE_NOT_SMB:
		return "correct 'server'";
	default:
		return "on the server, check that Samba runs and that its 'hosts allow' admits this machine";
	}
}

static void report_probe(struct doctor *doctor, const struct probe *probe, const struct probe *tcp)
{
	const struct connector_config *connector = probe->section;
	bool unreachable = probe->result == PROBE_UNREACHABLE;

	if (probe->result == PROBE_ANSWERED) {
		finding_add(doctor, SEVERITY_OK, "[connector %s] reaches an SMB server on %s",
			    connector->name, address_text(&probe->server));
		return;
	}
	if (unreachable && probe->code == EACCES) {
		finding_add(doctor, SEVERITY_SKIPPED, "run this as root");
		return;
	}
	if (unreachable && tcp && tcp->result == PROBE_ANSWERED)
		finding_add(doctor, SEVERITY_WARNING,
			    "[connector %s] falls back to TCP, since SMB Direct does not reach %s",
			    connector->name, probe->error.text);
	else if (unreachable && tcp)
		finding_add(doctor, SEVERITY_PROBLEM,
			    "[connector %s] cannot reach %s; nor, over TCP, %s", connector->name,
			    probe->error.text, tcp->error.text);
	else
		finding_add(doctor, SEVERITY_PROBLEM, "[connector %s] %s %s", connector->name,
			    unreachable ? "cannot reach" : "gets no SMB from", probe->error.text);
	finding_set_cure(doctor, "%s", cure_for(probe));
}

/* Of a name's addresses, the one that got furthest speaks for the connector. */
static const struct probe *best_probe(const struct probes *probes,
				      const struct connector_config *connector, bool rdma)
{
	const struct probe *best = NULL;

	for (size_t i = 0; i < probes->count; i++)
		if (probes->all[i].section == connector && probes->all[i].rdma == rdma &&
		    (!best || probes->all[i].result > best->result))
			best = &probes->all[i];
	return best;
}

void check_connector(struct doctor *doctor)
{
	size_t count = doctor->config ? doctor->config->connector_count : 0;
	struct probes probes = {};

	for (size_t i = 0; i < count; i++)
		add_probes(doctor, &doctor->config->connectors[i], &probes);
	probes_run(&probes);
	for (size_t i = 0; i < count; i++) {
		const struct connector_config *connector = &doctor->config->connectors[i];
		const struct probe *best = best_probe(&probes, connector, true);

		if (best)
			report_probe(doctor, best, best_probe(&probes, connector, false));
	}
	free(probes.all);
}
