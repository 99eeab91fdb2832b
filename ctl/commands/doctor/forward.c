// SPDX-License-Identifier: GPL-2.0
/* Checks that an SMB server answers where the listeners forward to. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cures.h"
#include "doctor.h"
#include "lib/socket.h"
#include "probe.h"

static void report_probe(struct doctor *doctor, const struct probe *probe)
{
	const struct listener_config *listener = probe->section;

	if (probe->result == PROBE_ANSWERED) {
		finding_add(doctor, SEVERITY_OK, "an SMB server answers on %s",
			    address_text(&probe->server));
	} else if (probe->result == PROBE_REFUSED) {
		finding_add(
			doctor, SEVERITY_NOTE,
			"the server on %s refuses this machine's own address, which matters only with 'preserve-address = no'",
			address_text(&probe->server));
	} else if (probe->result == PROBE_SILENT ||
		   (probe->result == PROBE_UNREACHABLE && probe->code == ETIMEDOUT &&
		    socket_host_is_local(&probe->server))) {
		/* A connect to this machine times out once the server's backlog has filled. */
		finding_add(doctor, SEVERITY_PROBLEM,
			    "the server on %s listens, but has not answered in %d s",
			    address_text(&probe->server), PROBE_SECONDS);
		finding_set_cure(doctor, CURE_FOR_SILENT_SERVER);
		doctor->server_is_silent = true;
	} else {
		finding_add(doctor, SEVERITY_PROBLEM, "[listener %s] forwards to %s",
			    listener->name, probe->error.text);
		finding_set_cure(
			doctor,
			"start Samba, check 'smb ports' and 'bind interfaces only' in smb.conf, or correct 'forward'");
	}
}

bool listener_serves(const struct listener_config *listener, const struct rdma_address *one)
{
	bool listed = !listener->address_count;

	for (size_t i = 0; i < listener->address_count; i++)
		listed |= address_same_host(&listener->addresses[i], &one->address) ||
			  (address_is_any(&listener->addresses[i]) &&
			   listener->addresses[i].family == one->address.family);
	return listed && (!*listener->interface || !strcmp(listener->interface, one->interface)) &&
	       (!*listener->device || !strcmp(listener->device, one->device->name));
}

void for_each_target(struct doctor *doctor,
		     void (*visit)(struct doctor *doctor, const struct listener_config *listener,
				   const struct smbrdma_address *target, void *context),
		     void *context)
{
	for (size_t i = 0; doctor->config && i < doctor->config->listener_count; i++) {
		const struct listener_config *listener = &doctor->config->listeners[i];

		if (listener->forward.family)
			visit(doctor, listener, &listener->forward, context);
		for (int j = 0; !listener->forward.family && j < doctor->address_count; j++) {
			const struct rdma_address *one = &doctor->addresses[j];
			struct smbrdma_address target = listener_target(listener, &one->address);

			if (one->port->active && listener_serves(listener, one))
				visit(doctor, listener, &target, context);
		}
	}
}

static void add_probe(struct doctor *doctor __always_unused, const struct listener_config *listener,
		      const struct smbrdma_address *target, void *probes)
{
	probes_add(probes, target, false, listener);
}

void check_forward(struct doctor *doctor)
{
	struct probes probes = {};

	for_each_target(doctor, add_probe, &probes);
	probes_run(&probes);
	for (size_t i = 0; i < probes.count; i++)
		report_probe(doctor, &probes.all[i]);
	if (!probes.count)
		finding_add(doctor, SEVERITY_SKIPPED, "needs a [listener] with an address");
	free(probes.all);
}

bool listener_forwards_here(const struct listener_config *listener)
{
	return !listener->forward.family || socket_host_is_local(&listener->forward);
}

/* With no [listener] yet, assume that the first one will forward to this machine. */
bool forwards_to_this_machine(const struct doctor *doctor)
{
	size_t count = doctor->config ? doctor->config->listener_count : 0;

	for (size_t i = 0; i < count; i++)
		if (listener_forwards_here(&doctor->config->listeners[i]))
			return true;
	return !count;
}
