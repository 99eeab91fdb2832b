// SPDX-License-Identifier: GPL-2.0
/* Sends generic netlink requests to the module, and collects their replies and dumps. */
#include <errno.h>
#include <inttypes.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <stdlib.h>
#include <string.h>

#include "address.h"
#include "netlink.h"
#include "util.h"

/* Larger than any batch that the kernel sends, so that libnl needs no MSG_PEEK. */
#define RECEIVE_SIZE 65536

struct netlink {
	struct nl_sock *sock; /* made on first use, and again after a failure */
	struct error error;
};

struct exchange {
	struct netlink *nl;
	void (*decode)(struct nlmsghdr *message, void *record);
	void *records; /* one record, or for a dump an array that grows */
	size_t record_size; /* 0 unless it is a dump */
	size_t count, room;
	bool finished;
	int result;
};

struct netlink *netlink_open(void)
{
	return calloc(1, sizeof(struct netlink));
}

void netlink_close(struct netlink *nl)
{
	if (nl)
		nl_socket_free(nl->sock);
	free(nl);
}

const char *netlink_error(const struct netlink *nl)
{
	return nl->error.text;
}

static int out_of_memory(struct netlink *nl)
{
	return error_set(&nl->error, ENOMEM, "out of memory");
}

/* Closes the socket: half a reply may be left in it, so it cannot serve another request. */
static int socket_failed(struct netlink *nl, int libnl_error)
{
	nl_socket_free(nl->sock);
	nl->sock = NULL;
	return error_set(&nl->error, EIO, "cannot talk to the kernel: %s",
			 nl_geterror(libnl_error));
}

static int open_socket(struct netlink *nl)
{
	int on = 1, err;

	nl->sock = nl_socket_alloc();
	if (!nl->sock)
		return out_of_memory(nl);
	err = genl_connect(nl->sock);
	if (err)
		return socket_failed(nl, err);
	nl_socket_set_msg_buf_size(nl->sock, RECEIVE_SIZE);
	setsockopt(nl_socket_get_fd(nl->sock), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
	setsockopt(nl_socket_get_fd(nl->sock), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on));
	return 0;
}

/* The family ID changes when the module is reloaded, so look it up for every request. */
static int find_family(struct netlink *nl)
{
	int family = nl->sock ? 0 : open_socket(nl);

	if (family)
		return family;
	family = genl_ctrl_resolve(nl->sock, SMBRDMA_FAMILY_NAME);
	if (family == -NLE_OBJ_NOTFOUND)
		return error_set(&nl->error, ENOPROTOOPT, MODULE_NOT_LOADED);
	return family < 0 ? socket_failed(nl, family) : family;
}

static int on_reply(struct nl_msg *message, void *context)
{
	struct exchange *exchange = context;

	if (!exchange->decode || exchange->result)
		return NL_OK;
	if (exchange->record_size && exchange->count == exchange->room) {
		size_t room = exchange->room * 2 ?: 16;
		void *grown = reallocarray(exchange->records, room, exchange->record_size);

		if (!grown) {
			exchange->result = out_of_memory(exchange->nl);
			return NL_OK;
		}
		exchange->records = grown;
		exchange->room = room;
	}
	exchange->decode(nlmsg_hdr(message),
			 (char *)exchange->records + exchange->count++ * exchange->record_size);
	return NL_OK;
}

static void refused(struct exchange *exchange, int code, const struct nlattr *explanation)
{
	struct error *error = &exchange->nl->error;

	if (code == EPERM)
		error_set(
			error, code,
			"not permitted: changes need CAP_NET_ADMIN on the host; run this as root, outside any user namespace");
	else if (explanation)
		error_set(error, code, "%.*s", nla_len(explanation), (char *)nla_data(explanation));
	else
		error_set(error, code, "the module refused the request: %s", strerror(code));
	exchange->result = -code;
}

static int on_error(struct sockaddr_nl *peer __always_unused, struct nlmsgerr *body, void *context)
{
	struct nlmsghdr *header = (struct nlmsghdr *)((char *)body - NLMSG_HDRLEN);
	struct exchange *exchange = context;

	refused(exchange, -body->error,
		header->nlmsg_flags & NLM_F_ACK_TLVS ?
			nlmsg_find_attr(header, sizeof(*body), NLMSGERR_ATTR_MSG) :
			NULL);
	exchange->finished = true;
	return NL_SKIP;
}

