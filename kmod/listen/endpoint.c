// SPDX-License-Identifier: GPL-2.0
/*
 * A listener has an endpoint for each of the host's addresses that it covers. rdma_cm
 * is never given a wildcard to listen on: that would take the TCP port wherever there
 * is an iWARP device, and a failure to listen on one device would make rdma_cm drop
 * that device for all its users.
 *
 * Every change of an address, a device or tos queues one work item, which
 * compares the endpoints that exist with those that should.
 */
#include <linux/slab.h>
#include <rdma/iw_cm.h>

#include "conn/disconnect.h"
#include "host/address.h"
#include "host/device.h"
#include "host/events.h"
#include "host/settings.h"
#include "host/trace.h"
#include "host/workqueue.h"
#include "listener.h"

/* Wait this long after an event: they come in bursts, and an address precedes its GID. */
#define SETTLE_DELAY msecs_to_jiffies(10)
/* Poll this often: no event says that a port is free, or an address no longer tentative. */
#define RETRY_DELAY (HZ / 2)
/* rdma_cm's backlog, of requests not yet handled. iWARP allocates for all of it at once. */
#define MIN_CM_BACKLOG 128

DEFINE_MUTEX(smbrdma_listeners_lock);
DEFINE_XARRAY(smbrdma_listeners);

static int endpoint_cm_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct smbrdma_endpoint *endpoint = id->context;

	if (!endpoint)
		return 0;
	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return smbrdma_listener_connect_request(endpoint, id, &event->param.conn);

	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL ||
	    event->event == RDMA_CM_EVENT_ADDR_CHANGE) {
		WRITE_ONCE(endpoint->stale, true);
		smbrdma_endpoints_refresh();
	}
	return 0;
}

