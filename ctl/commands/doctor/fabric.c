// SPDX-License-Identifier: GPL-2.0
/* Checks of RDMA devices, their ports and their addresses. */
#include <dirent.h>
#include <ifaddrs.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "doctor.h"
#include "lib/names.h"
#include "commands/system.h"

#define BEST_RDMA_MTU 4096
#define MAX_STACK_DEPTH 8
#define LOWER_PREFIX "lower_"

static bool is_ipoib_on(const char *interface, const struct device_record *device,
			const struct port_record *port)
{
	char index[16];

	return port->transport == SMBRDMA_TRANSPORT_INFINIBAND &&
	       path_exists("/sys/class/net/%s/device/infiniband/%s", interface, device->name) &&
	       read_start(index, sizeof(index), "/sys/class/net/%s/dev_port", interface) &&
	       strtoul(index, NULL, 10) + 1 == port->number;
}

/* Whether @interface is the port's, or a VLAN, bridge or bond stacked on it. */
static bool reaches_port(const char *interface, const struct device_record *device,
			 const struct port_record *port, int depth)
{
	const struct dirent *entry;
	bool reaches = false;
	char path[PATH_MAX];
	DIR *directory;

	if ((port->ifindex && if_nametoindex(interface) == port->ifindex) ||
	    is_ipoib_on(interface, device, port))
		return true;
	snprintf(path, sizeof(path), "/sys/class/net/%s", interface);
	directory = depth < MAX_STACK_DEPTH ? opendir(path) : NULL;
	if (!directory)
		return false;
	while (!reaches && (entry = readdir(directory)))
		reaches = !strncmp(entry->d_name, LOWER_PREFIX, strlen(LOWER_PREFIX)) &&
			  reaches_port(entry->d_name + strlen(LOWER_PREFIX), device, port,
				       depth + 1);
	closedir(directory);
	return reaches;
}

static bool find_port(const struct doctor *doctor, struct rdma_address *one)
{
	for (int i = 0; i < doctor->device_count; i++) {
		one->device = &doctor->devices[i];
		for (unsigned int j = 0; one->device->capable && j < one->device->port_count; j++) {
			one->port = &one->device->ports[j];
			if (reaches_port(one->interface, one->device, one->port, 0))
				return true;
		}
	}
	return false;
}

void find_rdma_addresses(struct doctor *doctor)
{
	struct ifaddrs *all;

	if (getifaddrs(&all))
		return;
	for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
		struct rdma_address one = {};

		if (entry->ifa_addr)
			address_from_sockaddr(&one.address, entry->ifa_addr);
		/* Every interface has an IPv6 link-local address, and no SMB client dials it. */
		if (!one.address.family ||
		    (one.address.family == AF_INET6 && address_is_link_local(&one.address)))
			continue;
		/* Cut off an IPv4 address's label, as in "eth0:1". */
		snprintf(one.interface, sizeof(one.interface), "%.*s",
			 (int)strcspn(entry->ifa_name, ":"), entry->ifa_name);
		if (!find_port(doctor, &one))
			continue;
		doctor->addresses = checked(
			reallocarray(doctor->addresses, doctor->address_count + 1, sizeof(one)));
		doctor->addresses[doctor->address_count++] = one;
	}
	freeifaddrs(all);
}

/* Calls @visit for the ports of capable devices, and returns the sum of its results. */
static int visit_ports(struct doctor *doctor,
		       int (*visit)(struct doctor *, const struct device_record *,
				    const struct port_record *))
{
	int sum = 0;

	for (int i = 0; i < doctor->device_count; i++)
		for (unsigned int j = 0;
		     doctor->devices[i].capable && j < doctor->devices[i].port_count; j++)
			sum += visit(doctor, &doctor->devices[i], &doctor->devices[i].ports[j]);
	return sum;
}

static int capable_devices(const struct doctor *doctor)
{
	int count = 0;

	for (int i = 0; i < doctor->device_count; i++)
		count += doctor->devices[i].capable;
	return count;
}

static const char *interface_of(const struct port_record *port, char name[IFNAMSIZ])
{
	return if_indextoname(port->ifindex, name) ?: "INTERFACE";
}

void check_device(struct doctor *doctor)
{
	for (int i = 0; i < doctor->device_count; i++) {
		const struct device_record *device = &doctor->devices[i];

		if (device->capable)
			finding_add(doctor, SEVERITY_OK, "%s can carry SMB Direct", device->name);
		else
			finding_add(doctor, SEVERITY_NOTE,
				    "%s lacks operations that SMB Direct needs", device->name);
	}
	if (capable_devices(doctor))
		return;
	finding_add(doctor, SEVERITY_PROBLEM, "there is no RDMA device that can carry SMB Direct");
	finding_set_cure(
		doctor,
		"load the adapter's RDMA driver (such as mlx5_ib, irdma or bnxt_re), or make a software device with 'rdma link add rxe0 type rxe netdev INTERFACE'");
}

