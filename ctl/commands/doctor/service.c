// SPDX-License-Identifier: GPL-2.0
/* Checks of the configuration file, and of what listens. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "doctor.h"
#include "lib/names.h"

void check_configuration(struct doctor *doctor)
{
	const struct config *config = doctor->config;
	bool missing = access(doctor->config_path, F_OK) && errno == ENOENT;

	if (config) {
		finding_add(doctor, SEVERITY_OK, "%s is valid (listeners: %zu, connectors: %zu)",
			    doctor->config_path, config->listener_count, config->connector_count);
		for (size_t i = 0; i < config->warnings.count; i++)
			finding_add(doctor, SEVERITY_NOTE, "%s", config->warnings.lines[i]);
	} else if (geteuid() && strstr(doctor->config_error.text, strerror(EACCES))) {
		finding_add(doctor, SEVERITY_SKIPPED, "%s; run this as root",
			    doctor->config_error.text);
	} else if (missing && !doctor->daemon &&
		   !strcmp(doctor->config_path, CONFIG_DEFAULT_PATH)) {
		finding_add(doctor, SEVERITY_NOTE, "there is no %s; only the daemon needs it",
			    doctor->config_path);
	} else {
		finding_add(doctor, SEVERITY_PROBLEM, "%s", doctor->config_error.text);
		finding_set_cure(doctor, "correct the file, then run 'smbdirectctl reload'");
	}
}

static void report_sections(struct doctor *doctor, const char *kind, const char *path)
{
	struct json_object *section;

	json_for_each(section, json_get(doctor->daemon, path)) {
		const char *state = json_get_text(section, "state"),
			   *name = json_get_text(section, "name");

		if (strcmp(state, "listening"))
			finding_add(doctor, SEVERITY_PROBLEM, "[%s %s] %s: %s", kind, name,
				    strcmp(state, "failed") ? "is waiting" : "has failed",
				    json_get_text(section, "error"));
		else if (!strcmp(kind, "connector"))
			finding_add(doctor, SEVERITY_OK, "[connector %s] accepts clients", name);
	}
}

static void cure_conflict(struct doctor *doctor, const struct endpoint_record *endpoint)
{
	if (endpoint->transport == SMBRDMA_TRANSPORT_IWARP)
		finding_set_cure(
			doctor,
			"iWARP shares its ports with TCP: find the holder with 'ss -ltnp sport = %u' and stop it, or use another port (clients expect 5445)",
			endpoint->address.port);
	else
		finding_set_cure(
			doctor,
			"find the holder, often ksmbd, with 'rdma resource show cm_id' and stop it");
}

static void report_endpoint(struct doctor *doctor, const struct endpoint_record *endpoint)
{
	const char *owner = "a listener";

	for (int i = 0; i < doctor->listener_count; i++)
		if (doctor->listeners[i].id == endpoint->listener &&
		    *doctor->listeners[i].owner.name)
			owner = doctor->listeners[i].owner.name;
	if (!endpoint->error) {
		finding_add(doctor, SEVERITY_OK, "%s listens on %s (%s)", owner,
			    address_text(&endpoint->address), endpoint->device);
		return;
	}
	finding_add(doctor, SEVERITY_PROBLEM, "%s cannot listen on %s (%s): %s", owner,
		    address_text(&endpoint->address), endpoint->device, strerror(endpoint->error));
	if (endpoint->error == EADDRINUSE)
		cure_conflict(doctor, endpoint);
	else
		finding_set_cure(doctor, "see 'dmesg' and 'rdma link'");
}

void check_listener(struct doctor *doctor)
{
	const struct config *config = doctor->config;
	bool daemon_wanted = config && (config->listener_count || config->connector_count);
	size_t before = json_length(doctor->findings);

	for (int i = 0; i < doctor->endpoint_count; i++)
		report_endpoint(doctor, &doctor->endpoints[i]);
	report_sections(doctor, "listener", "listeners");
	report_sections(doctor, "connector", "connectors");
	if (doctor->daemon_error && doctor->daemon_error != -ESRCH) {
		finding_add(doctor, SEVERITY_PROBLEM, "cannot ask the daemon: %s",
			    strerror(-doctor->daemon_error));
		finding_set_cure(
			doctor,
			"run this as root; if it still fails, run 'systemctl restart smbdirect'");
	} else if (daemon_wanted && !doctor->daemon) {
		finding_add(doctor, SEVERITY_PROBLEM, "the daemon is not running");
		finding_set_cure(doctor,
				 "run 'systemctl enable --now smbdirect' or 'smbdirectctl daemon'");
	}
	if (json_length(doctor->findings) > before)
		return;
	if (!daemon_wanted && is_only_a_client(doctor)) {
		finding_add(doctor, SEVERITY_SKIPPED, "this machine is only a client");
		return;
	}
	finding_add(doctor, SEVERITY_PROBLEM, "nothing listens for SMB Direct");
	if (doctor->listener_count)
		finding_set_cure(
			doctor,
			"no listener has an address on an RDMA device; see 'smbdirectctl listener list'");
	else if (daemon_wanted)
		finding_set_cure(doctor,
				 "the daemon has not read the file yet; run 'smbdirectctl reload'");
	else
		finding_set_cure(
			doctor,
			"add a [listener NAME] with 'allow = NETWORK' to %s, then %s the daemon",
			doctor->config_path, doctor->daemon ? "reload" : "start");
}

static void report_conflict(struct doctor *doctor, const struct endpoint_record *endpoint)
{
	finding_add(doctor, SEVERITY_PROBLEM, "%s on %s is taken", address_text(&endpoint->address),
		    endpoint->device);
	cure_conflict(doctor, endpoint);
}

static uint16_t standard_port(const struct endpoint_record *endpoint)
{
	bool iwarp = endpoint->transport == SMBRDMA_TRANSPORT_IWARP;

	return setting_specs[iwarp ? SMBRDMA_SETTING_IWARP_PORT : SMBRDMA_SETTING_PORT].preset;
}

void check_port_conflict(struct doctor *doctor)
{
	bool conflict = false, standard = false;

	for (int i = 0; i < doctor->endpoint_count; i++) {
		const struct endpoint_record *endpoint = &doctor->endpoints[i];

		standard |= endpoint->address.port == standard_port(endpoint);
		if (endpoint->error == EADDRINUSE) {
			report_conflict(doctor, endpoint);
			conflict = true;
		}
	}
	if (conflict)
		return;
	if (!doctor->endpoint_count) {
		finding_add(doctor, SEVERITY_SKIPPED, "needs a listener");
	} else if (standard) {
		finding_add(doctor, SEVERITY_OK, "no port is taken by something else");
	} else {
		finding_add(doctor, SEVERITY_WARNING,
			    "nothing listens where clients look: port 445, or 5445 on iWARP");
		finding_set_cure(
			doctor,
			"remove 'port' from the listener, and run 'smbdirectctl config reset port iwarp-port'");
	}
}
