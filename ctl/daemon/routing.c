// SPDX-License-Identifier: GPL-2.0
/*
 * Policy routing for preserve-address, and the sweeper (the process smbdirect-sweep), which
 * removes the rules if the daemon is killed.
 */
#include <errno.h>
#include <linux/fib_rules.h>
#include <netinet/in.h>
#include <netlink/route/route.h>
#include <netlink/route/rule.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/routing.h"
#include "lib/runtime.h"
#include "lib/util.h"

/* Directly after the local table's rule, and so ahead of VRFs and an administrator's rules. */
#define RULE_PRIORITY 1
/* The table's number includes runtime_tag(), so that two daemons leave each other's rules alone. */
#define TABLE_BASE 445000000
#define ANY_IFINDEX 0
#define LOOPBACK_IFINDEX 1

static const int families[] = { AF_INET, AF_INET6 };

static struct nl_sock *connect_to_kernel(void)
{
	struct nl_sock *socket = nl_socket_alloc();

	if (socket && nl_connect(socket, NETLINK_ROUTE)) {
		nl_socket_free(socket);
		return NULL;
	}
	return socket;
}

/* Adds or deletes the table's local default route, as @change does. Returns a libnl error. */
static int change_route(struct routing *routing, int family, int ifindex,
			int (*change)(struct nl_sock *, struct rtnl_route *, int), int flags)
{
	struct rtnl_nexthop *hop = rtnl_route_nh_alloc();
	struct rtnl_route *route = rtnl_route_alloc();
	struct nl_addr *everything = NULL;
	int err;

	err = hop && route ? nl_addr_parse("default", family, &everything) : -NLE_NOMEM;
	if (!err) {
		rtnl_route_set_dst(route, everything);
		rtnl_route_set_table(route, routing->table);
		rtnl_route_set_type(route, RTN_LOCAL);
		rtnl_route_set_scope(route, RT_SCOPE_HOST);
		rtnl_route_set_priority(route, ifindex);
		rtnl_route_nh_set_ifindex(hop, ifindex);
		rtnl_route_add_nexthop(route, hop);
		err = change(routing->socket, route, flags);
	} else if (hop) {
		rtnl_route_nh_free(hop);
	}
	nl_addr_put(everything);
	rtnl_route_put(route);
	return err;
}

static struct rtnl_rule *new_rule(const struct routing *routing, int family)
{
	struct rtnl_rule *rule = rtnl_rule_alloc();

	if (!rule)
		return NULL;
	rtnl_rule_set_family(rule, family);
	rtnl_rule_set_prio(rule, RULE_PRIORITY);
	rtnl_rule_set_action(rule, FR_ACT_TO_TBL);
	rtnl_rule_set_table(rule, routing->table);
	return rule;
}

static struct nl_addr *new_address(const struct smbrdma_address *address)
{
	size_t size = address->family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);

	return nl_addr_build(address->family, address->addr, size);
}

/* Adds or deletes one connection's rule, as @change does. Returns a libnl error. */
static int change_rule(struct routing *routing, const struct smbrdma_address *client,
		       const struct smbrdma_address *server,
		       int (*change)(struct nl_sock *, struct rtnl_rule *, int))
{
	struct nl_addr *from = new_address(server), *to = new_address(client);
	struct rtnl_rule *rule = new_rule(routing, client->family);
	int err = -NLE_NOMEM;

	if (rule && from && to) {
		rtnl_rule_set_iif(rule, "lo");
		rtnl_rule_set_ipproto(rule, IPPROTO_TCP);
		rtnl_rule_set_src(rule, from);
		rtnl_rule_set_sport(rule, server->port);
		rtnl_rule_set_dst(rule, to);
		rtnl_rule_set_dport(rule, client->port);
		err = change(routing->socket, rule, 0);
	}
	nl_addr_put(from);
	nl_addr_put(to);
	rtnl_rule_put(rule);
	return err;
}

static void remove_all(struct routing *routing)
{
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		struct rtnl_rule *any = new_rule(routing, families[i]);

		/* Each request deletes only the first rule that leads to our table. */
		while (any && !rtnl_rule_delete(routing->socket, any, 0))
			;
		rtnl_rule_put(any);
		while (!change_route(routing, families[i], ANY_IFINDEX, rtnl_route_delete, 0))
			;
	}
}

static int run_sweeper(int daemon_fd, int lock_fd, void *context)
{
	struct routing *routing = context;

	(void)lock_fd;
	setsid();
	child_wait_for_daemon(daemon_fd);
	routing->socket = connect_to_kernel();
	if (!routing->socket)
		return EXIT_FAILURE;
	remove_all(routing);
	return EXIT_SUCCESS;
}

int routing_open(struct routing *routing, int lock_fd, struct error *error)
{
	*routing = (struct routing){
		.socket = connect_to_kernel(),
		.table = TABLE_BASE + runtime_tag(),
		.lock_fd = lock_fd,
	};
	if (!routing->socket)
		return error_set(error, ENOMEM, "cannot open a routing socket");
	remove_all(routing);
	return 0;
}

void routing_close(struct routing *routing)
{
	if (!routing->socket)
		return;
	remove_all(routing);
	child_stop(&routing->sweeper);
	nl_socket_free(routing->socket);
}

int routing_prepare(struct routing *routing, int family, struct error *error)
{
	const struct child_spec sweeper = {
		.name = "smbdirect-sweep",
		.extra_fd = routing->lock_fd,
		.keeps_net_admin = true,
		.run = run_sweeper,
		.context = routing,
	};
	int err = change_route(routing, family, LOOPBACK_IFINDEX, rtnl_route_add, NLM_F_EXCL);

	if (err && err != -NLE_EXIST)
		return error_set(error, EPERM, "cannot add a route to table %u: %s", routing->table,
				 nl_geterror(err));
	return routing->sweeper.pid ? 0 : child_start(&routing->sweeper, &sweeper, error);
}

int routing_add(struct routing *routing, const struct smbrdma_address *client,
		const struct smbrdma_address *server, struct error *error)
{
	/* Add the route again: it is lost if "lo" goes down or a network manager removes it. */
	int err = routing_prepare(routing, client->family, error);

	if (err)
		return err;
	/* Replies to a link-local address match only routes on that address's interface. */
	if (client->scope)
		change_route(routing, client->family, client->scope, rtnl_route_add, NLM_F_EXCL);
	err = change_rule(routing, client, server, rtnl_rule_add);
	if (err && err != -NLE_EXIST)
		return error_set(error, EPERM, "cannot add a routing rule: %s", nl_geterror(err));
	return 0;
}

void routing_remove(struct routing *routing, const struct smbrdma_address *client,
		    const struct smbrdma_address *server)
{
	change_rule(routing, client, server, rtnl_rule_delete);
}
