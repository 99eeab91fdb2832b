// SPDX-License-Identifier: GPL-2.0
/* Subscribes to the module's netlink multicast groups, and again whenever it is reloaded. */
#include <errno.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <stdlib.h>
#include <string.h>

#include "events.h"
#include "util.h"

#define QUEUE_BYTES (8 << 20)
/* Bounds one events_dispatch(), so that a storm of events cannot starve the caller's loop. */
#define MAX_PER_DISPATCH 256

struct events {
	struct nl_sock *sock;
	struct nl_sock *lookup; /* for requests, whose replies would mix with events on @sock */
	unsigned int groups;
	int family; /* the generic netlink family ID; 0 while the module is not loaded */
	event_handler *handler;
	void *context;
};

static void deliver(struct events *events, unsigned int type)
{
	events->handler(&(struct module_event){ .type = type }, events->context);
}

static int join(struct events *events, const char *family, const char *group)
{
	int id = genl_ctrl_resolve_grp(events->lookup, family, group);

	return id < 0 ? id : nl_socket_add_membership(events->sock, id);
}

static void subscribe(struct events *events)
{
	static const char *const names[] = {
		SMBRDMA_MCGRP_SETTINGS,
		SMBRDMA_MCGRP_DEVICES,
		SMBRDMA_MCGRP_LISTENERS,
		SMBRDMA_MCGRP_CONNECTIONS,
	};
	int family = genl_ctrl_resolve(events->lookup, SMBRDMA_FAMILY_NAME);

	for (size_t i = 0; i < ARRAY_SIZE(names) && family > 0; i++)
		if (events->groups & 1U << i && join(events, SMBRDMA_FAMILY_NAME, names[i]))
			family = 0;
	events->family = family > 0 ? family : 0;
}

static void follow_module(struct events *events, bool loaded)
{
	bool was_loaded = events->family;

	if (loaded)
		subscribe(events);
	else
		events->family = 0;
	if (was_loaded != !!events->family)
		deliver(events, was_loaded ? EVENT_MODULE_UNLOADED : EVENT_MODULE_LOADED);
}

static void on_controller_event(struct events *events, struct nlmsghdr *header)
{
	struct nlattr *name = nlmsg_find_attr(header, GENL_HDRLEN, CTRL_ATTR_FAMILY_NAME);
	int command = genlmsg_hdr(header)->cmd;

	if (name && !nla_strcmp(name, SMBRDMA_FAMILY_NAME) &&
	    (command == CTRL_CMD_NEWFAMILY || command == CTRL_CMD_DELFAMILY))
		follow_module(events, command == CTRL_CMD_NEWFAMILY);
}

static void on_module_event(struct events *events, struct nlmsghdr *header)
{
	struct module_event event = { .type = genlmsg_hdr(header)->cmd };

	switch (event.type) {
	case SMBRDMA_CMD_SETTINGS_NTF:
		settings_decode(header, &event.settings);
		break;
	case SMBRDMA_CMD_DEVICE_ADD_NTF:
	case SMBRDMA_CMD_DEVICE_DEL_NTF:
	case SMBRDMA_CMD_DEVICE_CHANGE_NTF:
		device_decode(header, &event.device);
		break;
	case SMBRDMA_CMD_LISTENER_ADD_NTF:
	case SMBRDMA_CMD_LISTENER_DEL_NTF:
		listener_decode(header, &event.listener);
		break;
	case SMBRDMA_CMD_ENDPOINT_ADD_NTF:
	case SMBRDMA_CMD_ENDPOINT_DEL_NTF:
		endpoint_decode(header, &event.endpoint);
		break;
	case SMBRDMA_CMD_CONN_ADD_NTF:
	case SMBRDMA_CMD_CONN_DEL_NTF:
		conn_decode(header, &event.conn);
		break;
	default:
		return;
	}
	events->handler(&event, events->context);
}

static int on_message(struct nl_msg *message, void *context)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	struct events *events = context;

	/* Accept only messages from the kernel, whose netlink port ID is 0. */
	if (nlmsg_get_src(message)->nl_pid || !genlmsg_valid_hdr(header, 0))
		return NL_SKIP;
	if (header->nlmsg_type == GENL_ID_CTRL)
		on_controller_event(events, header);
	else if (header->nlmsg_type == events->family)
		on_module_event(events, header);
	return NL_OK;
}

static int open_sockets(struct events *events)
{
	int size = QUEUE_BYTES, err;

	events->sock = nl_socket_alloc();
	events->lookup = nl_socket_alloc();
	if (!events->sock || !events->lookup)
		return -NLE_NOMEM;
	nl_socket_disable_seq_check(events->sock);
	nl_socket_modify_cb(events->sock, NL_CB_VALID, NL_CB_CUSTOM, on_message, events);
	err = genl_connect(events->sock) ?: genl_connect(events->lookup);
	if (err)
		return err;
	if (setsockopt(events_fd(events), SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)))
		setsockopt(events_fd(events), SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
	return nl_socket_set_nonblocking(events->sock) ?: join(events, "nlctrl", "notify");
}

struct events *events_open(unsigned int groups, event_handler *handler, void *context,
			   struct error *error)
{
	struct events *events = calloc(1, sizeof(*events));
	int err = events ? open_sockets(events) : -NLE_NOMEM;

	if (err) {
		error_set(error, EIO, "cannot subscribe to the kernel's events: %s",
			  nl_geterror(err));
		events_close(events);
		return NULL;
	}
	events->groups = groups;
	events->handler = handler;
	events->context = context;
	subscribe(events);
	return events;
}

void events_close(struct events *events)
{
	if (!events)
		return;
	nl_socket_free(events->sock);
	nl_socket_free(events->lookup);
	free(events);
}

bool events_module_loaded(const struct events *events)
{
	return events->family;
}

int events_fd(const struct events *events)
{
	return nl_socket_get_fd(events->sock);
}

int events_dispatch(struct events *events)
{
	for (int i = 0; i < MAX_PER_DISPATCH; i++) {
		int err = nl_recvmsgs_default(events->sock);

		if (err == -NLE_AGAIN)
			break;
		if (err == -NLE_NOMEM) {
			/*
			 * libnl's code for ENOBUFS. The module's load or unload may have been
			 * lost too.
			 */
			follow_module(events, true);
			deliver(events, EVENT_OVERRUN);
		} else if (err < 0) {
			return -EIO;
		}
	}
	return 0;
}
