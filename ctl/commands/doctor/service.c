// SPDX-License-Identifier: GPL-2.0
/* Checks of the configuration file, and of what listens. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "lib/names.h"
#include "doctor.h"

bool is_only_a_client(const struct exam *exam)
{
	return exam->config && exam->config->connector_count && !exam->config->listener_count &&
	       !exam->listener_count;
}

void check_configuration(struct exam *exam)
{
	const struct config *config = exam->config;
	int unreadable = access(exam->config_path, R_OK) ? errno : 0;

	if (config) {
		found(exam, VERDICT_OK, "%s is valid (listeners: %zu, connectors: %zu)",
		      exam->config_path, config->listener_count, config->connector_count);
	} else if (unreadable == EACCES) {
		found(exam, VERDICT_SKIPPED, "%s; run this as root", exam->config_error.text);
	} else if (unreadable == ENOENT && !exam->daemon &&
		   !strcmp(exam->config_path, CONFIG_DEFAULT_PATH)) {
		found(exam, VERDICT_NOTE, "there is no %s; only the daemon needs it",
		      exam->config_path);
	} else {
		found(exam, VERDICT_PROBLEM, "%s", exam->config_error.text);
		cure(exam, "correct the file, then run 'smbdirectctl reload'");
	}
}

static void report_sections(struct exam *exam, const char *kind, const char *path)
{
	struct json_object *section;

	data_for_each(section, data_get(exam->daemon, path)) {
		const char *state = data_get_text(section, "state"),
			   *name = data_get_text(section, "name");

		if (strcmp(state, "listening"))
			found(exam, VERDICT_PROBLEM, "[%s %s] %s: %s", kind, name,
			      strcmp(state, "failed") ? "is waiting" : "has failed",
			      data_get_text(section, "error"));
		else if (!strcmp(kind, "connector"))
			found(exam, VERDICT_OK, "[connector %s] accepts clients", name);
	}
}

static void report_endpoint(struct exam *exam, const struct endpoint_record *endpoint)
{
	const char *owner = "a listener";

	for (int i = 0; i < exam->listener_count; i++)
		if (exam->listeners[i].id == endpoint->listener && *exam->listeners[i].owner.name)
			owner = exam->listeners[i].owner.name;
	if (!endpoint->error) {
		found(exam, VERDICT_OK, "%s listens on %s (%s)", owner,
		      address_text(&endpoint->address), endpoint->device);
		return;
	}
	found(exam, VERDICT_PROBLEM, "%s cannot listen on %s (%s): %s", owner,
	      address_text(&endpoint->address), endpoint->device, strerror(endpoint->error));
	cure(exam,
	     endpoint->error == EADDRINUSE ? "see port-conflict" : "see 'dmesg' and 'rdma link'");
}

void check_listener(struct exam *exam)
{
	const struct config *config = exam->config;
	bool daemon_wanted = config && (config->listener_count || config->connector_count);
	size_t before = data_length(exam->findings);

	for (int i = 0; i < exam->endpoint_count; i++)
		report_endpoint(exam, &exam->endpoints[i]);
	report_sections(exam, "listener", "listeners");
	report_sections(exam, "connector", "connectors");
	if (exam->daemon_error && exam->daemon_error != -ESRCH) {
		found(exam, VERDICT_PROBLEM, "cannot ask the daemon: %s",
		      strerror(-exam->daemon_error));
		cure(exam,
		     "run this as root; if it still fails, run 'systemctl restart smbdirect'");
	} else if (daemon_wanted && !exam->daemon) {
		found(exam, VERDICT_PROBLEM, "the daemon is not running");
		cure(exam, "run 'systemctl enable --now smbdirect' or 'smbdirectctl daemon'");
	}
	if (data_length(exam->findings) > before)
		return;
	found(exam, VERDICT_PROBLEM, "nothing listens for SMB Direct");
	if (exam->listener_count)
		cure(exam,
		     "no listener has an address on an RDMA device; see 'smbdirectctl listener list'");
	else if (daemon_wanted)
		cure(exam, "the daemon has not read the file yet; run 'smbdirectctl reload'");
	else
		cure(exam, "add a [listener NAME] with 'allow = NETWORK' to %s, then %s the daemon",
		     exam->config_path, exam->daemon ? "reload" : "start");
}

static void report_conflict(struct exam *exam, const struct endpoint_record *endpoint)
{
	found(exam, VERDICT_PROBLEM, "%s on %s is taken", address_text(&endpoint->address),
	      endpoint->device);
	if (endpoint->transport == SMBRDMA_TRANSPORT_IWARP)
		cure(exam,
		     "iWARP shares its ports with TCP: find the holder with 'ss -ltnp sport = %u' and stop it, or use another port (clients expect 5445)",
		     endpoint->address.port);
	else
		cure(exam,
		     "find the holder, often ksmbd, with 'rdma resource show cm_id' and stop it");
}

static uint16_t standard_port(const struct endpoint_record *endpoint)
{
	bool iwarp = endpoint->transport == SMBRDMA_TRANSPORT_IWARP;

	return setting_specs[iwarp ? SMBRDMA_SETTING_IWARP_PORT : SMBRDMA_SETTING_PORT].preset;
}

void check_port_conflict(struct exam *exam)
{
	bool conflict = false, standard = false;

	for (int i = 0; i < exam->endpoint_count; i++) {
		const struct endpoint_record *endpoint = &exam->endpoints[i];

		standard |= endpoint->address.port == standard_port(endpoint);
		if (endpoint->error == EADDRINUSE) {
			report_conflict(exam, endpoint);
			conflict = true;
		}
	}
	if (conflict)
		return;
	if (!exam->endpoint_count) {
		found(exam, VERDICT_SKIPPED, "needs a listener");
	} else if (standard) {
		found(exam, VERDICT_OK, "no port is taken by something else");
	} else {
		found(exam, VERDICT_WARNING,
		      "nothing listens where clients look: port 445, or 5445 on iWARP");
		cure(exam,
		     "remove 'port' from the listener, and run 'smbdirectctl config reset port iwarp-port'");
	}
}
