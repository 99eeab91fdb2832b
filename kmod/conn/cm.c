// SPDX-License-Identifier: GPL-2.0
/*
 * Connecting ([MS-SMBD] 3.1.4.1) and accepting (3.1.7.2) through rdma_cm. It runs event
 * handlers on workqueues that the whole host shares, so they only record the event.
 * Creating the QP, rdma_connect() and rdma_accept() are left to setup_work.
 */
#include <net/l3mdev.h>
#include <rdma/ib_cm.h>

#include "disconnect.h"
#include "host/address.h"
#include "host/device.h"
#include "host/trace.h"
#include "netns.h"
#include "qp.h"
#include "testing/drivers.h"
#include "testing/hooks.h"

#define RESOLVE_TIMEOUT_MS 5000
#define RETRY_COUNT 6
/* A QP's ACK timeout is this times a power of two. */
#define ACK_TIMEOUT_UNIT_NS 4096
#define DEPTHS_PADDING 4

static bool is_iwarp(const struct smbrdma_conn *conn)
{
	return conn->transport == SMBRDMA_TRANSPORT_IWARP;
}

/* Records the device and the addresses that rdma_cm has chosen, and our own IRD and ORD. */
static void record_path(struct smbrdma_conn *conn, struct rdma_cm_id *id)
{
	const struct ib_device_attr *attrs = &id->device->attrs;

	lockdep_assert_held(&conn->lock);

	smbrdma_addresses_of(id, &conn->local, &conn->peer);
	conn->transport = smbrdma_transport_of(id->device, id->port_num);
	conn->qp.quirks = smbrdma_quirks_of(id->device).flags;
	conn->device_index = id->device->index;
	strscpy_pad(conn->device_name, id->device->name, sizeof(conn->device_name));

	conn->depths.ird = min_t(u32, attrs->max_qp_rd_atom,
				 smbrdma_option(conn, RESPONDER_RESOURCES));
	conn->depths.ord = min_t(u32, attrs->max_qp_init_rd_atom,
				 smbrdma_option(conn, INITIATOR_DEPTH));
}

/* Lowers our IRD and ORD to those given; 0 means that the peer stated none. */
static void limit_depths(struct smbrdma_conn *conn, u32 ird, u32 ord)
{
	lockdep_assert_held(&conn->lock);

	conn->depths.ird = min_not_zero(conn->depths.ird, ird);
	conn->depths.ord = min_not_zero(conn->depths.ord, ord);
}

/* On iWARP, rdma_cm gives a connector its IRD as the ORD and the reverse, as a rule. */
static void limit_iwarp_depths(struct smbrdma_conn *conn, u32 ird, u32 ord)
{
	bool acceptor = conn->role == SMBRDMA_ROLE_ACCEPTOR;

	smbrdma_hook_depths(conn->cm_id->device, acceptor, &ird, &ord);
	if (acceptor && smbrdma_has_quirk(conn, NO_REQUEST_DEPTHS))
		return;
	if (!acceptor && !smbrdma_has_quirk(conn, REPLY_DEPTHS_SWAPPED))
		swap(ird, ord);
	limit_depths(conn, ird, ord);
}

/*
 * Lowers our IRD and ORD to suit the peer's. Returns whether its private data held the
 * IRD/ORD header of [MS-SMBD] 6.1, which stands in for RFC 6581 on older iWARP.
 */
static bool negotiate_depths(struct smbrdma_conn *conn, const struct rdma_conn_param *param)
{
	bool acceptor = conn->role == SMBRDMA_ROLE_ACCEPTOR;
	u32 ird = param->responder_resources;
	u32 ord = param->initiator_depth;
	struct smbrdma_depths legacy;

	lockdep_assert_held(&conn->lock);

	if (!is_iwarp(conn)) {
		/*
		 * A 0 is a real depth here, but keep 1: a peer may issue an RDMA Read
		 * regardless.
		 */
		limit_depths(conn, max(ird, 1U), max(ord, 1U));
		return false;
	}

	limit_iwarp_depths(conn, ird, ord);

	if (!smbrdma_parse_depths(param->private_data, param->private_data_len, &legacy))
		return false;

	/* [MS-SMBD] 6.2: the offer and the answer are both from the connector's viewpoint. */
	if (acceptor)
		limit_depths(conn, legacy.ord, legacy.ird);
	else
		limit_depths(conn, legacy.ird, legacy.ord);
	return true;
}

