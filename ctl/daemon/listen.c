// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "lib/netlink.h"
#include "daemon/connections.h"
#include "daemon/listen.h"
#include "daemon/log.h"
#include "daemon/reconcile.h"
#include "daemon/sockets.h"

struct door {
	LIST_ENTRY(door) link;
	struct section *section;
	struct binding binding;
	sd_event_source *source; /* owns the socket */
	bool wanted;
};

/* One pass over a section. */
struct survey {
	struct section *section;
	const struct settings *settings;
	/* Doors are closed in a first pass, since another section may be taking one over. */
	bool opening;
	enum section_state state;
	struct error error;
};

static int on_accept(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct door *door = context;
	struct section *section = door->section;
	struct sockaddr_storage storage;
	struct smbrdma_address client;
	socklen_t size = sizeof(storage);

	(void)events;
	fd = accept4(fd, (struct sockaddr *)&storage, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (fd >= 0) {
		address_from_sockaddr(&client, (struct sockaddr *)&storage);
		connection_open(section, fd, &client);
	} else if (errno != EAGAIN && errno != ECONNABORTED) {
		log_line(LOG_ERR, "%s %s: cannot accept: %s", section_kind(section), section->name,
			 strerror(errno));
		sd_event_source_set_enabled(source, SD_EVENT_OFF);
		reconcile_later(section->daemon);
	}
	return 0;
}

static int door_open(struct section *section, const struct binding *binding, struct error *error)
{
	const struct listener_config *listener = section->listener;
	struct door *door;
	int fd;

	if (listener)
		fd = socket_listen_rdma(binding, listener->allow, listener->allow_count, error);
	else
		fd = socket_listen_tcp(&binding->address, error);
	if (fd < 0)
		return fd;

	door = calloc(1, sizeof(*door));
	if (!door || sd_event_add_io(section->daemon->loop, &door->source, fd, EPOLLIN, on_accept,
				     door) < 0) {
		free(door);
		close(fd);
		return error_set(error, ENOMEM, "out of memory");
	}
	sd_event_source_set_io_fd_own(door->source, true);
	door->section = section;
	door->binding = *binding;
	door->wanted = true;
	LIST_INSERT_HEAD(&section->doors, door, link);
	return 0;
}

static int door_refresh(struct door *door, struct error *error)
{
	const struct listener_config *listener = door->section->listener;
	int err = 0;

	if (listener)
		err = socket_set_allow(sd_event_source_get_io_fd(door->source), listener->allow,
				       listener->allow_count, error);
	sd_event_source_set_enabled(door->source, err ? SD_EVENT_OFF : SD_EVENT_ON);
	return err;
}

static void close_unwanted(struct section *section)
{
	struct door *door = LIST_FIRST(&section->doors), *next;

	for (; door; door = next) {
		next = LIST_NEXT(door, link);
		if (door->wanted)
			continue;
		LIST_REMOVE(door, link);
		sd_event_source_disable_unref(door->source);
		free(door);
	}
}

static void want_none(struct section *section)
{
	struct door *door;

	LIST_FOREACH(door, &section->doors, link)
		door->wanted = false;
}

static struct door *find_door(struct section *section, const struct binding *binding)
{
	struct door *door;

	LIST_FOREACH(door, &section->doors, link) {
		const struct binding *its = &door->binding;

		if (address_equal(&its->address, &binding->address) &&
		    its->ifindex == binding->ifindex && !strcmp(its->device, binding->device) &&
		    its->port == binding->port && its->iwarp_port == binding->iwarp_port)
			return door;
	}
	return NULL;
}

/* Keeps the first of the worst troubles. */
static void note_trouble(struct survey *survey, int err, const struct error *error)
{
	enum section_state state = SECTION_FAILED;

	if (err == -EPROTONOSUPPORT || err == -ENODEV || err == -EADDRNOTAVAIL)
		state = SECTION_WAITING;
	if (err && state > survey->state) {
		survey->state = state;
		survey->error = *error;
	}
}

static void want_door(struct survey *survey, const struct binding *binding)
{
	struct door *door = find_door(survey->section, binding);
	struct error error;
	int err;

	if (door)
		door->wanted = true;
	if (!survey->opening)
		return;
	err = door ? door_refresh(door, &error) : door_open(survey->section, binding, &error);
	note_trouble(survey, err, &error);
}

/* A loopback address stands for the loopback address of either family. */
static bool can_forward(const struct listener_config *listener, int family)
{
	const struct smbrdma_address *forward = &listener->forward;

	return !listener->preserve_address || !forward->family || forward->family == family ||
	       address_is_loopback(forward);
}

static int check_preservation(struct section *section, int family, struct error *error)
{
	static const char cure[] = "set \"preserve-address = no\"";
	const struct smbrdma_address *forward = &section->listener->forward;

	if (!section->listener->preserve_address)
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

static void want_address(struct survey *survey, struct binding *binding,
			 const struct smbrdma_address *address)
{
	struct error error;
	int err = check_preservation(survey->section, address->family, &error);

	note_trouble(survey, err, &error);
	binding->address = *address;
	binding->address.port = survey->section->listener->port;
	if (!err)
		want_door(survey, binding);
}

/* Keeping a client's address needs IPv6 on "lo" too. */
static bool can_use_ipv6(const struct listener_config *listener)
{
	const struct smbrdma_address loopback = { .family = AF_INET6, .addr[15] = 1 };

	return !access("/proc/net/if_inet6", F_OK) &&
	       (!listener->preserve_address || socket_host_is_local(&loopback));
}

static void survey_listener(struct survey *survey, const struct listener_config *listener)
{
	const struct smbrdma_address any4 = { .family = AF_INET }, any6 = { .family = AF_INET6 };
	struct binding binding = {};

	memcpy(binding.device, listener->device, sizeof(binding.device));
	if (!listener->port) {
		binding.port = survey->settings->value[SMBRDMA_SETTING_PORT];
		binding.iwarp_port = survey->settings->value[SMBRDMA_SETTING_IWARP_PORT];
	}
	if (*listener->interface) {
		binding.ifindex = if_nametoindex(listener->interface);
		if (!binding.ifindex) {
			survey->state = SECTION_WAITING;
			error_set(&survey->error, ENODEV, "there is no interface \"%s\"",
				  listener->interface);
			return;
		}
	}

	for (size_t i = 0; i < listener->address_count; i++)
		want_address(survey, &binding, &listener->addresses[i]);
	if (!listener->address_count && can_forward(listener, AF_INET))
		want_address(survey, &binding, &any4);
	if (!listener->address_count && can_forward(listener, AF_INET6) &&
	    (can_use_ipv6(listener) || !can_forward(listener, AF_INET)))
		want_address(survey, &binding, &any6);
}

static void survey_section(struct survey *survey)
{
	struct section *section = survey->section;

	want_none(section);
	if (section->listener)
		survey_listener(survey, section->listener);
	if (section->connector)
		want_door(survey, &(struct binding){ .address = section->connector->accept });
	close_unwanted(section);
}

static void set_state(struct section *section, const struct survey *survey)
{
	if (section->state == survey->state && !strcmp(section->error.text, survey->error.text))
		return;
	section->state = survey->state;
	section->error = survey->error;
	if (section->state == SECTION_LISTENING)
		log_line(LOG_INFO, "%s %s: started", section_kind(section), section->name);
	else if (section->state == SECTION_WAITING)
		log_line(LOG_WARNING, "%s %s: waiting: %s", section_kind(section), section->name,
			 section->error.text);
	else
		log_line(LOG_ERR, "%s %s: cannot start: %s", section_kind(section), section->name,
			 section->error.text);
}

bool doors_reconcile(struct daemon *daemon)
{
	struct settings_record record;
	struct section *section;
	bool complete = true;

	if (netlink_get_settings(daemon->netlink, &record))
		record = (struct settings_record){};

	TAILQ_FOREACH(section, &daemon->sections, link)
		survey_section(&(struct survey){ .section = section, .settings = &record.values });
	TAILQ_FOREACH(section, &daemon->sections, link) {
		struct survey survey = {
			.section = section,
			.settings = &record.values,
			.opening = true,
		};

		if (section_is_retired(section))
			continue;
		survey_section(&survey);
		set_state(section, &survey);
		complete &= section->state == SECTION_LISTENING;
	}
	return complete;
}

void doors_close_all(struct daemon *daemon)
{
	struct section *section;

	TAILQ_FOREACH(section, &daemon->sections, link) {
		want_none(section);
		close_unwanted(section);
	}
}
