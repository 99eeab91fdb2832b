// SPDX-License-Identifier: GPL-2.0
/* Checks of RDMA devices, their ports and their addresses. */
#include <dirent.h>
#include <ifaddrs.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/names.h"
#include "doctor.h"
#include "system.h"

#define BEST_RDMA_MTU 4096
#define DEEPEST_STACK 8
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

/* Follows VLANs, bridges and bonds downwards. */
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
	directory = depth < DEEPEST_STACK ? opendir(path) : NULL;
	if (!directory)
		return false;
	while (!reaches && (entry = readdir(directory)))
		reaches = !strncmp(entry->d_name, LOWER_PREFIX, strlen(LOWER_PREFIX)) &&
			  reaches_port(entry->d_name + strlen(LOWER_PREFIX), device, port,
				       depth + 1);
	closedir(directory);
	return reaches;
}

static bool find_port(const struct exam *exam, struct rdma_address *one)
{
	for (int i = 0; i < exam->device_count; i++) {
		one->device = &exam->devices[i];
		for (unsigned int j = 0; one->device->capable && j < one->device->port_count; j++) {
			one->port = &one->device->ports[j];
			if (reaches_port(one->interface, one->device, one->port, 0))
				return true;
		}
	}
	return false;
}

void find_rdma_addresses(struct exam *exam)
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
		/* What follows a colon is the label of an IPv4 address. */
		snprintf(one.interface, sizeof(one.interface), "%.*s",
			 (int)strcspn(entry->ifa_name, ":"), entry->ifa_name);
		if (!find_port(exam, &one))
			continue;
		exam->addresses = checked(
			reallocarray(exam->addresses, exam->address_count + 1, sizeof(one)));
		exam->addresses[exam->address_count++] = one;
	}
	freeifaddrs(all);
}

/* Calls @visit for the ports of capable devices, and returns the sum of its results. */
static int visit_ports(struct exam *exam, int (*visit)(struct exam *, const struct device_record *,
						       const struct port_record *))
{
	int sum = 0;

	for (int i = 0; i < exam->device_count; i++)
		for (unsigned int j = 0;
		     exam->devices[i].capable && j < exam->devices[i].port_count; j++)
			sum += visit(exam, &exam->devices[i], &exam->devices[i].ports[j]);
	return sum;
}

static int capable_devices(const struct exam *exam)
{
	int count = 0;

	for (int i = 0; i < exam->device_count; i++)
		count += exam->devices[i].capable;
	return count;
}

static const char *interface_of(const struct port_record *port, char name[IFNAMSIZ])
{
	return if_indextoname(port->ifindex, name) ?: "INTERFACE";
}

void check_device(struct exam *exam)
{
	for (int i = 0; i < exam->device_count; i++) {
		const struct device_record *device = &exam->devices[i];

		if (device->capable)
			found(exam, VERDICT_OK, "%s can carry SMB Direct", device->name);
		else
			found(exam, VERDICT_NOTE, "%s lacks operations that SMB Direct needs",
			      device->name);
	}
	if (capable_devices(exam))
		return;
	found(exam, VERDICT_PROBLEM, "there is no RDMA device that can carry SMB Direct");
	cure(exam,
	     "load the adapter's RDMA driver (such as mlx5_ib, irdma or bnxt_re), or make a software device with 'rdma link add rxe0 type rxe netdev INTERFACE'");
}

static int report_active(struct exam *exam, const struct device_record *device,
			 const struct port_record *port)
{
	if (port->active)
		found(exam, VERDICT_OK, "%s port %u is active (%s)", device->name, port->number,
		      transport_name(port->transport));
	return port->active;
}

static int report_spare(struct exam *exam, const struct device_record *device,
			const struct port_record *port)
{
	if (!port->active)
		found(exam, VERDICT_NOTE, "%s port %u is down", device->name, port->number);
	return 0;
}

static int report_down(struct exam *exam, const struct device_record *device,
		       const struct port_record *port)
{
	char name[IFNAMSIZ];

	found(exam, VERDICT_PROBLEM, "%s port %u is down", device->name, port->number);
	if (port->transport == SMBRDMA_TRANSPORT_INFINIBAND)
		cure(exam, "check the cable, and that a subnet manager such as opensm runs");
	else
		cure(exam, "run 'ip link set %s up' and check the cable", interface_of(port, name));
	return 0;
}

void check_port(struct exam *exam)
{
	if (!capable_devices(exam))
		found(exam, VERDICT_SKIPPED, "needs a device");
	else
		visit_ports(exam, visit_ports(exam, report_active) ? report_spare : report_down);
}

static int report_bare(struct exam *exam, const struct device_record *device,
		       const struct port_record *port)
{
	char name[IFNAMSIZ];

	if (!port->active)
		return 0;
	found(exam, VERDICT_PROBLEM, "%s port %u has no IP address", device->name, port->number);
	cure(exam,
	     "%srun 'ip address add ADDRESS/PREFIX dev %s' or give one to a VLAN, bridge or bond on it",
	     port->transport == SMBRDMA_TRANSPORT_INFINIBAND ? "load ib_ipoib, then " : "",
	     interface_of(port, name));
	return 1;
}

void check_address(struct exam *exam)
{
	int usable = 0;

	for (int i = 0; i < exam->address_count; i++) {
		const struct rdma_address *one = &exam->addresses[i];

		if (!one->port->active)
			continue;
		found(exam, VERDICT_OK, "%s on %s reaches %s", address_text(&one->address),
		      one->interface, one->device->name);
		usable++;
	}
	if (!usable && !visit_ports(exam, report_bare))
		found(exam, VERDICT_SKIPPED, "needs an active port");
}

static int judge_mtu(struct exam *exam, const struct device_record *device,
		     const struct port_record *port)
{
	bool in_use = false;
	char name[IFNAMSIZ];

	for (int i = 0; i < exam->address_count; i++)
		in_use |= exam->addresses[i].port == port;
	if (!in_use || !port->active || port->transport != SMBRDMA_TRANSPORT_ROCE)
		return 0;
	if (port->mtu >= BEST_RDMA_MTU) {
		found(exam, VERDICT_OK, "%s port %u has an RDMA MTU of %u", device->name,
		      port->number, port->mtu);
		return 1;
	}
	found(exam, VERDICT_WARNING,
	      "%s port %u has an RDMA MTU of %u, so it needs %u times the packets that it could",
	      device->name, port->number, port->mtu, BEST_RDMA_MTU / (port->mtu ?: 1));
	cure(exam, "run 'ip link set %s mtu 9000' and do the same on the switches and the clients",
	     interface_of(port, name));
	return 1;
}

void check_mtu(struct exam *exam)
{
	if (!visit_ports(exam, judge_mtu))
		found(exam, VERDICT_SKIPPED, "no RoCE port is in use");
}