/*
 * Linux's cifs offers an ORD of 1, and reads our answer from the acceptor's viewpoint,
 * which leaves it an IRD of 1 and so two MRs. But it reads only private data of exactly
 * 8 bytes, and otherwise keeps its own depths, which are safe. So such a peer's answer
 * is padded: [MS-SMBD] 6.1 defines only the first 8 bytes.
 */
static u32 depths_padding(const struct smbrdma_conn *conn)
{
	bool like_cifs = conn->depths.ird == 1 && conn->depths.ord > 1;

	return conn->role == SMBRDMA_ROLE_ACCEPTOR && like_cifs ? DEPTHS_PADDING : 0;
}

static int connect_or_accept(struct smbrdma_conn *conn)
{
	bool acceptor = conn->role == SMBRDMA_ROLE_ACCEPTOR;
	struct smbrdma_depths depths = conn->depths;
	struct rdma_conn_param param = {
		.responder_resources = depths.ird,
		.initiator_depth = depths.ord,
		.retry_count = RETRY_COUNT,
		/* A credit promises a posted receive, so an RNR retry could only hide a bug. */
		.rnr_retry_count = 0,
	};
	u8 legacy[SMBRDMA_DEPTHS_SIZE + DEPTHS_PADDING] = {};
	int err;

	if (smbrdma_hook_fail())
		return -ENOMEM;
	if (acceptor)
		swap(depths.ird, depths.ord);
	if (acceptor ? conn->legacy_depths : is_iwarp(conn)) {
		param.private_data = legacy;
		param.private_data_len = smbrdma_build_depths(legacy, &depths) +
					 depths_padding(conn);
	}
	if (!acceptor)
		return rdma_connect(conn->cm_id, &param);

	rdma_lock_handler(conn->cm_id);
	err = rdma_accept(conn->cm_id, &param);
	rdma_unlock_handler(conn->cm_id);
	return err;
}

static enum smbrdma_reason connect_reason(int error)
{
	switch (error) {
	case -ECONNREFUSED:
		return SMBRDMA_REASON_REJECTED;
	case -EHOSTUNREACH:
	case -ENETUNREACH:
	case -ETIMEDOUT:
		return SMBRDMA_REASON_UNREACHABLE;
	case -ENOMEM:
		return SMBRDMA_REASON_NO_RESOURCES;
	default:
		return SMBRDMA_REASON_CONNECT_FAILED;
	}
}

static enum smbrdma_reason set_up(struct smbrdma_conn *conn)
{
	enum smbrdma_reason reason = smbrdma_qp_create(conn);
	int err;

	if (reason)
		return reason;
	if (smbrdma_negotiate_prepare(conn))
		return SMBRDMA_REASON_NO_RESOURCES;
	if (smbrdma_is_closed(conn))
		return SMBRDMA_REASON_NONE;

	err = connect_or_accept(conn);
	return err ? connect_reason(err) : SMBRDMA_REASON_NONE;
}

void smbrdma_cm_setup(struct work_struct *work)
{
	struct smbrdma_conn *conn = container_of(work, typeof(*conn), setup_work);
	enum smbrdma_reason reason;

	if (!smbrdma_conn_get_active(conn))
		return;

	reason = set_up(conn);
	if (reason)
		smbrdma_conn_close(conn, reason);
	smbrdma_conn_put_active(conn);
}

static void set_port(struct sockaddr_storage *address, u16 port)
{
	if (address->ss_family == AF_INET6)
		((struct sockaddr_in6 *)address)->sin6_port = htons(port);
	else
		((struct sockaddr_in *)address)->sin_port = htons(port);
}

/* rdma_cm takes the interface only as a hint, and overrides it for an address of this host. */
static bool uses_wanted_interface(const struct smbrdma_conn *conn, const struct rdma_cm_id *id)
{
	int chosen = id->route.addr.dev_addr.bound_dev_if;

	return !conn->ifindex || conn->ifindex == chosen ||
	       conn->ifindex == l3mdev_master_ifindex_by_index(conn->net, chosen);
}

