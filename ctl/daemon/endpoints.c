// SPDX-License-Identifier: GPL-2.0
/* Asks the module how the endpoints of one of the daemon's listening sockets fare. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/endpoints.h"

/* A socket cannot tell its listener's ID. Outside the initial PID namespace, every PID reads 0. */
static bool is_ours(const struct listener_record *listener, const struct binding *binding)
{
	const struct owner_record *owner = &listener->owner;

	return owner->is_process && (!owner->pid || (pid_t)owner->pid == getpid()) &&
	       address_equal(&listener->address, &binding->address) &&
	       listener->ifindex == binding->ifindex && !strcmp(listener->device, binding->device);
}

static uint64_t find_listener(struct netlink *nl, const struct binding *binding)
{
	struct listener_record *listeners;
	int count = netlink_list_listeners(nl, &listeners);
	uint64_t id = 0;

	for (int i = 0; i < count; i++)
		if (is_ours(&listeners[i], binding) && listeners[i].id > id)
			id = listeners[i].id;
	free(listeners);
	return id;
}

int endpoints_check(struct netlink *nl, const struct binding *binding, struct error *error)
{
	uint64_t id = find_listener(nl, binding);
	struct endpoint_record *endpoints;
	int count = netlink_list_endpoints(nl, &endpoints), err = 0;

	for (int i = 0; i < count && !err; i++)
		if (endpoints[i].listener == id && endpoints[i].error)
			err = error_set(error, EADDRNOTAVAIL, "cannot listen on %s of %s: %s",
					address_text(&endpoints[i].address), endpoints[i].device,
					strerror(endpoints[i].error));
	free(endpoints);
	return err;
}
