// SPDX-License-Identifier: GPL-2.0
/* Describes one end of a connection as a bug report needs it. */
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "commands/describe.h"
#include "commands/doctor/doctor.h"
#include "commands/system.h"
#include "host.h"

#define DEVICES "/sys/class/infiniband/"

/* Sets @key to the rest of the first line of @text that starts with @prefix, or to null. */
static void put_line(struct json_object *object, const char *key, const char *text,
		     const char *prefix)
{
	char value[80] = "";

	while (*text && strncmp(text, prefix, strlen(prefix))) {
		text = strchrnul(text, '\n');
		text += !!*text;
	}
	if (*text) {
		text += strlen(prefix);
		snprintf(value, sizeof(value), "%.*s", (int)strcspn(text, "\n"), text);
	}
	json_set_text(object, key, value);
}

static void put_hardware(struct json_object *object, const struct device_record *device)
{
	struct json_object *port;
	char text[1024];

	read_start(text, sizeof(text), DEVICES "%s/device/uevent", device->name);
	put_line(object, "pci-id", text, "PCI_ID=");
	if (!json_get(object, "driver"))
		put_line(object, "driver", text, "DRIVER=");
	/* A soft device has no bus, and names its driver in its description. */
	if (!json_get(object, "driver")) {
		read_start(text, sizeof(text), DEVICES "%s/node_desc", device->name);
		put_line(object, "driver", text, "");
	}
	read_start(text, sizeof(text), DEVICES "%s/fw_ver", device->name);
	put_line(object, "firmware", text, "");
	json_for_each(port, json_get(object, "ports")) {
		read_start(text, sizeof(text), DEVICES "%s/ports/%s/rate", device->name,
			   json_get_text(port, "number"));
		put_line(port, "rate", text, "");
	}
}

/* The interface with the connection's address may be a VLAN or a bond, with an MTU of its own. */
static void put_path(struct json_object *host, struct device_record *device,
		     const struct smbrdma_address *local)
{
	const struct port_record *port = device->port_count == 1 ? device->ports : NULL;
	struct doctor doctor = { .devices = device, .device_count = 1 };
	char interface[IFNAMSIZ] = "", mtu[16];

	if (port)
		if_indextoname(local->scope ?: port->ifindex, interface);
	find_rdma_addresses(&doctor);
	for (int i = 0; i < doctor.address_count; i++) {
		if (!address_same_host(&doctor.addresses[i].address, local))
			continue;
		port = doctor.addresses[i].port;
		memcpy(interface, doctor.addresses[i].interface, sizeof(interface));
	}
	free(doctor.addresses);

	json_set_text(host, "interface", interface);
	if (read_start(mtu, sizeof(mtu), "/sys/class/net/%s/mtu", interface))
		json_set_number(host, "interface-mtu", strtoul(mtu, NULL, 10));
	if (port) {
		json_set_number(host, "port", port->number);
		json_set_number(host, "port-mtu", port->mtu);
	}
}

static void put_devices(struct json_object *host, struct netlink *nl,
			const struct smbrdma_info *info)
{
	struct json_object *all = json_set(host, "devices", json_new_array());
	struct device_record *devices;
	int count = netlink_list_devices(nl, &devices);

	for (int i = 0; i < count; i++) {
		if (info && strcmp(info->device, devices[i].name))
			continue;
		put_hardware(json_append(all, describe_device(json_new_object(), &devices[i])),
			     &devices[i]);
		if (info)
			put_path(host, &devices[i], &info->local);
	}
	free(devices);
}

struct json_object *describe_host(struct netlink *nl, const struct smbrdma_info *info)
{
	static const char *const path_keys[] = { "interface", "interface-mtu", "port", "port-mtu" };
	struct json_object *host = json_new_object();
	struct utsname system = {};
	struct stats_record stats;

	uname(&system);
	json_set_text(host, "kernel", system.release);
	json_set_text(host, "machine", system.machine);
	json_set_number(host, "page-size", getpagesize());
	json_set_text(host, "version", SMBRDMA_RELEASE);
	json_set_text(host, "module", netlink_get_stats(nl, &stats) ? NULL : stats.version);
	for (size_t i = 0; i < ARRAY_SIZE(path_keys); i++)
		json_set(host, path_keys[i], NULL);
	put_devices(host, nl, info);
	json_set(host, "connection",
		 info && !info->reason ? describe_info(json_new_object(), info) : NULL);
	return host;
}
