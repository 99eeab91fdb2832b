// SPDX-License-Identifier: GPL-2.0
/* "monitor": prints the module's netlink events as they arrive. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "command.h"
#include "describe.h"
#include "lib/events.h"
#include "lib/spelling.h"
#include "lib/util.h"

#define EVENT_START                 \
	{ "", .path = "time" },     \
	{                           \
		"", .path = "event" \
	}

static const struct view plain_view[] = { EVENT_START, {} };

static const struct view setting_view[] = {
	EVENT_START,
	{ "", .path = "setting" },
	{ "", "value", .style = STYLE_SETTING },
	{},
};

static const struct view device_view[] = {
	EVENT_START,
	{ "", .path = "name" },
	{ "capable", .path = "capable" },
	{ "active-ports", .path = "active-ports" },
	{},
};

static const struct view listener_view[] = {
	EVENT_START,
	{ "id", .path = "id" },
	{ "listener", .path = "listener" },
	{ "local", "local", .style = STYLE_ADDRESS },
	{ "interface", .path = "interface" },
	{ "device", .path = "device" },
	{ "owner", "owner", .style = STYLE_OWNER },
	{ "error", .path = "error" },
	{},
};

static const struct view conn_view[] = {
	EVENT_START,
	{ "id", .path = "id" },
	{ "local", "local", .style = STYLE_ADDRESS },
	{ "peer", "peer", .style = STYLE_ADDRESS },
	{ "device", .path = "device" },
	{ "owner", "owner", .style = STYLE_OWNER },
	{ "reason", .path = "reason" },
	{ "-", .path = "explanation" },
	{},
};

struct monitor {
	struct netlink *nl;
	struct settings known; /* the last values seen, so that only changes are printed */
};

static struct json_object *new_event(const char *name)
{
	struct json_object *event = json_new_object();
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	json_set_time(event, "time", now.tv_sec * 1000ULL + now.tv_nsec / 1000000);
	json_set_text(event, "event", name);
	return event;
}

static void report_settings(struct monitor *monitor, const struct settings *values)
{
	for (int id = 1; id < SMBRDMA_NR_SETTINGS; id++) {
		struct json_object *event;

		if (!values->present[id] ||
		    (monitor->known.present[id] && monitor->known.value[id] == values->value[id]))
			continue;
		monitor->known.present[id] = true;
		monitor->known.value[id] = values->value[id];
		event = new_event("setting-changed");
		json_set_text(event, "setting", setting_specs[id].name);
		put_setting(event, "value", id, values->value[id]);
		print_event(setting_view, event);
	}
}

static void learn_settings(struct monitor *monitor, bool just_loaded)
{
	struct settings_record now = {};

	netlink_get_settings(monitor->nl, &now);
	monitor->known = just_loaded ? now.defaults : now.values;
}

static void report_device(const char *name, const struct device_record *device)
{
	struct json_object *event = describe_device(new_event(name), device);
	unsigned int active = 0;

	for (unsigned int i = 0; i < device->port_count; i++)
		active += device->ports[i].active;
	json_set_number(event, "active-ports", active);
	/* A device event goes to every network namespace, so it carries no connection count. */
	json_object_object_del(event, "connections");
	print_event(device_view, event);
}

static void report_removal(const struct device_record *device)
{
	struct json_object *event = new_event("device-removed");

	json_set_text(event, "name", device->name);
	json_set_number(event, "index", device->index);
	print_event(device_view, event);
}

static void on_event(const struct module_event *event, void *context)
{
	switch (event->type) {
	case SMBRDMA_CMD_SETTINGS_NTF:
		return report_settings(context, &event->settings.values);
	case SMBRDMA_CMD_DEVICE_ADD_NTF:
		return report_device("device-added", &event->device);
	case SMBRDMA_CMD_DEVICE_DEL_NTF:
		return report_removal(&event->device);
	case SMBRDMA_CMD_DEVICE_CHANGE_NTF:
		return report_device("device-changed", &event->device);
	case SMBRDMA_CMD_LISTENER_ADD_NTF:
		return print_event(listener_view, describe_listener(new_event("listener-added"),
								    &event->listener));
	case SMBRDMA_CMD_LISTENER_DEL_NTF:
		return print_event(listener_view, describe_listener(new_event("listener-removed"),
								    &event->listener));
	case SMBRDMA_CMD_ENDPOINT_ADD_NTF:
		return print_event(listener_view, describe_endpoint(new_event("endpoint-added"),
								    &event->endpoint));
	case SMBRDMA_CMD_ENDPOINT_DEL_NTF:
		return print_event(listener_view, describe_endpoint(new_event("endpoint-removed"),
								    &event->endpoint));
	case SMBRDMA_CMD_CONN_ADD_NTF:
		return print_event(conn_view,
				   describe_conn(new_event("conn-established"), &event->conn));
	case SMBRDMA_CMD_CONN_DEL_NTF:
		return print_event(conn_view, describe_conn(new_event("conn-ended"), &event->conn));
	case EVENT_MODULE_LOADED:
		learn_settings(context, true);
		return print_event(plain_view, new_event("module-loaded"));
	case EVENT_MODULE_UNLOADED:
		return print_event(plain_view, new_event("module-unloaded"));
	case EVENT_OVERRUN:
		return print_event(plain_view, new_event("events-lost"));
	}
}

/* Prints events until SIGINT or SIGTERM, then those that had already arrived, and succeeds. */
static int follow(struct events *events)
{
	struct pollfd waits[] = { { events_fd(events), POLLIN, 0 }, { -1, POLLIN, 0 } };
	sigset_t signals;
	int err = 0;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	waits[1].fd = signalfd(-1, &signals, SFD_CLOEXEC);
	if (waits[1].fd >= 0)
		sigprocmask(SIG_BLOCK, &signals, NULL);
	while (!err && !waits[1].revents && !ferror(stdout)) {
		if (poll(waits, ARRAY_SIZE(waits), -1) < 0 && errno != EINTR)
			err = -errno;
		else
			err = events_dispatch(events);
	}
	close(waits[1].fd);
	return err ? fail("cannot read events: %s", strerror(-err)) : EXIT_SUCCESS;
}

static int monitor(const struct call *call)
{
	/* In the order of the EVENTS_* bits. */
	static const char *const groups[] = { "settings", "devices", "listeners", "connections" };
	struct monitor state = { .nl = call->nl };
	unsigned int chosen = 0;
	struct events *events;
	struct error error;
	int status;

	for (int i = 0; i < call->arg_count; i++) {
		int group = table_find(call->args[i], "group", groups, &error);

		if (group < 0)
			return fail_usage(call->command, "%s", error.text);
		chosen |= 1U << group;
	}
	learn_settings(&state, false);
	events = events_open(chosen ?: EVENTS_ALL, on_event, &state, &error);
	if (!events)
		return fail("%s", error.text);
	if (!events_module_loaded(events))
		fputs(PROGRAM ": waiting for the smbrdma module; 'modprobe smbrdma' loads it\n",
		      stderr);
	print_event(plain_view, new_event("monitor-started"));
	status = follow(events);
	events_close(events);
	return status;
}

const struct command monitor_command = {
	.name = "monitor",
	.args = "[settings] [devices] [listeners] [connections]",
	.max_args = ANY_NUMBER,
	.summary = "Print events as they happen",
	.details =
		"Each is one line, in text and in JSON. The first, \"monitor-started\", says that\n"
		"nothing will be missed from then on. It carries on while the module is reloaded.\n",
	.examples = "  " PROGRAM " monitor\n"
		    "  " PROGRAM " monitor --json connections\n",
	.run = monitor,
};
