// SPDX-License-Identifier: GPL-2.0
/*
 * Policy routing for preserve-address, and the sweeper (the process smbdirect-sweep), which
 * removes the rules if the daemon is killed.
 */
#include <errno.h>
#include <linux/fib_rules.h>
#include <netinet/in.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/route/route.h>
#include <netlink/route/rule.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/routing.h"
#include "lib/runtime.h"
#include "lib/util.h"

/* Directly after the local table's rule, and so ahead of VRFs and an administrator's rules. */
#define RULE_PRIORITY 1
/* The table's number includes runtime_tag(), so that two daemons leave each other's rules alone. */
#define TABLE_BASE 445000000
/* systemd-networkd deletes the rules and routes of others, except for those of this protocol. */
#define PROTOCOL RTPROT_KERNEL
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
		rtnl_route_set_protocol(route, change == rtnl_route_add ? PROTOCOL : RTPROT_UNSPEC);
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
		       int (*change)(struct nl_sock *, struct rtnl_rule *, int), int flags)
{
	struct nl_addr *from = new_address(server), *to = new_address(client);
	struct rtnl_rule *rule = new_rule(routing, client->family);
	int err = -NLE_NOMEM;

	if (rule && from && to) {
		rtnl_rule_set_protocol(rule, PROTOCOL);
		rtnl_rule_set_iif(rule, "lo");
		rtnl_rule_set_ipproto(rule, IPPROTO_TCP);
		rtnl_rule_set_src(rule, from);
		rtnl_rule_set_sport(rule, server->port);
		rtnl_rule_set_dst(rule, to);
		rtnl_rule_set_dport(rule, client->port);
		err = change(routing->socket, rule, flags);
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

int routing_open(struct routing *routing, int lock_fd, struct repair *repairs, struct error *error)
{
	*routing = (struct routing){
		.socket = connect_to_kernel(),
		.table = TABLE_BASE + runtime_tag(),
		.lock_fd = lock_fd,
		.repairs = repairs,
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
	free(routing->routes);
}

static int start_sweeper(struct routing *routing, struct error *error)
{
	const struct child_spec sweeper = {
		.name = "smbdirect-sweep",
		.extra_fd = routing->lock_fd,
		.keeps_net_admin = true,
		.run = run_sweeper,
		.context = routing,
	};

	return child_start(&routing->sweeper, &sweeper, error);
}

/* Returns 1 if it was missing, 0 if it was there, or a negative errno. */
static int add_route(struct routing *routing, struct table_route route, struct error *error)
{
	int err = change_route(routing, route.family, route.ifindex, rtnl_route_add, NLM_F_EXCL);

	if (err && err != -NLE_EXIST)
		return error_set(error, EPERM, "cannot add a route to table %u: %s", routing->table,
				 nl_geterror(err));
	return !err;
}

/* Adds a route, and remembers that the table must have it. */
static int keep_route(struct routing *routing, struct table_route route, struct error *error)
{
	int added = add_route(routing, route, error);
	struct table_route *routes;

	if (added < 0)
		return added;
	for (size_t i = 0; i < routing->route_count; i++) {
		if (memcmp(&routing->routes[i], &route, sizeof(route)))
			continue;
		if (added)
			repair_report(routing->repairs, REPAIR_ROUTES, 1, NULL);
		return 0;
	}
	routes = reallocarray(routing->routes, routing->route_count + 1, sizeof(*routes));
	if (!routes)
		return error_set(error, ENOMEM, "out of memory");
	routes[routing->route_count++] = route;
	routing->routes = routes;
	return 0;
}

int routing_prepare(struct routing *routing, int family, struct error *error)
{
	int err = keep_route(routing, (struct table_route){ family, LOOPBACK_IFINDEX }, error);

	return err || routing->sweeper.pid ? err : start_sweeper(routing, error);
}

int routing_restore_rule(struct routing *routing, const struct smbrdma_address *client,
			 const struct smbrdma_address *server, struct error *error)
{
	int err = change_rule(routing, client, server, rtnl_rule_add, NLM_F_EXCL);

	if (err && err != -NLE_EXIST)
		return error_set(error, EPERM, "cannot add a routing rule: %s", nl_geterror(err));
	return !err;
}

int routing_add(struct routing *routing, const struct smbrdma_address *client,
		const struct smbrdma_address *server, struct error *error)
{
	int err = routing_prepare(routing, client->family, error);

	if (err)
		return err;
	/* Replies to a link-local address match only routes on that address's interface. */
	if (client->scope)
		keep_route(routing, (struct table_route){ client->family, client->scope }, error);
	err = routing_restore_rule(routing, client, server, error);
	return err < 0 ? err : 0;
}

void routing_remove(struct routing *routing, const struct smbrdma_address *client,
		    const struct smbrdma_address *server)
{
	change_rule(routing, client, server, rtnl_rule_delete, 0);
}

bool routing_reports_loss(const struct routing *routing, const struct nlmsghdr *message)
{
	struct nlmsghdr *header = (struct nlmsghdr *)message;
	struct nlattr *table;

	if (header->nlmsg_pid == nl_socket_get_local_port(routing->socket))
		return false;
	if (header->nlmsg_type == RTM_DELRULE)
		table = nlmsg_find_attr(header, sizeof(struct fib_rule_hdr), FRA_TABLE);
	else if (header->nlmsg_type == RTM_DELROUTE)
		table = nlmsg_find_attr(header, sizeof(struct rtmsg), RTA_TABLE);
	else
		return false;
	return table && nla_get_u32(table) == routing->table;
}

/*
 * A route that cannot be added is forgotten unless it is IPv4's on "lo": its interface, or IPv6,
 * has gone for now. The next connection that needs it adds it again, or says why it cannot.
 */
int routing_restore_routes(struct routing *routing, unsigned int *restored, struct error *error)
{
	int err = 0;

	for (size_t i = routing->route_count; i--;) {
		struct error why;
		int added = add_route(routing, routing->routes[i], &why);

		*restored += added > 0;
		if (added < 0 && routing->routes[i].family == AF_INET) {
			err = added;
			*error = why;
		} else if (added < 0) {
			routing->routes[i] = routing->routes[--routing->route_count];
		}
	}
	return err;
}

int routing_restore_sweeper(struct routing *routing, struct error *error)
{
	if (!routing->route_count || child_is_alive(&routing->sweeper))
		return 0;
	child_stop(&routing->sweeper);
	return start_sweeper(routing, error) ?: 1;
}

void routing_change_lock(struct routing *routing, int lock_fd)
{
	struct error ignored;

	routing->lock_fd = lock_fd;
	if (!child_is_alive(&routing->sweeper))
		return;
	child_stop(&routing->sweeper);
	start_sweeper(routing, &ignored);
}
