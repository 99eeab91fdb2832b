/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Requests to a running daemon, through the unix socket in its runtime directory.
 *
 * Calls return 0 or a negative errno: -ESRCH if no daemon runs, -ETIMEDOUT if it does not
 * answer, -EPERM if the caller may not make that request.
 */
#ifndef CTL_DAEMON_CONTROL_H
#define CTL_DAEMON_CONTROL_H

#include <stdbool.h>
#include <sys/un.h>

struct json_object;

#define CONTROL_REQUEST_STATUS "status"
#define CONTROL_REQUEST_RELOAD "reload"
#define CONTROL_REQUEST_DRY_RUN "dry-run"

int control_address(struct sockaddr_un *address);

/*
 * Only root and the daemon's own user may reload, or ask for a dry run. With 0 and with -EINVAL
 * the caller drops *@report with json_object_put(); otherwise it is NULL. Its keys are:
 *
 *	result			"reloaded", "valid" after a dry run, or "refused"
 *	dry-run			true or false
 *	error			only with -EINVAL: the first of "errors", or a section that failed
 *	errors, warnings	lines about the files; with errors, nothing is applied
 *	changes			as config_compare() gives them
 *	reverted		settings from "config set" that are overwritten: setting, old, new
 *	cut			connections: section, id, peer, cause
 *	not-started		sections: section, state, error
 *
 * A daemon of release 1.0.0 sends only "error", and refuses a dry run with -EOPNOTSUPP.
 */
int control_reload(bool dry_run, struct json_object **report);

/*
 * Anyone may ask. The caller drops *@status with json_object_put(). Its keys are:
 *
 *	pid, workers		numbers
 *	config			the file's absolute path
 *	config-changed		true if the file or a drop-in has changed since it was last applied
 *	draining		true after SIGTERM
 *	listeners, connectors	arrays of sections:
 *		name
 *		state		"listening", "waiting" (for the module, an
 *				interface or an address) or "failed"
 *		error		unless listening: why not, and the cure
 *		target		the address of "forward" or "server"; null for the default, or
 *				for a host name that has not been looked up
 *		server-name	connectors only: the host name in "server", or null
 *		fallback	connectors only: "tcp" or "no"
 *		over-tcp	connectors only: of its connections, the ones that have fallen back
 *		fallback-cause	connectors only: why the latest one fell back, or null
 *		connections	open now
 *		hand-off	listeners only: "auto", "yes" or "no"
 *		handed-over	listeners only: of those connections, the ones that the server holds
 *		hand-off-error	listeners only: why the latest one was not handed over, or null
 *		hand-off-cause	listeners only: the same as one of hand_off_cause_names, or null
 *		memory		bytes of buffers now
 *		counters	a number for each name of GATEWAY_COUNTERS
 *		ends		a number for each name of GATEWAY_REASONS
 *	recent			the latest ends that were faults, oldest first:
 *		section, peer, reason, detail, cure
 *		id		the transport's connection ID, or 0
 *		age		in milliseconds
 *	repairs			an object for each kind in REPAIRS:
 *		name, what, cure
 *		count		how many have been found gone
 *		age		of the latest, in milliseconds; or null
 *		error		why some cannot be put back, or null
 */
int control_status(struct json_object **status);

#endif
