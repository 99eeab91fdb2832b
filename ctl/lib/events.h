/* SPDX-License-Identifier: GPL-2.0 */
/* The module's multicast events, followed across its loading and unloading. */
#ifndef CTL_LIB_EVENTS_H
#define CTL_LIB_EVENTS_H

#include <linux/smbrdma_netlink.h>

#include "records.h"

enum {
	EVENTS_SETTINGS = 1 << 0,
	EVENTS_DEVICES = 1 << 1,
	EVENTS_LISTENERS = 1 << 2,
	EVENTS_CONNECTIONS = 1 << 3,
	EVENTS_ALL = (1 << 4) - 1,
};

/* Events of the subscription itself; they carry no record. */
enum {
	/* The module may still be initialising, so opening a socket can fail for a moment. */
	EVENT_MODULE_LOADED = 256,
	EVENT_MODULE_UNLOADED,
	EVENT_OVERRUN, /* events were lost, so read the state again */
};

struct module_event {
	unsigned int type; /* SMBRDMA_CMD_*_NTF or EVENT_* */
	union {
		struct settings_record settings;
		struct device_record device;
		struct listener_record listener;
		struct endpoint_record endpoint;
		struct conn_record conn;
	};
};

struct events;
typedef void event_handler(const struct module_event *event, void *context);

/* Subscribes to EVENTS_*, whether or not the module is loaded. Returns NULL on failure. */
struct events *events_open(unsigned int groups, event_handler *handler, void *context,
			   struct error *error);
void events_close(struct events *events);
bool events_module_loaded(const struct events *events);

/* Call events_dispatch() when events_fd() is readable. It never blocks; it returns 0 or -EIO. */
int events_fd(const struct events *events);
int events_dispatch(struct events *events);

#endif
