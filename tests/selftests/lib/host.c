// SPDX-License-Identifier: GPL-2.0
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <linux/smbrdma_netlink.h>
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "host.h"

#define for_each_attribute(attribute, message, left)                                  \
	nla_for_each_attr(attribute, nlmsg_attrdata(nlmsg_hdr(message), GENL_HDRLEN), \
			  nlmsg_attrlen(nlmsg_hdr(message), GENL_HDRLEN), left)

struct endpoint_search {
	struct smbrdma_address address;
	int found;
};

static struct nl_msg *new_request(int command, int flags)
{
	struct nl_msg *request = nlmsg_alloc();

	CHECK(request);
	CHECK(genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, 0, 0, flags, command,
			  SMBRDMA_FAMILY_VERSION));
	return request;
}

/* Opens a netlink socket for each request, so that forks and module reloads do no harm. */
static void transact(struct nl_msg *request, nl_recvmsg_msg_cb_t parse, void *result)
{
	struct nl_sock *sock = nl_socket_alloc();
	int family, error = -NLE_NOMEM;

	CHECK(sock);
	CHECK_EQ(genl_connect(sock), 0);
	family = genl_ctrl_resolve(sock, SMBRDMA_FAMILY_NAME);
	CHECK(family > 0);
	nlmsg_hdr(request)->nlmsg_type = family;
	if (parse) {
		nl_socket_disable_auto_ack(sock);
		nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM, parse, result);
	}
	/* Retry once, since a test may have arranged for one allocation to fail. */
	for (int tries = 0; tries < 2 && error == -NLE_NOMEM; tries++) {
		nlmsg_hdr(request)->nlmsg_seq = NL_AUTO_SEQ;
		CHECK(nl_send_auto(sock, request) > 0);
		error = nl_recvmsgs_default(sock);
	}
	if (error < 0)
		die("netlink command %d: %s", genlmsg_hdr(nlmsg_hdr(request))->cmd,
		    nl_geterror(error));
	nlmsg_free(request);
	nl_socket_free(sock);
}

static int parse_settings(struct nl_msg *message, void *result)
{
	struct nlattr *values = nlmsg_find_attr(nlmsg_hdr(message), GENL_HDRLEN,
						SMBRDMA_A_CONFIG_VALUES);
	uint64_t *settings = result;
	struct nlattr *value;
	int left;

	CHECK(values);
	nla_for_each_nested(value, values, left)
		if (nla_type(value) < SMBRDMA_NR_SETTINGS)
			settings[nla_type(value)] = nla_get_u64(value);
	return NL_OK;
}

static void read_settings(uint64_t settings[SMBRDMA_NR_SETTINGS])
{
	memset(settings, 0, SMBRDMA_NR_SETTINGS * sizeof(*settings));
	transact(new_request(SMBRDMA_CMD_SETTINGS_GET, 0), parse_settings, settings);
}

uint64_t host_setting(enum smbrdma_setting setting)
{
	uint64_t settings[SMBRDMA_NR_SETTINGS];

	read_settings(settings);
	return settings[setting];
}

void host_set(enum smbrdma_setting setting, uint64_t value)
{
	struct nl_msg *request = new_request(SMBRDMA_CMD_SETTINGS_SET, 0);
	struct nlattr *values = nla_nest_start(request, SMBRDMA_A_CONFIG_VALUES | NLA_F_NESTED);

	CHECK_EQ(nla_put_u64(request, setting, value), 0);
	nla_nest_end(request, values);
	transact(request, NULL, NULL);
}

static void parse_end(struct nlattr *end, struct host_stats *stats)
{
	struct nlattr *reason = nla_find(nla_data(end), nla_len(end), SMBRDMA_A_END_REASON);
	struct nlattr *count = nla_find(nla_data(end), nla_len(end), SMBRDMA_A_END_COUNT);

	CHECK(reason && count && nla_get_u32(reason) < SMBRDMA_NR_REASONS);
	stats->ended[nla_get_u32(reason)] = nla_get_u64(count);
}

static int parse_stats(struct nl_msg *message, void *result)
{
	struct host_stats *stats = result;
	struct nlattr *attribute;
	int left;

	for_each_attribute(attribute, message, left) {
		switch (nla_type(attribute)) {
		case SMBRDMA_A_STATS_CONNECTIONS:
			stats->connections = nla_get_u32(attribute);
			break;
		case SMBRDMA_A_STATS_HANDSHAKES:
			stats->handshakes = nla_get_u32(attribute);
			break;
		case SMBRDMA_A_STATS_MEMORY:
			stats->memory = nla_get_u64(attribute);
			break;
		case SMBRDMA_A_STATS_PENDING:
			stats->pending = nla_get_u32(attribute);
			break;
		case SMBRDMA_A_STATS_OLDEST_NSEC:
			stats->oldest_nsec = nla_get_u64(attribute);
			break;
		case SMBRDMA_A_STATS_REFUSED:
			stats->refused = nla_get_u64(attribute);
			break;
		case SMBRDMA_A_STATS_ESTABLISHED:
			stats->established = nla_get_u64(attribute);
			break;
		case SMBRDMA_A_STATS_END:
			parse_end(attribute, stats);
			break;
		}
	}
	return NL_OK;
}

