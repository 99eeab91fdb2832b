// SPDX-License-Identifier: GPL-2.0
/* Gathers the facts, runs the checks in order, and prints what they found. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "commands/command.h"
#include "commands/print/print.h"
#include "daemon/control.h"
#include "doctor.h"
#include "lib/spelling.h"
#include "lib/units.h"
#include "lib/util.h"

enum {
	OPTION_CONFIG,
	OPTION_SAMBA_CONFIG,
	OPTION_SKIP,
	OPTION_WATCH
};
enum {
	NEEDS_MODULE = 1 << 0,
	NEEDS_SERVER = 1 << 1,
	NEEDS_SAMBA = 1 << 2
};

static const struct check {
	const char *name;
	void (*run)(struct doctor *doctor);
	unsigned int needs;
} checks[] = {
	{ "module", check_module, 0 },
	{ "secure-boot", check_secure_boot, 0 },
	{ "device", check_device, NEEDS_MODULE },
	{ "port", check_port, NEEDS_MODULE },
	{ "address", check_address, NEEDS_MODULE },
	{ "mtu", check_mtu, NEEDS_MODULE },
	{ "counters", check_counters, NEEDS_MODULE },
	{ "configuration", check_configuration, 0 },
	{ "reloaded", check_reloaded, 0 },
	{ "listener", check_listener, NEEDS_MODULE },
	{ "port-conflict", check_port_conflict, NEEDS_MODULE | NEEDS_SERVER },
	{ "memory-lock", check_memory_lock, 0 },
	{ "repairs", check_repairs, 0 },
	{ "forward", check_forward, NEEDS_SERVER },
	{ "hand-off", check_hand_off, NEEDS_SERVER },
	{ "connector", check_connector, NEEDS_MODULE },
	{ "cifs", check_cifs, 0 },
	{ "transports", check_transports, 0 },
	{ "samba", check_samba, NEEDS_SERVER },
	{ "multichannel", check_multichannel, NEEDS_SAMBA },
	{ "interfaces", check_interfaces, NEEDS_SAMBA | NEEDS_MODULE },
	{ "sizes", check_sizes, NEEDS_SAMBA | NEEDS_MODULE },
	{ "sendfile", check_sendfile, NEEDS_SAMBA },
	{ "signing", check_signing, NEEDS_SAMBA },
	{ "encryption", check_encryption, NEEDS_SAMBA },
	{ "clustering", check_clustering, NEEDS_SAMBA },
	{ "requests", check_requests, NEEDS_MODULE },
	{ "verdict", check_verdict, NEEDS_MODULE },
};

static int ask_module(struct doctor *doctor)
{
	struct netlink *nl = doctor->nl;
	int err = netlink_get_stats(nl, &doctor->stats);

	if (!err)
		err = netlink_get_settings(nl, &doctor->settings);
	if (err)
		return err == -ENOPROTOOPT ? 0 : err;
	doctor->module_loaded = true;
	doctor->asked_nsec = monotonic_nsec();
	doctor->device_count = netlink_list_devices(nl, &doctor->devices);
	doctor->listener_count = netlink_list_listeners(nl, &doctor->listeners);
	doctor->endpoint_count = netlink_list_endpoints(nl, &doctor->endpoints);
	doctor->history_count = netlink_list_history(nl, &doctor->history);
	if (doctor->device_count < 0 || doctor->listener_count < 0 || doctor->endpoint_count < 0 ||
	    doctor->history_count < 0)
		return -EIO;
	find_rdma_addresses(doctor);
	return 0;
}

static void ask_daemon(struct doctor *doctor, const char *config_path)
{
	doctor->daemon_error = control_status(&doctor->daemon);
	doctor->config_path = config_path ?: json_get_text(doctor->daemon, "config");
	if (!*doctor->config_path)
		doctor->config_path = CONFIG_DEFAULT_PATH;
	doctor->config = config_load(doctor->config_path, &doctor->config_error);
}

static void run_check(struct doctor *doctor, const struct check *check, bool skip)
{
	doctor->check = check->name;
	if (skip)
		finding_add(doctor, SEVERITY_SKIPPED, "as asked");
	else if (check->needs & NEEDS_MODULE && !doctor->module_loaded)
		finding_add(doctor, SEVERITY_SKIPPED, "needs the module");
	else if (check->needs & NEEDS_SERVER && is_only_a_client(doctor))
		finding_add(doctor, SEVERITY_SKIPPED, "this machine is only a client");
	else if (check->needs & NEEDS_SAMBA && !doctor->samba)
		finding_add(doctor, SEVERITY_SKIPPED, "needs Samba's settings");
	else
		check->run(doctor);
}

static int parse_skips(const char *list, bool *skips, struct error *error)
{
	char *copy = checked(strdup(list)), *rest = copy, *name;
	int index = 0;

	while (index >= 0 && (name = strtok_r(NULL, ", ", &rest))) {
		index = table_find(name, "check", checks, error);
		if (index >= 0)
			skips[index] = true;
	}
	free(copy);
	return MIN(index, 0);
}

static void forget(struct doctor *doctor)
{
	free(doctor->devices);
	free(doctor->listeners);
	free(doctor->endpoints);
	free(doctor->history);
	free(doctor->addresses);
	free(doctor->samba);
	free(doctor->cluster.public_addresses);
	config_free(doctor->config);
	json_object_put(doctor->daemon);
}

char *doctor_interfaces_line(struct netlink *nl, const char *config_path, const char *samba_path,
			     bool *read_samba)
{
	struct doctor doctor = { .nl = nl, .samba_path = samba_path, .check = "samba" };
	char *line = NULL;

	if (!ask_module(&doctor)) {
		ask_daemon(&doctor, config_path);
		doctor.findings = json_new_array();
		check_samba(&doctor);
		*read_samba = doctor.samba;
		line = suggest_interfaces(&doctor);
		json_object_put(doctor.findings);
	}
	forget(&doctor);
	return line;
}

static int run_doctor(const struct call *call)
{
	struct doctor doctor = { .nl = call->nl, .samba_path = call->options[OPTION_SAMBA_CONFIG] };
	bool skips[ARRAY_SIZE(checks)] = {};
	struct error error;
	int status;

	if (parse_skips(call->options[OPTION_SKIP] ?: "", skips, &error))
		return fail_option(call, OPTION_SKIP, &error);
	if (seconds_parse(call->options[OPTION_WATCH] ?: "3", 1000, 3600 * 1000, &doctor.watch_msec,
			  &error))
		return fail_option(call, OPTION_WATCH, &error);
	status = ask_module(&doctor) ? fail_netlink(call) : EXIT_SUCCESS;
	if (!status) {
		ask_daemon(&doctor, call->options[OPTION_CONFIG]);
		doctor.findings = json_new_array();
		for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
			run_check(&doctor, &checks[i], skips[i]);
		print_prose(findings_write_text, doctor.findings);
		status = doctor.worst >= SEVERITY_WARNING ? EXIT_FAILURE : EXIT_SUCCESS;
	}
	forget(&doctor);
	return status;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Check each precondition of SMB Direct and print the cure",
	.details = "It changes nothing. A problem stops SMB Direct; a warning makes it slow, or keeps\n"
		   "some clients on TCP. With either, the exit code is 1. The last check watches the\n"
		   "live connections, and says whether the server, the fabric, credits or the\n"
		   "transport's queues hold them back; run it while a share is slow.\n",
	.options = {
		[OPTION_CONFIG] = { "config", 'c', "FILE", "in place of the running daemon's file" },
		[OPTION_SAMBA_CONFIG] = { "samba-config", 's', "FILE", "in place of Samba's default smb.conf" },
		[OPTION_SKIP] = { "skip", 0, "CHECK,...", "leave out checks that do not apply here" },
		[OPTION_WATCH] = { "watch", 'w', "TIME", "how long to watch live connections (default: 3s)" },
	},
	.examples = "  " PROGRAM " doctor\n"
		    "  " PROGRAM " doctor --skip interfaces,multichannel   # no Windows clients\n",
	.run = run_doctor,
};