static void address_resolved(struct smbrdma_conn *conn, struct rdma_cm_id *id)
{
	spin_lock_bh(&conn->lock);
	record_path(conn, id);
	/* The port depends on the transport, which is known only now; routing needs it next. */
	if (conn->flags & SMBRDMA_STANDARD_PORT) {
		conn->peer.port = smbrdma_standard_port(&conn->options, conn->transport);
		set_port(&id->route.addr.dst_addr, conn->peer.port);
	}
	spin_unlock_bh(&conn->lock);

	if (!uses_wanted_interface(conn, id) || rdma_resolve_route(id, RESOLVE_TIMEOUT_MS))
		smbrdma_conn_close(conn, SMBRDMA_REASON_NO_ROUTE);
}

static enum smbrdma_reason reject_reason(const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *reject = &event->param.conn;

	/* On iWARP the status is a negative errno, so it never equals this. */
	if (event->status == IB_CM_REJ_INVALID_MTU)
		return SMBRDMA_REASON_MTU_MISMATCH;
	if (reject->private_data && reject->private_data_len >= sizeof(SMBRDMA_REJECT_RELEASED) &&
	    !memcmp(reject->private_data, SMBRDMA_REJECT_RELEASED, sizeof(SMBRDMA_REJECT_RELEASED)))
		return SMBRDMA_REASON_ADDRESS_RELEASED;
	return SMBRDMA_REASON_REJECTED;
}

static enum smbrdma_reason event_reason(const struct rdma_cm_event *event)
{
	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
		return SMBRDMA_REASON_NO_ROUTE;
	case RDMA_CM_EVENT_UNREACHABLE:
		return SMBRDMA_REASON_UNREACHABLE;
	case RDMA_CM_EVENT_REJECTED:
		return reject_reason(event);
	case RDMA_CM_EVENT_CONNECT_ERROR:
		return connect_reason(event->status);
	case RDMA_CM_EVENT_DISCONNECTED:
		return SMBRDMA_REASON_PEER_CLOSE;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		return SMBRDMA_REASON_DEVICE_REMOVED;
	case RDMA_CM_EVENT_ADDR_CHANGE:
		return SMBRDMA_REASON_ADDRESS_CHANGED;
	default:
		return SMBRDMA_REASON_NONE;
	}
}

/* Late, repeated and unknown events change nothing. */
static void handle_event(struct smbrdma_conn *conn, const struct rdma_cm_event *event)
{
	enum smbrdma_reason reason = event_reason(event);

	lockdep_assert_held(&conn->lock);

	if (reason)
		smbrdma_conn_close_locked(conn, reason);
	if (event->event == RDMA_CM_EVENT_ESTABLISHED && !is_iwarp(conn))
		WRITE_ONCE(conn->peer_unaware, true);
	else if (smbrdma_disconnect_settled_by(event))
		smbrdma_conn_disconnected(conn);
	if (conn->state != SMBRDMA_STATE_CONNECTING)
		return;

	if (event->event == RDMA_CM_EVENT_ROUTE_RESOLVED) {
		queue_work(smbrdma_connect_wq, &conn->setup_work);
	} else if (event->event == RDMA_CM_EVENT_ESTABLISHED && conn->qp_ready) {
		if (conn->role == SMBRDMA_ROLE_CONNECTOR)
			negotiate_depths(conn, &event->param.conn);
		smbrdma_negotiate_begin(conn);
	}
}

/* The connection outlives this: teardown waits for the handler when it gives up the ID. */
static int cm_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct smbrdma_conn *conn = id->context;

	trace_smbrdma_cm_event(conn->id, event->event, event->status);
	if (event->event == RDMA_CM_EVENT_ADDR_RESOLVED) {
		address_resolved(conn, id);
		return 0;
	}
	if (event->event == RDMA_CM_EVENT_ESTABLISHED)
		smbrdma_hook_delay_established();

	spin_lock_bh(&conn->lock);
	handle_event(conn, event);
	spin_unlock_bh(&conn->lock);
	return 0;
}

static void set_ack_timeout(struct smbrdma_conn *conn)
{
	u64 nsec = (u64)smbrdma_option(conn, ACK_TIMEOUT) * NSEC_PER_MSEC;

	if (nsec)
		rdma_set_ack_timeout(conn->cm_id, order_base_2(div_u64(nsec, ACK_TIMEOUT_UNIT_NS)));
}

