// SPDX-License-Identifier: GPL-2.0
/* Works out which listening sockets each section needs, keeps those open, and accepts on them. */
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "daemon/admit.h"
#include "daemon/backoff.h"
#include "daemon/listen.h"
#include "daemon/log.h"
#include "daemon/schedule.h"
#include "daemon/syn_filter.h"
#include "lib/netlink.h"
#include "lib/socket.h"
#include "lib/util.h"

struct listen_socket {
	LIST_ENTRY(listen_socket) link;
	struct section *section;
	struct binding binding;
	sd_event_source *source; /* owns the socket */
	bool wanted;
};

/* One pass over a section's listening sockets. */
struct scan {
	struct section *section;
	const struct settings *settings;
	/* False in the first pass, which only closes: another section may want the address. */
	bool opening;
	enum section_state state;
	struct error error;
};

static int on_accept(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct listen_socket *sock = context;
	struct section *section = sock->section;
	struct sockaddr_storage storage;
	struct smbrdma_address client;
	socklen_t size = sizeof(storage);

	(void)events;
	fd = accept4(fd, (struct sockaddr *)&storage, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (fd >= 0) {
		address_from_sockaddr(&client, (struct sockaddr *)&storage);
		admit(section, fd, &client);
	} else if (errno != EAGAIN && errno != ECONNABORTED) {
		log_line(LOG_ERR, "%s %s: cannot accept: %s", section_kind(section), section->name,
			 strerror(errno));
		sd_event_source_set_enabled(source, SD_EVENT_OFF);
		schedule_retry(section->daemon);
	}
	return 0;
}

static int listen_socket_open(struct section *section, const struct binding *binding,
			      struct error *error)
{
	const struct listener_config *listener = section->listener;
	struct listen_socket *sock;
	int fd;

	if (listener)
		fd = socket_listen_rdma(binding, listener->allow, listener->allow_count, error);
	else
		fd = socket_listen_tcp(&binding->address, error);
	if (fd < 0)
		return fd;

	sock = calloc(1, sizeof(*sock));
	if (!sock || sd_event_add_io(section->daemon->loop, &sock->source, fd, EPOLLIN, on_accept,
				     sock) < 0) {
		free(sock);
		close(fd);
		return error_set(error, ENOMEM, "out of memory");
	}
	sd_event_source_set_io_fd_own(sock->source, true);
	sock->section = section;
	sock->binding = *binding;
	sock->wanted = true;
	LIST_INSERT_HEAD(&section->sockets, sock, link);
	return 0;
}

/* Makes a connector's socket ignore the clients that are being held off, and only those. */
static void apply_hold_offs(struct listen_socket *sock)
{
	struct smbrdma_address clients[SYN_FILTER_MAX];
	size_t count = backoff_list_held(sock->section, monotonic_nsec(), clients, SYN_FILTER_MAX);

	syn_filter_set(sd_event_source_get_io_fd(sock->source), clients, count);
	if (count)
		schedule_retry(sock->section->daemon);
}

static int listen_socket_refresh(struct listen_socket *sock, struct error *error)
{
	const struct listener_config *listener = sock->section->listener;
	int err = 0;

	if (listener)
		err = socket_set_allow(sd_event_source_get_io_fd(sock->source), listener->allow,
				       listener->allow_count, error);
	else
		apply_hold_offs(sock);
	sd_event_source_set_enabled(sock->source, err ? SD_EVENT_OFF : SD_EVENT_ON);
	return err;
}

static void close_unwanted(struct section *section)
{
	struct listen_socket *sock = LIST_FIRST(&section->sockets), *next;

	for (; sock; sock = next) {
		next = LIST_NEXT(sock, link);
		if (sock->wanted)
			continue;
		LIST_REMOVE(sock, link);
		sd_event_source_disable_unref(sock->source);
		free(sock);
	}
}

static void want_none(struct section *section)
{
	struct listen_socket *sock;

	LIST_FOREACH(sock, &section->sockets, link)
		sock->wanted = false;
}

static struct listen_socket *find_socket(struct section *section, const struct binding *binding)
{
	struct listen_socket *sock;

	LIST_FOREACH(sock, &section->sockets, link) {
		const struct binding *its = &sock->binding;

		if (address_equal(&its->address, &binding->address) &&
		    its->ifindex == binding->ifindex && !strcmp(its->device, binding->device) &&
		    its->port == binding->port && its->iwarp_port == binding->iwarp_port)
			return sock;
	}
	return NULL;
}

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

static void want_socket(struct scan *scan, const struct binding *binding)
{
	struct listen_socket *sock = find_socket(scan->section, binding);
	struct error error;
	int err;

	if (sock)
		sock->wanted = true;
	if (!scan->opening)
		return;
	err = sock ? listen_socket_refresh(sock, &error) :
		     listen_socket_open(scan->section, binding, &error);
	note_error(scan, err, &error);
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

static int check_preservation(struct section *section, int family, struct error *error)
{
	static const char cure[] = "set \"preserve-address = no\"";
	const struct smbrdma_address *forward = &section->listener->forward;

	if (!needs_routing(section->listener))
		return 0;
	if (!can_forward(section->listener, family))
		return error_set(error, EINVAL,
				 "%s cannot see a client of the other IP version; %s",
				 address_text(forward), cure);
	if (forward->family && !address_is_loopback(forward) && !socket_host_is_local(forward))
		return error_set(error, EINVAL,
				 "%s is not on this host, so it cannot see clients' addresses; %s",
				 address_text(forward), cure);
	if (routing_prepare(&section->daemon->routing, family, error))
		return error_set(error, EPERM, "%s; run with CAP_NET_ADMIN, or %s", error->text,
				 cure);
	return 0;
}

static void want_address(struct scan *scan, struct binding *binding,
			 const struct smbrdma_address *address)
{
	struct error error;
	int err = check_preservation(scan->section, address->family, &error);

	note_error(scan, err, &error);
	binding->address = *address;
	binding->address.port = scan->section->listener->port;
	if (!err)
		want_socket(scan, binding);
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
	struct binding binding = {};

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

static void scan_section(struct scan *scan)
{
	struct section *section = scan->section;

	want_none(section);
	if (section->listener)
		scan_listener(scan, section->listener);
	if (section->connector)
		want_socket(scan, &(struct binding){ .address = section->connector->accept });
	close_unwanted(section);
}

static void set_state(struct section *section, const struct scan *scan)
{
	if (section->state == scan->state && !strcmp(section->error.text, scan->error.text))
		return;
	section->state = scan->state;
	section->error = scan->error;
	if (section->state == SECTION_LISTENING)
		log_line(LOG_INFO, "%s %s: started", section_kind(section), section->name);
	else if (section->state == SECTION_WAITING)
		log_line(LOG_WARNING, "%s %s: waiting: %s", section_kind(section), section->name,
			 section->error.text);
	else
		log_line(LOG_ERR, "%s %s: cannot start: %s", section_kind(section), section->name,
			 section->error.text);
}

bool listen_reconcile(struct daemon *daemon)
{
	struct settings_record record;
	struct section *section;
	bool complete = true;

	if (netlink_get_settings(daemon->netlink, &record))
		record = (struct settings_record){};

	TAILQ_FOREACH(section, &daemon->sections, link)
		scan_section(&(struct scan){ .section = section, .settings = &record.values });
	TAILQ_FOREACH(section, &daemon->sections, link) {
		struct scan scan = {
			.section = section,
			.settings = &record.values,
			.opening = true,
		};

		if (section_is_retired(section))
			continue;
		scan_section(&scan);
		set_state(section, &scan);
		complete &= section->state == SECTION_LISTENING;
	}
	return complete;
}

unsigned int listen_close_dead(struct daemon *daemon)
{
	struct listen_socket *sock;
	struct section *section;
	unsigned int count = 0;

	TAILQ_FOREACH(section, &daemon->sections, link) {
		if (section->role != RELAY_CONNECTOR)
			continue;
		LIST_FOREACH(sock, &section->sockets, link) {
			sock->wanted = socket_is_listening(sd_event_source_get_io_fd(sock->source));
			count += !sock->wanted;
		}
		close_unwanted(section);
	}
	return count;
}

void listen_close_all(struct daemon *daemon)
{
	struct section *section;

	TAILQ_FOREACH(section, &daemon->sections, link) {
		want_none(section);
		close_unwanted(section);
	}
}
