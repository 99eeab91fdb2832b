// SPDX-License-Identifier: GPL-2.0
/* Turns a section's keys into the bindings of its listening sockets. */
#include <errno.h>
#include <unistd.h>

#include "daemon/bindings.h"
#include "daemon/child.h"
#include "lib/util.h"

/*
 * Keeps the first error of the worst kind. A missing module, device or address only means
 * waiting.
 */
static void note_error(struct scan *scan, int err, const struct error *error)
{
	enum section_state state = SECTION_FAILED;

	if (err == -EPROTONOSUPPORT || err == -ENODEV || err == -EADDRNOTAVAIL)
		state = SECTION_WAITING;
	if (err && state > scan->state) {
		scan->state = state;
		scan->error = *error;
	}
}

static void want(struct scan *scan, const struct binding *binding)
{
	struct error error;

	note_error(scan, scan->want(scan, binding, &error), &error);
}

/* Whether the relay may have to connect from a client's address */
static bool needs_routing(const struct listener_config *listener)
{
	return listener->preserve_address && listener->hand_off != HAND_OFF_YES;
}

/* Whether clients of @family can be forwarded. A loopback "forward" serves both IP versions. */
static bool can_forward(const struct listener_config *listener, int family)
{
	const struct smbrdma_address *forward = &listener->forward;

	return !needs_routing(listener) || !forward->family || forward->family == family ||
	       address_is_loopback(forward);
}

static int prepare_routing(const struct scan *scan, int family, struct error *error)
{
	if (!scan->dry_run)
		return routing_prepare(&scan->section->daemon->routing, family, error);
	return has_net_admin() ? 0 : error_set(error, EPERM, "cannot add a route");
}

static int check_preservation(const struct scan *scan, int family, struct error *error)
{
	static const char cure[] = "set \"preserve-address = no\"";
	const struct listener_config *listener = scan->section->listener;
	const struct smbrdma_address *forward = &listener->forward;

	if (!needs_routing(listener))
		return 0;
	if (!can_forward(listener, family))
		return error_set(error, EINVAL,
				 "%s cannot see a client of the other IP version; %s",
				 address_text(forward), cure);
	if (forward->family && !address_is_loopback(forward) && !socket_host_is_local(forward))
		return error_set(error, EINVAL,
				 "%s is not on this host, so it cannot see clients' addresses; %s",
				 address_text(forward), cure);
	if (prepare_routing(scan, family, error))
		return error_set(error, EPERM, "%s; run with CAP_NET_ADMIN, or %s", error->text,
				 cure);
	return 0;
}

static void want_address(struct scan *scan, struct binding *binding,
			 const struct smbrdma_address *address)
{
	struct error error;
	int err = check_preservation(scan, address->family, &error);

	note_error(scan, err, &error);
	binding->address = *address;
	binding->address.port = scan->section->listener->port;
	if (!err)
		want(scan, binding);
}

/* Preserving a client's IPv6 address also needs IPv6 on "lo". */
static bool can_use_ipv6(const struct listener_config *listener)
{
	const struct smbrdma_address loopback = { .family = AF_INET6, .addr[15] = 1 };

	return !access("/proc/net/if_inet6", F_OK) &&
	       (!needs_routing(listener) || socket_host_is_local(&loopback));
}

static void scan_listener(struct scan *scan, const struct listener_config *listener)
{
	const struct smbrdma_address any4 = { .family = AF_INET }, any6 = { .family = AF_INET6 };
	struct binding binding = { .settings = listener->settings };

	memcpy(binding.device, listener->device, sizeof(binding.device));
	if (!listener->port) {
		binding.port = scan->settings->value[SMBRDMA_SETTING_PORT];
		binding.iwarp_port = scan->settings->value[SMBRDMA_SETTING_IWARP_PORT];
	}
	if (*listener->interface) {
		binding.ifindex = if_nametoindex(listener->interface);
		if (!binding.ifindex) {
			scan->state = SECTION_WAITING;
			error_set(&scan->error, ENODEV, "there is no interface \"%s\"",
				  listener->interface);
			return;
		}
	}

	for (size_t i = 0; i < listener->address_count; i++)
		want_address(scan, &binding, &listener->addresses[i]);
	if (!listener->address_count && can_forward(listener, AF_INET))
		want_address(scan, &binding, &any4);
	if (!listener->address_count && can_forward(listener, AF_INET6) &&
	    (can_use_ipv6(listener) || !can_forward(listener, AF_INET)))
		want_address(scan, &binding, &any6);
}

void bindings_scan(struct scan *scan)
{
	const struct section *section = scan->section;

	if (section->listener)
		scan_listener(scan, section->listener);
	if (section->connector)
		want(scan, &(struct binding){ .address = section->connector->accept });
}

/* A connector's IPv6 wildcard takes IPv4 too; a listener has a socket for each version. */
static bool includes(enum relay_role role, const struct smbrdma_address *a,
		     const struct smbrdma_address *b)
{
	if (!address_is_any(a))
		return address_same_host(a, b);
	return a->family == b->family || (role == RELAY_CONNECTOR && a->family == AF_INET6);
}

bool bindings_overlap(enum relay_role role, const struct binding *a, const struct binding *b)
{
	if (a->address.port != b->address.port ||
	    (a->ifindex && b->ifindex && a->ifindex != b->ifindex) ||
	    (*a->device && *b->device && strcmp(a->device, b->device)))
		return false;
	return includes(role, &a->address, &b->address) || includes(role, &b->address, &a->address);
}
