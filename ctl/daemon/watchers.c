// SPDX-License-Identifier: GPL-2.0
/*
 * Subscribes to rtnetlink and to the module's events. When they arrive it schedules reconciling,
 * or has lost rules and routes put back.
 */
#include <errno.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "daemon/log.h"
#include "daemon/schedule.h"
#include "daemon/upkeep.h"
#include "daemon/watchers.h"
#include "lib/events.h"
#include "lib/netlink.h"

/* A router's tables can change faster than they are read. */
#define MAX_MESSAGES_AT_ONCE 4096
#define ROUTING_BUFFER_SIZE (1024 * 1024)

struct watchers {
	struct nl_sock *links, *routing;
	struct events *module;
	sd_event_source *links_source, *routing_source, *module_source;
};

/* Discard the messages, and ignore an overrun: reconcile() looks at everything anyway. */
static int on_link_change(sd_event_source *source, int fd, uint32_t events, void *daemon)
{
	(void)source;
	(void)events;
	while (recv(fd, NULL, 0, MSG_DONTWAIT | MSG_TRUNC) >= 0 || errno == ENOBUFS)
		;
	/* An interface that goes down takes its IPv4 routes with it, and no message says so. */
	upkeep_routes(daemon);
	schedule_reconcile(daemon);
	return 0;
}

/* Act at once: without its rule, a server's reply goes to the real client, which resets it. */
static int on_routing_change(sd_event_source *source, int fd, uint32_t events, void *context)
{
	union {
		struct nlmsghdr header;
		char space[8192];
	} buffer;
	struct daemon *daemon = context;
	bool lost = false;

	(void)source;
	(void)events;
	for (int i = 0; i < MAX_MESSAGES_AT_ONCE; i++) {
		int size = recv(fd, &buffer, sizeof(buffer), MSG_DONTWAIT);

		if (size < 0 && errno != ENOBUFS)
			break;
		lost |= size < 0;
		for (struct nlmsghdr *at = &buffer.header; nlmsg_ok(at, size);
		     at = nlmsg_next(at, &size))
			lost |= routing_reports_loss(&daemon->routing, at);
	}
	if (lost) {
		upkeep_routes(daemon);
		upkeep_rules(daemon);
	}
	return 0;
}

static bool is_our_listener(struct daemon *daemon, uint64_t id)
{
	struct listener_record *listeners;
	int count = netlink_list_listeners(daemon->netlink, &listeners);
	bool ours = false;

	for (int i = 0; i < count; i++)
		ours |= listeners[i].id == id && listeners[i].owner.pid == (uint32_t)getpid();
	free(listeners);
	return ours;
}

static void log_endpoint(struct daemon *daemon, const struct endpoint_record *endpoint, bool added)
{
	const char *address = address_text(&endpoint->address);

	if (!is_our_listener(daemon, endpoint->listener))
		return;
	if (added && endpoint->error)
		log_line(LOG_ERR, "cannot listen on %s (%s): %s; see \"smbdirectctl doctor\"",
			 address, endpoint->device, strerror(endpoint->error));
	else if (!endpoint->error)
		log_line(LOG_INFO, "%slistening on %s (%s)", added ? "" : "no longer ", address,
			 endpoint->device);
}

static void on_module_event(const struct module_event *event, void *context)
{
	struct daemon *daemon = context;

	if (event->type == SMBRDMA_CMD_ENDPOINT_ADD_NTF ||
	    event->type == SMBRDMA_CMD_ENDPOINT_DEL_NTF)
		log_endpoint(daemon, &event->endpoint, event->type == SMBRDMA_CMD_ENDPOINT_ADD_NTF);
	if (event->type == EVENT_MODULE_UNLOADED)
		daemon->defaults_pending = true;
	if (event->type == EVENT_MODULE_LOADED || event->type == EVENT_OVERRUN ||
	    event->type == SMBRDMA_CMD_SETTINGS_NTF)
		schedule_reconcile(daemon);
}

static int on_module_ready(sd_event_source *source, int fd, uint32_t events, void *module)
{
	(void)source;
	(void)fd;
	(void)events;
	events_dispatch(module);
	return 0;
}

int watchers_start(struct daemon *daemon, struct error *error)
{
	struct watchers *watchers = calloc(1, sizeof(*watchers));

	if (!watchers)
		return error_set(error, ENOMEM, "out of memory");
	daemon->watchers = watchers;

	watchers->module = events_open(EVENTS_SETTINGS | EVENTS_LISTENERS, on_module_event, daemon,
				       error);
	if (!watchers->module)
		return -EIO;
	watchers->links = nl_socket_alloc();
	if (!watchers->links || nl_connect(watchers->links, NETLINK_ROUTE) ||
	    nl_socket_add_memberships(watchers->links, RTNLGRP_LINK, RTNLGRP_IPV4_IFADDR,
				      RTNLGRP_IPV6_IFADDR, 0) ||
	    sd_event_add_io(daemon->loop, &watchers->links_source,
			    nl_socket_get_fd(watchers->links), EPOLLIN, on_link_change,
			    daemon) < 0 ||
	    sd_event_add_io(daemon->loop, &watchers->module_source, events_fd(watchers->module),
			    EPOLLIN, on_module_ready, watchers->module) < 0)
		return error_set(error, EIO, "cannot follow network interfaces");

	watchers->routing = nl_socket_alloc();
	if (!watchers->routing || nl_connect(watchers->routing, NETLINK_ROUTE) ||
	    nl_socket_add_memberships(watchers->routing, RTNLGRP_IPV4_RULE, RTNLGRP_IPV6_RULE,
				      RTNLGRP_IPV4_ROUTE, RTNLGRP_IPV6_ROUTE, 0) ||
	    sd_event_add_io(daemon->loop, &watchers->routing_source,
			    nl_socket_get_fd(watchers->routing), EPOLLIN, on_routing_change,
			    daemon) < 0)
		return error_set(error, EIO, "cannot follow routing rules");
	nl_socket_set_buffer_size(watchers->routing, ROUTING_BUFFER_SIZE, 0);
	return 0;
}

void watchers_stop(struct daemon *daemon)
{
	struct watchers *watchers = daemon->watchers;

	if (!watchers)
		return;
	sd_event_source_disable_unref(watchers->links_source);
	sd_event_source_disable_unref(watchers->module_source);
	sd_event_source_disable_unref(watchers->routing_source);
	nl_socket_free(watchers->routing);
	nl_socket_free(watchers->links);
	if (watchers->module)
		events_close(watchers->module);
	free(watchers);
}