static int report_active(struct doctor *doctor, const struct device_record *device,
			 const struct port_record *port)
{
	if (port->active)
		finding_add(doctor, SEVERITY_OK, "%s port %u is active (%s)", device->name,
			    port->number, transport_name(port->transport));
	return port->active;
}

static int report_spare(struct doctor *doctor, const struct device_record *device,
			const struct port_record *port)
{
	if (!port->active)
		finding_add(doctor, SEVERITY_NOTE, "%s port %u is down", device->name,
			    port->number);
	return 0;
}

static int report_down(struct doctor *doctor, const struct device_record *device,
		       const struct port_record *port)
{
	char name[IFNAMSIZ];

	finding_add(doctor, SEVERITY_PROBLEM, "%s port %u is down", device->name, port->number);
	if (port->transport == SMBRDMA_TRANSPORT_INFINIBAND)
		finding_set_cure(doctor,
				 "check the cable, and that a subnet manager such as opensm runs");
	else
		finding_set_cure(doctor, "run 'ip link set %s up' and check the cable",
				 interface_of(port, name));
	return 0;
}

static void report_mapped(struct doctor *doctor, const struct endpoint_record *endpoint)
{
	finding_add(
		doctor, SEVERITY_PROBLEM,
		"iwpmd has moved %s on %s to TCP port %u, where only clients that run iwpmd find it",
		address_text(&endpoint->address), endpoint->device, endpoint->mapped_port);
	finding_set_cure(doctor,
			 "run 'systemctl mask --now iwpmd', then restart the listener's owner");
}

void check_port(struct doctor *doctor)
{
	if (!capable_devices(doctor))
		finding_add(doctor, SEVERITY_SKIPPED, "needs a device");
	else
		visit_ports(doctor,
			    visit_ports(doctor, report_active) ? report_spare : report_down);
	for (int i = 0; i < doctor->endpoint_count; i++)
		if (doctor->endpoints[i].mapped_port)
			report_mapped(doctor, &doctor->endpoints[i]);
}

static int report_no_address(struct doctor *doctor, const struct device_record *device,
			     const struct port_record *port)
{
	char name[IFNAMSIZ];

	if (!port->active)
		return 0;
	finding_add(doctor, SEVERITY_PROBLEM, "%s port %u has no IP address", device->name,
		    port->number);
	finding_set_cure(
		doctor,
		"%srun 'ip address add ADDRESS/PREFIX dev %s' or give one to a VLAN, bridge or bond on it",
		port->transport == SMBRDMA_TRANSPORT_INFINIBAND ? "load ib_ipoib, then " : "",
		interface_of(port, name));
	return 1;
}

void check_address(struct doctor *doctor)
{
	int usable = 0;

	for (int i = 0; i < doctor->address_count; i++) {
		const struct rdma_address *one = &doctor->addresses[i];

		if (!one->port->active)
			continue;
		finding_add(doctor, SEVERITY_OK, "%s on %s reaches %s", address_text(&one->address),
			    one->interface, one->device->name);
		usable++;
	}
	if (!usable && !visit_ports(doctor, report_no_address))
		finding_add(doctor, SEVERITY_SKIPPED, "needs an active port");
}

static int check_port_mtu(struct doctor *doctor, const struct device_record *device,
			  const struct port_record *port)
{
	bool in_use = false;
	char name[IFNAMSIZ];

	for (int i = 0; i < doctor->address_count; i++)
		in_use |= doctor->addresses[i].port == port;
	if (!in_use || !port->active || port->transport != SMBRDMA_TRANSPORT_ROCE)
		return 0;
	if (port->mtu >= BEST_RDMA_MTU) {
		finding_add(doctor, SEVERITY_OK, "%s port %u has an RDMA MTU of %u", device->name,
			    port->number, port->mtu);
		return 1;
	}
	finding_add(
		doctor, SEVERITY_WARNING,
		"%s port %u has an RDMA MTU of %u, so it needs %u times the packets that it could",
		device->name, port->number, port->mtu, BEST_RDMA_MTU / (port->mtu ?: 1));
	finding_set_cure(
		doctor,
		"run 'ip link set %s mtu 9000' and do the same on the switches and the clients",
		interface_of(port, name));
	return 1;
}

void check_mtu(struct doctor *doctor)
{
	if (!visit_ports(doctor, check_port_mtu))
		finding_add(doctor, SEVERITY_SKIPPED, "no RoCE port is in use");
}
