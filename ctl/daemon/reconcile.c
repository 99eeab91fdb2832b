// SPDX-License-Identifier: GPL-2.0
/* Brings the workers, listening sockets and HTTP server into line with the configuration. */
#include "daemon/defaults.h"
#include "daemon/http.h"
#include "daemon/listen.h"
#include "daemon/log.h"
#include "daemon/reconcile.h"
#include "daemon/schedule.h"
#include "daemon/workers.h"

void reconcile(struct daemon *daemon)
{
	struct error error;
	bool complete;

	if (daemon->draining)
		return;
	if (daemon->defaults_pending && defaults_apply(daemon, &daemon->config->defaults, &error)) {
		log_line(LOG_ERR, "%s", error.text);
		daemon->defaults_pending = false;
	}
	complete = workers_reconcile(daemon);
	complete &= listen_reconcile(daemon);
	complete &= http_reconcile(daemon);
	if (!complete)
		schedule_retry(daemon);
}