static struct rdma_cm_id *bind_id(struct net *net, const struct smbrdma_address *address,
				  bool v6only, struct smbrdma_endpoint *endpoint)
{
	struct sockaddr_storage storage;
	struct rdma_cm_id *id;
	int err;

	/* rdma_cm would treat a loopback address as a wildcard. */
	if (smbrdma_address_is_loopback(address))
		return ERR_PTR(-EADDRNOTAVAIL);
	id = rdma_create_id(net, endpoint_cm_handler, endpoint, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return id;

	smbrdma_address_to_sockaddr(&storage, address);
	err = rdma_set_afonly(id, v6only || address->family == AF_INET) ?:
		      rdma_bind_addr(id, (struct sockaddr *)&storage);
	if (err) {
		smbrdma_cm_id_destroy(id);
		return ERR_PTR(err);
	}
	return id;
}

/*
 * Binds an rdma_cm ID and destroys it again, to learn which device serves @address and,
 * if its port is 0, a free port.
 */
int smbrdma_trial_bind(struct net *net, const struct smbrdma_address *address, bool v6only,
		       struct smbrdma_binding *binding)
{
	struct rdma_cm_id *id = bind_id(net, address, v6only, NULL);
	struct smbrdma_address peer;
	int err = 0;

	if (IS_ERR(id))
		return PTR_ERR(id);

	memset(binding, 0, sizeof(*binding));
	smbrdma_addresses_of(id, &binding->address, &peer);
	if (id->device) {
		binding->transport = smbrdma_transport_of(id->device, id->port_num);
		binding->device_index = id->device->index;
		strscpy(binding->device, id->device->name, sizeof(binding->device));
		if (!smbrdma_device_capable(id->device))
			err = -EOPNOTSUPP;
	}
	smbrdma_cm_id_destroy(id);
	return err;
}

static void announce(struct smbrdma_endpoint *endpoint, bool added)
{
	trace_smbrdma_endpoint(endpoint->listener->id, &endpoint->binding.address, added,
			       -endpoint->error);
	smbrdma_events_publish(added ? SMBRDMA_EVENT_ENDPOINT_ADDED :
				       SMBRDMA_EVENT_ENDPOINT_REMOVED,
			       endpoint->listener->params.net, endpoint);
}

/*
 * On iWARP, accepted connections get the type of service that the listening ID had when
 * it began to listen. On InfiniBand and RoCE they get that of the request.
 */
static u8 wanted_tos(struct smbrdma_endpoint *endpoint)
{
	struct smbrdma_listener *listener = endpoint->listener;
	struct smbrdma_options options;

	if (endpoint->binding.transport != SMBRDMA_TRANSPORT_IWARP)
		return 0;

	spin_lock(&listener->lock);
	options = listener->params.options;
	spin_unlock(&listener->lock);
	smbrdma_options_resolve(&options);
	return options.value[SMBRDMA_SETTING_TOS];
}

/* The port mapper iwpmd moves an iWARP listener to a port that only its own kind can find. */
static void note_mapping(struct smbrdma_endpoint *endpoint)
{
	struct iw_cm_id *iw = rdma_iw_cm_id(endpoint->cm_id);
	u16 port = endpoint->binding.address.port;
	struct smbrdma_address mapped;

	if (endpoint->binding.transport != SMBRDMA_TRANSPORT_IWARP || !iw ||
	    smbrdma_address_from_sockaddr(&mapped, (struct sockaddr *)&iw->m_local_addr,
					  sizeof(iw->m_local_addr)) ||
	    mapped.port == port)
		return;

	endpoint->mapped_port = mapped.port;
	pr_warn_ratelimited("iwpmd has moved listener %llu on %s from TCP port %u to %u\n",
			    endpoint->listener->id, endpoint->binding.device, port, mapped.port);
}

static int start_listening(struct smbrdma_endpoint *endpoint)
{
	struct rdma_cm_id *id = bind_id(endpoint->listener->params.net, &endpoint->binding.address,
					true, endpoint);
	int err;

	if (IS_ERR(id))
		return PTR_ERR(id);

	endpoint->tos = wanted_tos(endpoint);
	if (endpoint->tos)
		rdma_set_service_type(id, endpoint->tos);
	err = rdma_listen(id, clamp_t(unsigned int, READ_ONCE(endpoint->listener->backlog),
				      MIN_CM_BACKLOG, SOMAXCONN));
	if (err) {
		smbrdma_cm_id_destroy(id);
		return err;
	}

	endpoint->cm_id = id;
	note_mapping(endpoint);
	return 0;
}

static void try_to_listen(struct smbrdma_endpoint *endpoint, bool first_try)
{
	int err = start_listening(endpoint);
	struct sockaddr_in6 address;

	lockdep_assert_held(&smbrdma_listeners_lock);

	if (!first_try && err == endpoint->error)
		return;

	endpoint->error = err;
	announce(endpoint, true);
	if (!err)
		return;
	smbrdma_address_export(&address, &endpoint->binding.address);
	pr_warn_ratelimited("listener %llu cannot listen on %pISpc of %s: %pe\n",
			    endpoint->listener->id, &address, endpoint->binding.device,
			    ERR_PTR(err));
}

void smbrdma_endpoint_remove(struct smbrdma_endpoint *endpoint)
{
	lockdep_assert_held(&smbrdma_listeners_lock);

	if (endpoint->cm_id)
		smbrdma_cm_id_destroy(endpoint->cm_id);
	list_del(&endpoint->node);
	announce(endpoint, false);
	kfree(endpoint);
}

static bool covers(const struct smbrdma_params *params, const struct smbrdma_ifaddr *local)
{
	if (params->ifindex && params->ifindex != local->ifindex)
		return false;
	if (!smbrdma_address_is_any(&params->local))
		return smbrdma_address_same_host(&params->local, &local->address);
	if (params->local.family == local->address.family)
		return true;
	return params->local.family == AF_INET6 && !(params->flags & SMBRDMA_V6ONLY);
}

static bool covers_device(const struct smbrdma_params *params,
			  const struct smbrdma_binding *binding)
{
	bool iwarp = binding->transport == SMBRDMA_TRANSPORT_IWARP;

	if (params->flags & (iwarp ? SMBRDMA_NO_IWARP : SMBRDMA_ONLY_IWARP))
		return false;
	return !params->device[0] ||
	       !strncmp(params->device, binding->device, sizeof(binding->device));
}

/* Marks the endpoint for @local as wanted, creating it if there is none. */
static int mark_wanted(struct smbrdma_listener *listener, const struct smbrdma_ifaddr *local)
{
	const struct smbrdma_params *params = &listener->params;
	static unsigned long last_serial;
	struct smbrdma_endpoint *endpoint;
	struct smbrdma_binding binding;
	int err;

	lockdep_assert_held(&smbrdma_listeners_lock);

	err = smbrdma_trial_bind(params->net, &local->address, true, &binding);
	if (err)
		return err;
	if (!covers_device(params, &binding))
		return -ENODEV;
	binding.address.port = params->local.port ?:
				       smbrdma_standard_port(&listener->ports, binding.transport);

	list_for_each_entry(endpoint, &listener->endpoints, node) {
		if (!memcmp(&endpoint->binding, &binding, sizeof(binding)) &&
		    !READ_ONCE(endpoint->stale) &&
		    (!endpoint->cm_id || endpoint->tos == wanted_tos(endpoint))) {
			endpoint->ifindex = local->ifindex;
			endpoint->wanted = true;
			return 0;
		}
	}

	endpoint = kzalloc(sizeof(*endpoint), GFP_KERNEL);
	if (!endpoint)
		return -ENOMEM;
	endpoint->listener = listener;
	endpoint->serial = ++last_serial;
	endpoint->binding = binding;
	endpoint->ifindex = local->ifindex;
	endpoint->wanted = true;
	list_add_tail(&endpoint->node, &listener->endpoints);
	return 0;
}

/*
 * Makes the listener's endpoints match the host's addresses. Returns 0 if at least one
 * listens, or else the most telling error. Sets *@retry if it should run again with no
 * event.
 */
static int reconcile(struct smbrdma_listener *listener, bool *retry)
{
	struct smbrdma_endpoint *endpoint, *next;
	struct smbrdma_ifaddr *list = NULL;
	int count = smbrdma_list_addresses(listener->params.net, &list);
	int i, err, result = count < 0 ? count : -EADDRNOTAVAIL;

	lockdep_assert_held(&smbrdma_listeners_lock);

	/* If the addresses could not be listed, keep every endpoint. */
	list_for_each_entry(endpoint, &listener->endpoints, node)
		endpoint->wanted = count < 0;
	*retry |= count < 0;

	for (i = 0; i < count; i++) {
		if (!covers(&listener->params, &list[i]))
			continue;
		err = mark_wanted(listener, &list[i]);
		result = err ?: result;
		*retry |= list[i].tentative || err == -ENOMEM;
	}
	kvfree(list);

	/* Removals come first, since they may free a port. */
	list_for_each_entry_safe(endpoint, next, &listener->endpoints, node)
		if (!endpoint->wanted || READ_ONCE(endpoint->stale))
			smbrdma_endpoint_remove(endpoint);

	list_for_each_entry(endpoint, &listener->endpoints, node) {
		if (!endpoint->cm_id)
			try_to_listen(endpoint, !endpoint->error);
		*retry |= !!endpoint->error;
		result = result ? endpoint->error : 0;
	}
	return result;
}

static void refresh_all(struct work_struct *work);
static DECLARE_DELAYED_WORK(refresh_work, refresh_all);
static DECLARE_DELAYED_WORK(retry_work, refresh_all);

static void refresh_all(struct work_struct *work)
{
	struct smbrdma_listener *listener;
	bool retry = false;
	unsigned long id;

	mutex_lock(&smbrdma_listeners_lock);
	xa_for_each(&smbrdma_listeners, id, listener)
		reconcile(listener, &retry);
	mutex_unlock(&smbrdma_listeners_lock);

	if (retry)
		queue_delayed_work(smbrdma_mgmt_wq, &retry_work, RETRY_DELAY);
}

/* Schedules reconcile() for every listener. It may be called in any context. */
void smbrdma_endpoints_refresh(void)
{
	if (!xa_empty(&smbrdma_listeners))
		queue_delayed_work(smbrdma_mgmt_wq, &refresh_work, SETTLE_DELAY);
}

static void close_locked(struct smbrdma_listener *listener)
{
	struct smbrdma_endpoint *endpoint, *next;

	lockdep_assert_held(&smbrdma_listeners_lock);

	list_for_each_entry_safe(endpoint, next, &listener->endpoints, node)
		smbrdma_endpoint_remove(endpoint);
	if (xa_erase(&smbrdma_listeners, listener->id))
		smbrdma_events_publish(SMBRDMA_EVENT_LISTENER_REMOVED, listener->params.net,
				       listener);
}

/* Starts listening. It fails only if no endpoint ever listened, so no connection needs closing. */
int smbrdma_endpoints_open(struct smbrdma_listener *listener)
{
	const struct smbrdma_params *params = &listener->params;
	bool retry = false;
	int err;

	mutex_lock(&smbrdma_listeners_lock);
	err = xa_insert(&smbrdma_listeners, listener->id, listener, GFP_KERNEL);
	if (err)
		goto unlock;
	smbrdma_events_publish(SMBRDMA_EVENT_LISTENER_ADDED, params->net, listener);

	err = reconcile(listener, &retry);
	/* A wildcard that matches no address yet is no error. */
	if (params->flags & SMBRDMA_FREEBIND ||
	    (smbrdma_address_is_any(&params->local) && list_empty(&listener->endpoints)))
		err = 0;
	if (err)
		close_locked(listener);
	else if (retry)
		queue_delayed_work(smbrdma_mgmt_wq, &retry_work, RETRY_DELAY);
unlock:
	mutex_unlock(&smbrdma_listeners_lock);
	return err;
}

void smbrdma_endpoints_close(struct smbrdma_listener *listener)
{
	mutex_lock(&smbrdma_listeners_lock);
	close_locked(listener);
	mutex_unlock(&smbrdma_listeners_lock);
}

static int on_device_event(struct notifier_block *block, unsigned long event, void *info)
{
	if (event == SMBRDMA_EVENT_DEVICE_ADDED || event == SMBRDMA_EVENT_DEVICE_REMOVED ||
	    event == SMBRDMA_EVENT_DEVICE_CHANGED)
		smbrdma_endpoints_refresh();
	if (event == SMBRDMA_EVENT_DEVICE_CHANGED)
		smbrdma_disconnects_review();
	return NOTIFY_DONE;
}

static struct notifier_block device_notifier = { .notifier_call = on_device_event };

int __init smbrdma_endpoints_init(void)
{
	int err = smbrdma_address_events_init();

	if (!err)
		smbrdma_events_subscribe(&device_notifier);
	return err;
}

void smbrdma_endpoints_exit(void)
{
	smbrdma_events_unsubscribe(&device_notifier);
	smbrdma_address_events_exit();
	smbrdma_departures_exit();
	cancel_delayed_work_sync(&refresh_work);
	cancel_delayed_work_sync(&retry_work);
}
