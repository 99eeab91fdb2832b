// SPDX-License-Identifier: GPL-2.0
/* Keeps open the listening sockets that each section needs, and accepts on them. */
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "daemon/admit.h"
#include "daemon/backoff.h"
#include "daemon/bindings.h"
#include "daemon/endpoints.h"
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
	int fd = sd_event_source_get_io_fd(sock->source), err = 0;

	if (listener)
		err = socket_set_allow(fd, listener->allow, listener->allow_count, error) ?:
			      socket_set_settings(fd, &sock->binding.settings, error);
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

/* A socket cannot hand a setting back to the host, so one that loses a setting is replaced. */
static bool can_serve(const struct binding *held, const struct binding *wanted)
{
	for (int id = 1; id < SMBRDMA_NR_SETTINGS; id++)
		if (held->settings.present[id] && !wanted->settings.present[id])
			return false;
	return address_equal(&held->address, &wanted->address) &&
	       held->ifindex == wanted->ifindex && !strcmp(held->device, wanted->device) &&
	       held->port == wanted->port && held->iwarp_port == wanted->iwarp_port;
}

static struct listen_socket *find_socket(struct section *section, const struct binding *binding)
{
	struct listen_socket *sock;

	LIST_FOREACH(sock, &section->sockets, link) {
		if (can_serve(&sock->binding, binding))
			return sock;
	}
	return NULL;
}

static int keep_socket(struct scan *scan, const struct binding *binding,
		       struct error *error __always_unused)
{
	struct listen_socket *sock = find_socket(scan->section, binding);

	if (sock)
		sock->wanted = true;
	return 0;
}

static int open_socket(struct scan *scan, const struct binding *binding, struct error *error)
{
	struct listen_socket *sock = find_socket(scan->section, binding);

	if (!sock)
		return listen_socket_open(scan->section, binding, error);
	sock->wanted = true;
	sock->binding = *binding;
	return listen_socket_refresh(sock, error);
}

static void scan_section(struct scan *scan)
{
	want_none(scan->section);
	bindings_scan(scan);
	close_unwanted(scan->section);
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

	/* The first pass only closes: another section may want the address. */
	TAILQ_FOREACH(section, &daemon->sections, link)
		scan_section(&(struct scan){ section, &record.values, .want = keep_socket });
	TAILQ_FOREACH(section, &daemon->sections, link) {
		struct scan scan = { section, &record.values, .want = open_socket };

		if (section_is_retired(section))
			continue;
		scan_section(&scan);
		set_state(section, &scan);
		complete &= section->state == SECTION_LISTENING;
	}
	return complete;
}

int listen_check(const struct section *section, struct error *error)
{
	const struct listen_socket *sock;

	LIST_FOREACH(sock, &section->sockets, link) {
		if (section->listener &&
		    endpoints_check(section->daemon->netlink, &sock->binding, error))
			return -EADDRNOTAVAIL;
	}
	return 0;
}

bool listen_holds(struct section *section, const struct binding *binding)
{
	return find_socket(section, binding);
}

bool listen_overlaps(const struct daemon *daemon, enum relay_role role,
		     const struct binding *binding)
{
	const struct listen_socket *sock;
	const struct section *section;

	TAILQ_FOREACH(section, &daemon->sections, link) {
		LIST_FOREACH(sock, &section->sockets, link) {
			if (section->role == role &&
			    bindings_overlap(role, &sock->binding, binding))
				return true;
		}
	}
	return false;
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