/* Both an acknowledgement and the end of a dump begin with a status. */
static int on_finish(struct nl_msg *message, void *context)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	struct exchange *exchange = context;
	const int *status = nlmsg_data(header);

	if (nlmsg_datalen(header) >= (int)sizeof(*status) && *status < 0)
		refused(exchange, -*status, NULL);
	exchange->finished = true;
	return NL_STOP;
}

static struct nl_msg *new_request(int command, int flags)
{
	struct nl_msg *request = nlmsg_alloc();

	if (request)
		genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, 0, 0, flags, command,
			    SMBRDMA_FAMILY_VERSION);
	return request;
}

static int send_and_receive(struct exchange *exchange, struct nl_msg *request)
{
	struct nl_cb *callbacks = nl_cb_alloc(NL_CB_DEFAULT);
	struct netlink *nl = exchange->nl;
	int err;

	if (!callbacks)
		return out_of_memory(nl);
	nl_cb_set(callbacks, NL_CB_VALID, NL_CB_CUSTOM, on_reply, exchange);
	nl_cb_set(callbacks, NL_CB_ACK, NL_CB_CUSTOM, on_finish, exchange);
	nl_cb_set(callbacks, NL_CB_FINISH, NL_CB_CUSTOM, on_finish, exchange);
	nl_cb_err(callbacks, NL_CB_CUSTOM, on_error, exchange);
	err = nl_send_auto(nl->sock, request);
	while (err >= 0 && !exchange->finished)
		err = nl_recvmsgs(nl->sock, callbacks);
	nl_cb_put(callbacks);
	return err < 0 ? socket_failed(nl, err) : exchange->result;
}

/* Frees @request, which may be NULL. */
static int perform(struct exchange *exchange, struct nl_msg *request)
{
	int result;

	if (!request)
		return out_of_memory(exchange->nl);
	result = find_family(exchange->nl);
	if (result >= 0) {
		nlmsg_hdr(request)->nlmsg_type = result;
		result = send_and_receive(exchange, request);
	}
	nlmsg_free(request);
	return result;
}

static int ask(struct netlink *nl, struct nl_msg *request,
	       void (*decode)(struct nlmsghdr *, void *), void *record)
{
	struct exchange exchange = { .nl = nl, .decode = decode, .records = record };
	int err = perform(&exchange, request);

	if (!err && decode && !exchange.count)
		return error_set(&nl->error, EPROTO, "the module sent no reply");
	return err;
}

static int collect(struct netlink *nl, struct nl_msg *request,
		   void (*decode)(struct nlmsghdr *, void *), size_t record_size, void *array)
{
	struct exchange exchange = { .nl = nl, .decode = decode, .record_size = record_size };
	int err = perform(&exchange, request);

	if (err) {
		free(exchange.records);
		exchange.records = NULL;
	}
	memcpy(array, &exchange.records, sizeof(exchange.records));
	return err ?: (int)exchange.count;
}

static int dump(struct netlink *nl, int command, void (*decode)(struct nlmsghdr *, void *),
		size_t record_size, void *array)
{
	return collect(nl, new_request(command, NLM_F_DUMP), decode, record_size, array);
}

int netlink_get_settings(struct netlink *nl, struct settings_record *settings)
{
	return ask(nl, new_request(SMBRDMA_CMD_SETTINGS_GET, 0), settings_decode, settings);
}

static bool any_present(const struct settings *settings)
{
	return settings && memchr(settings->present, true, sizeof(settings->present));
}