/* Takes over the ID of a connect request that a listener has admitted, and queues the accept. */
void smbrdma_cm_accept(struct smbrdma_conn *conn, struct rdma_cm_id *id,
		       const struct rdma_conn_param *request)
{
	id->context = conn;
	id->event_handler = cm_handler;
	conn->cm_id = id;
	set_ack_timeout(conn);

	spin_lock_bh(&conn->lock);
	record_path(conn, id);
	conn->ifindex = id->route.addr.dev_addr.bound_dev_if;
	conn->legacy_depths = negotiate_depths(conn, request);
	queue_work(smbrdma_mgmt_wq, &conn->setup_work);
	spin_unlock_bh(&conn->lock);
}

static int resolve(struct smbrdma_conn *conn, const struct smbrdma_info *ends)
{
	struct smbrdma_address source = ends->local;
	struct sockaddr_storage local, peer;
	struct rdma_cm_id *id;

	id = rdma_create_id(conn->net, cm_handler, conn, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	conn->cm_id = id;
	set_ack_timeout(conn);
	/* Even a 0 would override the host's default_roce_tos. */
	if (smbrdma_option(conn, TOS))
		rdma_set_service_type(id, smbrdma_option(conn, TOS));

	id->route.addr.dev_addr.bound_dev_if = conn->ifindex;
	if (smbrdma_address_is_any(&source)) {
		source.family = ends->peer.family;
		/* Given a wildcard, rdma_cm would look for a link-local peer on any link. */
		id->route.addr.dev_addr.bound_dev_if = conn->ifindex ?: ends->peer.scope;
	}
	smbrdma_address_to_sockaddr(&local, &source);
	smbrdma_address_to_sockaddr(&peer, &ends->peer);
	return rdma_resolve_addr(id, (struct sockaddr *)&local, (struct sockaddr *)&peer,
				 RESOLVE_TIMEOUT_MS);
}

/**
 * smbrdma_connect() - start to connect to a peer
 * @params: the namespace, owner, options and callback; copied
 * @peer: its address; with SMBRDMA_STANDARD_PORT the port is ignored
 *
 * smbrdma_wait_established() or the notify callback gives the outcome. Release the
 * connection even if that is a failure.
 *
 * Context: Process context. May sleep.
 * Return: The connection, or an ERR_PTR(): -EAFNOSUPPORT, -ENETUNREACH for a
 *	wildcard or loopback address, -EINVAL for one whose scope is another interface,
 *	-ENOBUFS at a limit of the host, -ENOMEM, or an error of rdma_cm.
 */
struct smbrdma_conn *smbrdma_connect(const struct smbrdma_params *params,
				     const struct smbrdma_address *peer)
{
	struct smbrdma_snapshot origin = {
		.info.role = SMBRDMA_ROLE_CONNECTOR,
		.info.local = params->local,
		.info.peer = *peer,
	};
	struct smbrdma_conn *conn = NULL;
	struct smbrdma_quota quota;
	enum smbrdma_reason reason;
	int err;

	if (peer->family != AF_INET && peer->family != AF_INET6)
		return ERR_PTR(-EAFNOSUPPORT);
	/* For these addresses rdma_cm would pick an arbitrary device, on which nothing listens. */
	if (smbrdma_address_is_any(peer) || smbrdma_address_is_loopback(peer))
		return ERR_PTR(-ENETUNREACH);
	if (params->ifindex && peer->scope && params->ifindex != peer->scope)
		return ERR_PTR(-EINVAL);
	if (params->flags & SMBRDMA_STANDARD_PORT)
		origin.info.local.port = 0;

	smbrdma_owner_init(&origin.owner, params->owner);
	smbrdma_netns_new_id(params->net, &origin);
	reason = smbrdma_quota_take(&quota, NULL);
	if (!reason)
		conn = smbrdma_conn_create(params, &origin, &quota);
	if (!conn) {
		reason = reason ?: SMBRDMA_REASON_NO_RESOURCES;
		smbrdma_netns_refused(params->net, &origin, reason);
		return ERR_PTR(smbrdma_reason_errno(reason));
	}

	err = resolve(conn, &origin.info);
	if (err)
		smbrdma_conn_close(conn, err == -ENOMEM ? SMBRDMA_REASON_NO_RESOURCES :
							  SMBRDMA_REASON_NO_ROUTE);
	smbrdma_conn_start(conn);
	if (err) {
		smbrdma_conn_put(conn);
		return ERR_PTR(err);
	}

	smbrdma_set_notify(conn, params->notify, params->context);
	return conn;
}
EXPORT_SYMBOL_GPL(smbrdma_connect);
