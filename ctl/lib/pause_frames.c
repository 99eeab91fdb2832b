// SPDX-License-Identifier: GPL-2.0
/* Asks ethtool for an interface's link pauses, and DCB for its priority pauses. */
#include <errno.h>
#include <net/if.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <stdlib.h>

#include <linux/dcbnl.h>
#include <linux/ethtool_netlink.h>
#include <linux/rtnetlink.h>

#include "pause_frames.h"
#include "util.h"

static struct nlattr *find_nested(struct nlattr *nest, int type)
{
	return nest ? nla_find(nla_data(nest), nla_len(nest), type) : NULL;
}

int pause_frames_add_link(struct nlmsghdr *reply, uint64_t *frames)
{
	struct nlattr *stats = nlmsg_find_attr(reply, GENL_HDRLEN, ETHTOOL_A_PAUSE_STATS);
	struct nlattr *sent = find_nested(stats, ETHTOOL_A_PAUSE_STAT_TX_FRAMES);
	struct nlattr *received = find_nested(stats, ETHTOOL_A_PAUSE_STAT_RX_FRAMES);

	if (!sent && !received)
		return -EOPNOTSUPP;
	*frames += (sent ? nla_get_u64(sent) : 0) + (received ? nla_get_u64(received) : 0);
	return 0;
}

int pause_frames_add_priorities(struct nlmsghdr *reply, uint64_t *frames)
{
	struct nlattr *ieee = nlmsg_find_attr(reply, sizeof(struct dcbmsg), DCB_ATTR_IEEE);
	struct ieee_pfc pfc = {};

	if (!nla_memcpy(&pfc, find_nested(ieee, DCB_ATTR_IEEE_PFC), sizeof(pfc)))
		return -EOPNOTSUPP;
	for (int priority = 0; priority < IEEE_8021QAZ_MAX_TCS; priority++)
		*frames += pfc.requests[priority] + pfc.indications[priority];
	return 0;
}

static int put_link_request(struct nl_sock *sock, struct nl_msg *request, const char *interface)
{
	int family = genl_ctrl_resolve(sock, ETHTOOL_GENL_NAME);
	struct nlattr *header;

	if (family < 0)
		return family == -NLE_OBJ_NOTFOUND ? -EOPNOTSUPP : -EIO;
	checked(genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, 0, ETHTOOL_MSG_PAUSE_GET,
			    ETHTOOL_GENL_VERSION));
	header = checked(nla_nest_start(request, ETHTOOL_A_PAUSE_HEADER | NLA_F_NESTED));
	nla_put_string(request, ETHTOOL_A_HEADER_DEV_NAME, interface);
	nla_put_u32(request, ETHTOOL_A_HEADER_FLAGS, ETHTOOL_FLAG_STATS);
	nla_nest_end(request, header);
	return 0;
}

static int put_priorities_request(struct nl_sock *sock __always_unused, struct nl_msg *request,
				  const char *interface)
{
	struct dcbmsg header = { .cmd = DCB_CMD_IEEE_GET };

	checked(nlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, RTM_GETDCB, 0, 0));
	nlmsg_append(request, &header, sizeof(header), NLMSG_ALIGNTO);
	nla_put_string(request, DCB_ATTR_IFNAME, interface);
	return 0;
}

static const struct source {
	int protocol;
	int (*put_request)(struct nl_sock *sock, struct nl_msg *request, const char *interface);
	int (*add)(struct nlmsghdr *reply, uint64_t *frames);
} sources[] = {
	{ NETLINK_GENERIC, put_link_request, pause_frames_add_link },
	{ NETLINK_ROUTE, put_priorities_request, pause_frames_add_priorities },
};

static int exchange(const struct source *source, struct nl_sock *sock, struct nl_msg *request,
		    uint64_t *frames)
{
	unsigned char *data = NULL;
	struct sockaddr_nl sender;
	struct nlmsghdr *reply;
	int err;

	if (nl_send_auto(sock, request) < 0 || nl_recv(sock, &sender, &data, NULL) <= 0)
		return -EIO;
	reply = (struct nlmsghdr *)data;
	if (reply->nlmsg_type == NLMSG_ERROR)
		err = ((struct nlmsgerr *)nlmsg_data(reply))->error ?: -EOPNOTSUPP;
	else
		err = source->add(reply, frames);
	free(data);
	return err;
}

static int ask(const struct source *source, const char *interface, uint64_t *frames)
{
	struct nl_sock *sock = checked(nl_socket_alloc());
	struct nl_msg *request = checked(nlmsg_alloc());
	int err = nl_connect(sock, source->protocol) ? -EIO : 0;

	if (!err)
		err = source->put_request(sock, request, interface);
	if (!err)
		err = exchange(source, sock, request, frames);
	nlmsg_free(request);
	nl_socket_free(sock);
	return err;
}

int pause_frames_read(unsigned int ifindex, uint64_t *frames)
{
	char interface[IFNAMSIZ];
	int result = -EOPNOTSUPP;
	uint64_t sum = 0;

	if (!if_indextoname(ifindex, interface))
		return -ENODEV;
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		int err = ask(&sources[i], interface, &sum);

		if (!err)
			result = 0;
		else if (err != -EOPNOTSUPP)
			return err;
	}
	if (!result)
		*frames = sum;
	return result;
}