/* nla_put_*() cannot fail here: a message has a page of room, far more than the settings take. */
int netlink_change_settings(struct netlink *nl, const struct settings *set,
			    const struct settings *reset)
{
	struct nl_msg *request;

	if (!any_present(set) && !any_present(reset))
		return 0;
	request = new_request(SMBRDMA_CMD_SETTINGS_SET, 0);
	if (request && any_present(set)) {
		struct nlattr *nest = nla_nest_start(request,
						     SMBRDMA_A_CONFIG_VALUES | NLA_F_NESTED);

		for (int id = 1; id < SMBRDMA_NR_SETTINGS; id++)
			if (set->present[id])
				nla_put_u64(request, id, set->value[id]);
		nla_nest_end(request, nest);
	}
	for (int id = 1; request && reset && id < SMBRDMA_NR_SETTINGS; id++)
		if (reset->present[id])
			nla_put_u32(request, SMBRDMA_A_CONFIG_RESET, id);
	return ask(nl, request, NULL, NULL);
}

int netlink_reset_all_settings(struct netlink *nl)
{
	return ask(nl, new_request(SMBRDMA_CMD_SETTINGS_RESET, 0), NULL, NULL);
}

int netlink_get_stats(struct netlink *nl, struct stats_record *stats)
{
	return ask(nl, new_request(SMBRDMA_CMD_STATS_GET, 0), stats_decode, stats);
}

static int ask_about_conn(struct netlink *nl, int command, uint64_t id, struct conn_record *conn)
{
	struct nl_msg *request = new_request(command, 0);
	int err;

	if (request)
		nla_put_u64(request, SMBRDMA_A_CONN_ID, id);
	err = ask(nl, request, conn ? conn_decode : NULL, conn);
	if (err == -ENOENT)
		error_set(&nl->error, ENOENT, "there is no connection %" PRIu64, id);
	return err;
}

int netlink_get_conn(struct netlink *nl, uint64_t id, struct conn_record *conn)
{
	return ask_about_conn(nl, SMBRDMA_CMD_CONN_GET, id, conn);
}

int netlink_kill_conn(struct netlink *nl, uint64_t id)
{
	return ask_about_conn(nl, SMBRDMA_CMD_CONN_KILL, id, NULL);
}

int netlink_release_address(struct netlink *nl, const struct smbrdma_address *address)
{
	struct nl_msg *request = new_request(SMBRDMA_CMD_ENDPOINT_RELEASE, 0);
	int err;

	if (request)
		nla_put(request, SMBRDMA_A_ENDPOINT_ADDRESS, sizeof(*address), address);
	err = ask(nl, request, NULL, NULL);
	if (err == -EADDRNOTAVAIL)
		error_set(&nl->error, EADDRNOTAVAIL, "no interface that is up has the address %s",
			  address_text(address));
	else if (err == -EOPNOTSUPP)
		error_set(&nl->error, EOPNOTSUPP,
			  "the loaded module is too old to release an address");
	return err;
}

int netlink_list_devices(struct netlink *nl, struct device_record **devices)
{
	return dump(nl, SMBRDMA_CMD_DEVICE_GET, device_decode, sizeof(**devices), devices);
}

int netlink_list_listeners(struct netlink *nl, struct listener_record **listeners)
{
	return dump(nl, SMBRDMA_CMD_LISTENER_GET, listener_decode, sizeof(**listeners), listeners);
}

int netlink_list_endpoints(struct netlink *nl, struct endpoint_record **endpoints)
{
	return dump(nl, SMBRDMA_CMD_ENDPOINT_GET, endpoint_decode, sizeof(**endpoints), endpoints);
}

int netlink_list_conns(struct netlink *nl, struct conn_record **conns)
{
	return dump(nl, SMBRDMA_CMD_CONN_GET, conn_decode, sizeof(**conns), conns);
}

int netlink_list_history(struct netlink *nl, struct conn_record **conns)
{
	return dump(nl, SMBRDMA_CMD_HISTORY_GET, conn_decode, sizeof(**conns), conns);
}

int netlink_list_requests(struct netlink *nl, uint64_t min_nsec, struct request_record **requests)
{
	struct nl_msg *request = new_request(SMBRDMA_CMD_REQUEST_GET, NLM_F_DUMP);

	if (request)
		nla_put_u64(request, SMBRDMA_A_REQUEST_NSEC, min_nsec);
	return collect(nl, request, request_decode, sizeof(**requests), requests);
}

int netlink_list_histograms(struct netlink *nl, struct histogram_record **histograms)
{
	return dump(nl, SMBRDMA_CMD_HISTOGRAM_GET, histogram_decode, sizeof(**histograms),
		    histograms);
}