struct host_stats host_stats(void)
{
	struct host_stats stats = {};

	transact(new_request(SMBRDMA_CMD_STATS_GET, 0), parse_stats, &stats);
	return stats;
}

void host_kill(uint64_t id)
{
	struct nl_msg *request = new_request(SMBRDMA_CMD_CONN_KILL, 0);

	CHECK_EQ(nla_put_u64(request, SMBRDMA_A_CONN_ID, id), 0);
	transact(request, NULL, NULL);
}

static int match_endpoint(struct nl_msg *message, void *result)
{
	struct endpoint_search *search = result;
	bool matches = false, failed = false;
	struct nlattr *attribute;
	int left;

	for_each_attribute(attribute, message, left) {
		if (nla_type(attribute) == SMBRDMA_A_ENDPOINT_ADDRESS)
			matches = !nla_memcmp(attribute, &search->address, sizeof(search->address));
		else if (nla_type(attribute) == SMBRDMA_A_ENDPOINT_ERROR)
			failed = nla_get_u32(attribute);
	}
	search->found += matches && !failed;
	return NL_OK;
}

int host_endpoints(union address address)
{
	struct endpoint_search search = {
		.address = { .family = address.any.sa_family, .port = address_port(&address) },
	};

	if (address.any.sa_family == AF_INET)
		memcpy(search.address.addr, &address.in.sin_addr, sizeof(address.in.sin_addr));
	else
		memcpy(search.address.addr, &address.in6.sin6_addr, sizeof(address.in6.sin6_addr));
	transact(new_request(SMBRDMA_CMD_ENDPOINT_GET, NLM_F_DUMP), match_endpoint, &search);
	return search.found;
}

static const int listings[] = {
	SMBRDMA_CMD_DEVICE_GET, SMBRDMA_CMD_LISTENER_GET, SMBRDMA_CMD_ENDPOINT_GET,
	SMBRDMA_CMD_CONN_GET,	SMBRDMA_CMD_HISTORY_GET,
};

static int show(struct nl_msg *message, void *inspect)
{
	((host_inspector *)inspect)(nlmsg_data(nlmsg_hdr(message)),
				    nlmsg_datalen(nlmsg_hdr(message)));
	return NL_OK;
}

void host_list_all(host_inspector *inspect)
{
	for (size_t i = 0; i < sizeof(listings) / sizeof(*listings); i++)
		transact(new_request(listings[i], NLM_F_DUMP), show, inspect);
}

pid_t host_keep_listing(void)
{
	struct nl_sock *sock = nl_socket_alloc();
	int family;
	pid_t pid;

	CHECK(sock && !genl_connect(sock));
	family = genl_ctrl_resolve(sock, SMBRDMA_FAMILY_NAME);
	CHECK(family > 0);
	pid = fork_child();
	if (pid)
		return pid;

	nl_socket_disable_auto_ack(sock);
	nl_socket_disable_seq_check(sock);
	for (size_t i = 0;; i = (i + 1) % (sizeof(listings) / sizeof(*listings))) {
		MUST(genl_send_simple(sock, family, listings[i], SMBRDMA_FAMILY_VERSION,
				      NLM_F_DUMP));
		nl_recvmsgs_default(sock);
		/* A dump holds a module reference, so pause to let an unload succeed. */
		sleep_msec(1);
	}
}

void host_save(struct host_snapshot *snapshot)
{
	read_settings(snapshot->settings);
	snapshot->stats = host_stats();
}

static bool nothing_left(const struct host_stats *before)
{
	struct host_stats now = host_stats();

	return now.connections <= before->connections && now.handshakes <= before->handshakes &&
	       now.memory <= before->memory;
}

void host_restore(const struct host_snapshot *snapshot)
{
	uint64_t settings[SMBRDMA_NR_SETTINGS];

	spare_remove();
	if (access("/sys/module/smbrdma", F_OK))
		shell("modprobe smbrdma");
	read_settings(settings);
	for (int i = 1; i < SMBRDMA_NR_SETTINGS; i++)
		if (settings[i] != snapshot->settings[i])
			host_set(i, snapshot->settings[i]);
	WAIT_UNTIL(nothing_left(&snapshot->stats));
}
