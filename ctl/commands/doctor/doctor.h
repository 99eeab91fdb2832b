/* SPDX-License-Identifier: GPL-2.0 */
/* What "doctor" has learnt about the machine, and the checks that judge it. */
#ifndef CTL_COMMANDS_DOCTOR_EXAM_H
#define CTL_COMMANDS_DOCTOR_EXAM_H

#include "lib/json.h"
#include "lib/netlink.h"
#include "config/config.h"

/* In order of gravity. The last two make the command fail. */
enum verdict {
	VERDICT_OK,
	VERDICT_SKIPPED,
	VERDICT_NOTE,
	VERDICT_WARNING, /* SMB Direct works, but slowly or not for every client */
	VERDICT_PROBLEM,
};

/* An address whose interface is, or is stacked on, a capable device's port. */
struct rdma_address {
	struct smbrdma_address address;
	char interface[IFNAMSIZ];
	const struct device_record *device;
	const struct port_record *port;
};

struct exam {
	struct netlink *nl;
	bool module_loaded;
	struct settings_record settings;
	struct stats_record stats;
	struct device_record *devices;
	struct listener_record *listeners;
	struct endpoint_record *endpoints;
	struct conn_record *history;
	struct rdma_address *addresses;
	int device_count, listener_count, endpoint_count, history_count, address_count;

	struct json_object *daemon; /* NULL if there is none, or it does not answer */
	int daemon_error;
	const char *config_path;
	struct config *config; /* NULL if it cannot be read */
	struct error config_error;

	const char *samba_path; /* NULL for Samba's default */
	char *samba; /* testparm's dump, or NULL */

	const char *check; /* the one that is running */
	struct json_object *findings;
	enum verdict worst;
};

void found(struct exam *exam, enum verdict verdict, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* These add to the latest finding: what to do, and a line to copy into a file. */
void cure(struct exam *exam, const char *format, ...) __attribute__((format(printf, 2, 3)));
void cure_line(struct exam *exam, const char *line);

/* host.c */
void check_module(struct exam *exam);
void check_secure_boot(struct exam *exam);
void check_memory_lock(struct exam *exam);

/* fabric.c */
void find_rdma_addresses(struct exam *exam);
void check_device(struct exam *exam);
void check_port(struct exam *exam);
void check_address(struct exam *exam);
void check_mtu(struct exam *exam);

/* service.c */
bool is_only_a_client(const struct exam *exam);
void check_configuration(struct exam *exam);
void check_listener(struct exam *exam);
void check_port_conflict(struct exam *exam);

/* forward.c */
bool forwards_to_this_machine(const struct exam *exam);
void check_forward(struct exam *exam);

/* requests.c */
void check_requests(struct exam *exam);

/* samba.c; the first reads the settings that the rest need */
void check_samba(struct exam *exam);
void check_multichannel(struct exam *exam);
void check_interfaces(struct exam *exam);
void check_sizes(struct exam *exam);
void check_signing(struct exam *exam);
void check_encryption(struct exam *exam);
void check_clustering(struct exam *exam);

#endif
