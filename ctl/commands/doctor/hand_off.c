// SPDX-License-Identifier: GPL-2.0
/* Checks whether each listener's connections are handed over or relayed, and says why. */
#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "commands/preload.h"
#include "cures.h"
#include "doctor.h"
#include "lib/hand_off.h"
#include "lib/runtime.h"
#include "lib/socket.h"

#define RELAY_COSTS "which costs more processor time, and drops clients when the daemon restarts"

static bool has_drop_in(void)
{
	glob_t found = {};
	bool has = !glob(SYSTEM_UNITS "/*.d/" PRELOAD_DROP_IN, 0, NULL, &found);

	globfree(&found);
	return has;
}

static void cure_absent_library(struct doctor *doctor, const struct smbrdma_address *target)
{
	enum smbd_state state = preload_smbd_state();

	if (!socket_host_is_local(target))
		finding_set_cure(doctor, "only a server on this machine can be handed connections");
	else if (state == SMBD_PRELOADED)
		finding_set_cure(
			doctor,
			"smbd has the library, but no socket for that address in %s; check that it listens there, look for 'smbdirect:' in its log and for denials by a security module, and restart it",
			runtime_directory());
	else if (state == SMBD_PLAIN && has_drop_in())
		finding_set_cure(
			doctor,
			"restart Samba, which started without its drop-in; if that does not help, another LD_PRELOAD or a security module keeps the library out");
	else
		finding_set_cure(
			doctor,
			"run 'smbdirectctl setup --allow NETWORK --restart', or start the server as 'smbdirectctl run -- smbd'");
}

static void remember_for_cluster(struct doctor *doctor, const struct listener_config *listener)
{
	if (listener_forwards_here(listener))
		doctor->not_handing_over = listener;
}

/* With "auto" the relay serves the clients, so that is no failure. */
static void report_obstacle(struct doctor *doctor, const struct listener_config *listener,
			    const char *why)
{
	remember_for_cluster(doctor, listener);
	if (listener->hand_off == HAND_OFF_YES)
		finding_add(doctor, SEVERITY_PROBLEM,
			    "[listener %s] has 'hand-off = yes' and turns clients away, since %s",
			    listener->name, why);
	else
		finding_add(doctor, SEVERITY_NOTE,
			    "[listener %s] relays, " RELAY_COSTS ", since %s", listener->name, why);
}

/* An upgrade leaves the earlier module loaded. Without root's rights this cannot tell. */
static bool module_is_too_old(void)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, IPPROTO_SMBRDMA);
	bool old = fd >= 0 && socket_set_option(fd, SOL_SMBRDMA, SMBRDMA_SO_SMB2, 1) &&
		   errno == ENOPROTOOPT;

	if (fd >= 0)
		close(fd);
	return old;
}

static void check_target(struct doctor *doctor, const struct listener_config *listener,
			 const struct smbrdma_address *target, void *context __always_unused)
{
	struct error error;
	pid_t pid;
	int fd;

	if (listener->hand_off == HAND_OFF_NO)
		return;
	/* Making a socket would load the module. */
	if (doctor->module_loaded && module_is_too_old()) {
		report_obstacle(doctor, listener, "the loaded module is too old");
		finding_set_cure(
			doctor,
			"reboot, or run 'systemctl stop smbdirect smbd && modprobe -r smbrdma && systemctl start smbdirect smbd'");
		return;
	}
	fd = hand_off_connect(target, &pid, &error);
	if (fd >= 0) {
		close(fd);
		finding_add(doctor, SEVERITY_OK,
			    "[listener %s] hands connections over to process %d, which serves %s",
			    listener->name, pid, address_text(target));
	} else if (fd == -EACCES && geteuid()) {
		finding_add(doctor, SEVERITY_SKIPPED, "run this as root");
	} else {
		report_obstacle(doctor, listener, error.text);
		if (fd == -ENOENT)
			cure_absent_library(doctor, target);
		else if (fd == -EPERM)
			finding_set_cure(
				doctor,
				"stop process %d, which made that socket, and restart the server",
				pid);
		else if (fd == -EAGAIN)
			finding_set_cure(doctor, CURE_FOR_SILENT_SERVER);
	}
}

/* What the daemon has met, which a probe cannot show: the server's answer to a real socket. */
static void check_section(struct doctor *doctor, const struct listener_config *listener,
			  struct json_object *section)
{
	uint64_t relayed = json_get_number(section, "connections") -
			   json_get_number(section, "handed-over");
	const char *why = json_get_text(section, "hand-off-error");
	bool not_taken = !strcmp(json_get_text(section, "hand-off-cause"),
				 hand_off_cause_names[HAND_OFF_CAUSE_NOT_TAKEN]);

	if (not_taken || relayed)
		remember_for_cluster(doctor, listener);
	if (*why)
		finding_add(doctor, SEVERITY_NOTE,
			    "[listener %s] did not hand over its latest connection, since %s",
			    listener->name, why);
	if (not_taken)
		finding_set_cure(
			doctor,
			"raise the server's limit on open files, or let its security module's policy allow the socket");
	if (relayed)
		finding_add(doctor, SEVERITY_NOTE,
			    "[listener %s] relays %" PRIu64
			    " connection%s until the client connects again",
			    listener->name, relayed, relayed == 1 ? "" : "s");
}

void check_hand_off(struct doctor *doctor)
{
	size_t before = json_length(doctor->findings);
	struct json_object *section;

	for_each_target(doctor, check_target, NULL);
	for (size_t i = 0; doctor->config && i < doctor->config->listener_count; i++) {
		const struct listener_config *listener = &doctor->config->listeners[i];

		if (listener->hand_off == HAND_OFF_NO) {
			report_obstacle(doctor, listener, "it has 'hand-off = no'");
			continue;
		}
		json_for_each(section, json_get(doctor->daemon, "listeners"))
			if (!strcmp(json_get_text(section, "name"), listener->name))
				check_section(doctor, listener, section);
	}
	if (json_length(doctor->findings) == before)
		finding_add(doctor, SEVERITY_SKIPPED, "needs a [listener] with an address");
}
