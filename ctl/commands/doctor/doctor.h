/* SPDX-License-Identifier: GPL-2.0 */
/* What "doctor" has learnt about the machine, and the checks that examine it. */
#ifndef CTL_COMMANDS_DOCTOR_DOCTOR_H
#define CTL_COMMANDS_DOCTOR_DOCTOR_H

#include "config/config.h"
#include "lib/json.h"
#include "lib/netlink.h"

/* From least to most severe. A warning or a problem makes the command fail. */
enum severity {
	SEVERITY_OK,
	SEVERITY_SKIPPED,
	SEVERITY_NOTE,
	SEVERITY_WARNING, /* SMB Direct works, but slowly or not for every client */
	SEVERITY_PROBLEM,
};

/* An address whose interface is, or is stacked on, a capable device's port. */
struct rdma_address {
	struct smbrdma_address address;
	char interface[IFNAMSIZ];
	const struct device_record *device;
	const struct port_record *port;
};

/* What CTDB says, if Samba is clustered */
struct cluster {
	bool exists;
	int failure; /* what capture() returned for ctdb */
	struct smbrdma_address *public_addresses; /* those that this node may be given */
	int public_count;
};

struct doctor {
	struct netlink *nl;
	uint64_t
		asked_nsec; /* when the module and the daemon were asked; their ages count to then */
	bool module_loaded;
	struct settings_record settings;
	struct stats_record stats;
	struct device_record *devices;
	struct listener_record *listeners;
	struct endpoint_record *endpoints;
	struct conn_record *history;
	struct rdma_address *addresses;
	int device_count, listener_count, endpoint_count, history_count, address_count;

	struct json_object *daemon; /* its status; NULL if none runs or it does not answer */
	int daemon_error;
	const char *config_path;
	struct config *config; /* NULL if the file cannot be read or is invalid */
	struct error config_error;

	const char *samba_path; /* NULL for Samba's default */
	char *samba; /* Samba's settings as testparm prints them, or NULL */
	bool server_is_silent; /* a listener's server has not answered its probe */
	/* A listener that does not hand every connection to this machine's server, or NULL */
	const struct listener_config *not_handing_over;
	struct cluster cluster;

	uint64_t watch_msec;

	const char *check; /* the name of the check that is running */
	struct json_object *findings;
	enum severity worst;
};

/*
 * doctor.c: returns the "interfaces" line for smb.conf, which the caller frees; NULL if no address
 * is on an RDMA device. @samba_path is NULL for Samba's default.
 */
char *doctor_interfaces_line(struct netlink *nl, const char *config_path, const char *samba_path,
			     bool *read_samba);

/* findings.c */
void finding_add(struct doctor *doctor, enum severity severity, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* Add to the latest finding what to do about it, and a line to copy into a file. */
void finding_set_cure(struct doctor *doctor, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void finding_set_line(struct doctor *doctor, const char *line);
/* For a verdict. It takes over @connections, an array of IDs. */
void finding_set_cause(struct doctor *doctor, const char *cause, struct json_object *connections);
/* Whether @check has run already, and has neither failed nor skipped anything */
bool check_has_passed(const struct doctor *doctor, const char *check);
void findings_write_text(struct json_object *findings);

/* host.c: module_field() returns what capture() does, for modinfo */
int module_field(const char *module, const char *field, char **value);
void check_module(struct doctor *doctor);
void check_secure_boot(struct doctor *doctor);
void check_memory_lock(struct doctor *doctor);

/* fabric.c */
void find_rdma_addresses(struct doctor *doctor);
void check_device(struct doctor *doctor);
void check_port(struct doctor *doctor);
void check_address(struct doctor *doctor);
void check_mtu(struct doctor *doctor);

/* counters.c */
void check_counters(struct doctor *doctor);

/* client.c */
bool is_only_a_client(const struct doctor *doctor);
void check_cifs(struct doctor *doctor);

/* transports.c */
void check_transports(struct doctor *doctor);

/* cluster.c */
void ask_cluster(struct doctor *doctor);
bool is_public_address(const struct doctor *doctor, const struct smbrdma_address *address);
void check_clustering(struct doctor *doctor);

/* connector.c */
void check_connector(struct doctor *doctor);

/* reloaded.c */
void check_reloaded(struct doctor *doctor);

/* service.c */
void check_configuration(struct doctor *doctor);
void check_listener(struct doctor *doctor);
void check_port_conflict(struct doctor *doctor);

/* forward.c */
bool listener_forwards_here(const struct listener_config *listener);
bool forwards_to_this_machine(const struct doctor *doctor);
bool listener_serves(const struct listener_config *listener, const struct rdma_address *one);
/* Visits each TCP address to which a listener of the configuration file leads. */
void for_each_target(struct doctor *doctor,
		     void (*visit)(struct doctor *doctor, const struct listener_config *listener,
				   const struct smbrdma_address *target, void *context),
		     void *context);
void check_forward(struct doctor *doctor);

/* hand_off.c */
void check_hand_off(struct doctor *doctor);

/* live.c */
void check_verdict(struct doctor *doctor);

/* repairs.c */
void check_repairs(struct doctor *doctor);

/* requests.c */
void check_requests(struct doctor *doctor);

/* samba.c: check_samba() reads the settings, so it must run before the others */
void check_samba(struct doctor *doctor);
void check_multichannel(struct doctor *doctor);
void check_interfaces(struct doctor *doctor);
char *suggest_interfaces(const struct doctor *doctor);
void check_sendfile(struct doctor *doctor);
void check_sizes(struct doctor *doctor);
void check_signing(struct doctor *doctor);
void check_encryption(struct doctor *doctor);

#endif
