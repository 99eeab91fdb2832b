// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "check.h"
#include "verbs.h"

#define SEND_ID LINK_MOST_RECEIVES
#define ALL_ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)

#define PUMP_UNTIL(link, condition)                                     \
	for (int64_t end = now_msec() + patience_msec(); !(condition);) \
		if (!pump(link, -1, end))                               \
	die("gave up waiting until %s", #condition)

static const struct link_terms usual_terms = { .initiator_depth = 8, .responder_resources = 8 };

static struct link *link_new(unsigned int receives)
{
	struct link *link = calloc(1, sizeof(*link));

	CHECK(link);
	link->receives = receives;
	link->events = rdma_create_event_channel();
	CHECK(link->events);
	return link;
}

static void record_terms(struct link *link, const struct rdma_conn_param *param)
{
	struct link_terms *terms = &link->remote;

	terms->initiator_depth = param->initiator_depth;
	terms->responder_resources = param->responder_resources;
	terms->private_length = param->private_data_len;
	if (terms->private_length > sizeof(terms->private_data))
		terms->private_length = sizeof(terms->private_data);
	if (terms->private_length)
		memcpy(terms->private_data, param->private_data, terms->private_length);
}

static enum rdma_cm_event_type next_event(struct link *link)
{
	struct pollfd entry = { .fd = link->events->fd, .events = POLLIN };
	enum rdma_cm_event_type type;
	struct rdma_cm_event *event;

	CHECK_EQ(poll(&entry, 1, patience_msec()), 1);
	MUST(rdma_get_cm_event(link->events, &event));
	type = event->event;
	if (type == RDMA_CM_EVENT_CONNECT_REQUEST)
		link->id = event->id;
	if (type == RDMA_CM_EVENT_CONNECT_REQUEST ||
	    (type == RDMA_CM_EVENT_ESTABLISHED && !link->listener))
		record_terms(link, &event->param.conn);
	rdma_ack_cm_event(event);
	return type;
}

static void expect_event(struct link *link, enum rdma_cm_event_type wanted)
{
	enum rdma_cm_event_type seen = next_event(link);

	if (seen != wanted)
		die("got %s, not %s", rdma_event_str(seen), rdma_event_str(wanted));
}

static size_t buffers_size(const struct link *link)
{
	return (link->receives + LINK_SENDS) * sizeof(*link->buffers);
}

static void post_receive(struct link *link, unsigned int slot)
{
	struct ibv_sge sge = { (uintptr_t)link->buffers[slot], LINK_BUFFER_SIZE, link->mr->lkey };
	struct ibv_recv_wr request = { .wr_id = slot, .sg_list = &sge, .num_sge = 1 }, *bad;

	/* Ignore errors: they mean a broken connection, which the case sees anyway. */
	ibv_post_recv(link->qp, &request, &bad);
}

static void move_queue(struct link *link, enum ibv_qp_state state)
{
	struct ibv_qp_attr attributes = { .qp_state = state };
	int mask;

	MUST(rdma_init_qp_attr(link->id, &attributes, &mask));
	CHECK_EQ(ibv_modify_qp(link->qp, &attributes, mask), 0);
}

/* librdmacm establishes a connection by itself only if it created the QP (@managed). */
static void create_queues(struct link *link, bool managed)
{
	struct ibv_qp_init_attr attributes = {
		.cap = { LINK_SENDS, link->receives, 1, 1, 0 },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};

	link->pd = ibv_alloc_pd(link->id->verbs);
	link->completions = ibv_create_comp_channel(link->id->verbs);
	CHECK(link->pd && link->completions);
	link->cq = ibv_create_cq(link->id->verbs, 2 * (LINK_SENDS + link->receives), NULL,
				 link->completions, 0);
	CHECK(link->cq);
	attributes.send_cq = attributes.recv_cq = link->cq;
	if (managed) {
		MUST(rdma_create_qp(link->id, link->pd, &attributes));
		link->qp = link->id->qp;
	} else {
		link->qp = ibv_create_qp(link->pd, &attributes);
		CHECK(link->qp);
		move_queue(link, IBV_QPS_INIT);
	}

	link->buffers = (void *)map_memory(buffers_size(link));
	link->mr = link_register(link, link->buffers, buffers_size(link));
	for (unsigned int slot = 0; slot < link->receives; slot++)
		post_receive(link, slot);
}

/* No RNR retries, so that a grant with no receive behind it is an error. */
static struct rdma_conn_param parameters(struct link *link, const struct link_terms *terms)
{
	terms = terms ?: &usual_terms;
	return (struct rdma_conn_param){
		.private_data = terms->private_length ? terms->private_data : NULL,
		.private_data_len = terms->private_length,
		.responder_resources = terms->responder_resources,
		.initiator_depth = terms->initiator_depth,
		.retry_count = 7,
		.qp_num = link->qp->qp_num,
	};
}

static struct link *send_request(union address address, const struct link_terms *terms,
				 unsigned int receives, bool managed)
{
	struct link *link = link_new(receives);
	struct rdma_conn_param param;

	MUST(rdma_create_id(link->events, &link->id, NULL, RDMA_PS_TCP));
	MUST(rdma_resolve_addr(link->id, NULL, &address.any, patience_msec()));
	expect_event(link, RDMA_CM_EVENT_ADDR_RESOLVED);
	MUST(rdma_resolve_route(link->id, patience_msec()));
	expect_event(link, RDMA_CM_EVENT_ROUTE_RESOLVED);
	create_queues(link, managed);
	param = parameters(link, terms);
	MUST(rdma_connect(link->id, &param));
	return link;
}

static struct link *await_established(struct link *link)
{
	if (next_event(link) == RDMA_CM_EVENT_ESTABLISHED)
		return link;
	link_close(link);
	return NULL;
}

struct link *link_connect(union address address, const struct link_terms *terms)
{
	return await_established(send_request(address, terms, LINK_RECEIVES, true));
}

struct link *link_connect_deep(union address address)
{
	return await_established(send_request(address, NULL, LINK_MOST_RECEIVES, true));
}

struct link *link_connect_unconfirmed(union address address)
{
	struct link *link = send_request(address, NULL, LINK_RECEIVES, false);

	expect_event(link, RDMA_CM_EVENT_CONNECT_RESPONSE);
	move_queue(link, IBV_QPS_INIT);
	move_queue(link, IBV_QPS_RTR);
	move_queue(link, IBV_QPS_RTS);
	return link;
}

void link_establish(struct link *link)
{
	MUST(rdma_establish(link->id));
}

struct link *link_listen(union address address)
{
	struct link *link = link_new(LINK_RECEIVES);

	MUST(rdma_create_id(link->events, &link->listener, NULL, RDMA_PS_TCP));
	MUST(rdma_bind_addr(link->listener, &address.any));
	MUST(rdma_listen(link->listener, 1));
	return link;
}

void link_await_request(struct link *link)
{
	expect_event(link, RDMA_CM_EVENT_CONNECT_REQUEST);
}

void link_accept(struct link *link, const struct link_terms *terms)
{
	struct rdma_conn_param param;

	create_queues(link, true);
	param = parameters(link, terms);
	MUST(rdma_accept(link->id, &param));
	expect_event(link, RDMA_CM_EVENT_ESTABLISHED);
}

void link_close(struct link *link)
{
	if (link->qp) {
		if (link->id->qp) {
			rdma_disconnect(link->id);
			rdma_destroy_qp(link->id);
		} else {
			ibv_destroy_qp(link->qp);
		}
		ibv_dereg_mr(link->mr);
		munmap(link->buffers, buffers_size(link));
		ibv_destroy_cq(link->cq);
		ibv_destroy_comp_channel(link->completions);
		ibv_dealloc_pd(link->pd);
	}
	if (link->id)
		rdma_destroy_id(link->id);
	if (link->listener)
		rdma_destroy_id(link->listener);
	rdma_destroy_event_channel(link->events);
	free(link);
}

static bool reap(struct link *link)
{
	struct ibv_wc done;
	bool any = false;

	for (; MUST(ibv_poll_cq(link->cq, 1, &done)); any = true) {
		if (done.wr_id == SEND_ID) {
			link->sends_done++;
			link->send_status = link->send_status ?: done.status;
		} else if (done.status == IBV_WC_SUCCESS) {
			CHECK_EQ(done.wr_id, link->received++ % link->receives);
			link->lengths[done.wr_id] = done.byte_len;
		}
	}
	return any;
}

/*
 * Waits for CM events or completions and handles them, or until @fd is readable. Returns false
 * if the deadline @end came first.
 */
static bool pump(struct link *link, int fd, int64_t end)
{
	struct pollfd entries[] = {
		{ .fd = link->completions->fd, .events = POLLIN },
		{ .fd = link->events->fd, .events = POLLIN },
		{ .fd = fd, .events = POLLIN },
	};
	int64_t left = end - now_msec();
	struct ibv_cq *cq;
	void *context;

	if (reap(link))
		return true;
	CHECK_EQ(ibv_req_notify_cq(link->cq, 0), 0);
	if (reap(link))
		return true;
	if (!MUST(poll(entries, 3, left > 0 ? left : 0)))
		return false;
	if (entries[0].revents) {
		MUST(ibv_get_cq_event(link->completions, &cq, &context));
		ibv_ack_cq_events(cq, 1);
	}
	if (entries[1].revents && next_event(link) == RDMA_CM_EVENT_DISCONNECTED) {
		link->disconnected = true;
		rdma_disconnect(link->id);
	}
	reap(link);
	return true;
}

static void await_send_slots(struct link *link, unsigned int count)
{
	PUMP_UNTIL(link, LINK_SENDS - (link->sends_posted - link->sends_done) >= count ||
				 link->send_status || link->disconnected);
}

static void post_send(struct link *link, struct ibv_send_wr *request)
{
	struct ibv_send_wr *bad;

	request->wr_id = SEND_ID;
	if (link->send_status)
		return;
	if (link->disconnected || ibv_post_send(link->qp, request, &bad))
		link->send_status = IBV_WC_WR_FLUSH_ERR;
	else
		link->sends_posted++;
}

static void send_copy(struct link *link, struct ibv_send_wr *request, const void *data,
		      size_t length)
{
	uint8_t *buffer = link->buffers[link->receives + link->sends_posted % LINK_SENDS];
	struct ibv_sge sge = { (uintptr_t)buffer, length, link->mr->lkey };

	CHECK(length <= LINK_BUFFER_SIZE);
	await_send_slots(link, 1);
	memcpy(buffer, data, length);
	request->sg_list = &sge;
	request->num_sge = !!length;
	post_send(link, request);
}

void link_send(struct link *link, const void *data, size_t length)
{
	send_copy(link, &(struct ibv_send_wr){ .opcode = IBV_WR_SEND }, data, length);
}

void link_send_invalidate(struct link *link, const void *data, size_t length, uint32_t key)
{
	struct ibv_send_wr request = { .opcode = IBV_WR_SEND_WITH_INV, .invalidate_rkey = key };

	/* The siw provider reads the rkey to invalidate from this field. */
	request.wr.rdma.rkey = key;
	send_copy(link, &request, data, length);
}

enum ibv_wc_status link_flush(struct link *link)
{
	await_send_slots(link, LINK_SENDS);
	if (!link->send_status && link->sends_done != link->sends_posted)
		return IBV_WC_WR_FLUSH_ERR;
	return link->send_status;
}

int link_receive(struct link *link, void *data, int msec)
{
	unsigned int slot = link->taken % link->receives;
	int64_t end = now_msec() + msec;

	while (link->taken == link->received)
		if (link->disconnected || !pump(link, -1, end))
			return -1;
	link->taken++;
	memcpy(data, link->buffers[slot], link->lengths[slot]);
	post_receive(link, slot);
	return link->lengths[slot];
}

void link_wait(struct link *link, int fd, int msec)
{
	if (link->taken == link->received && !link->disconnected)
		pump(link, fd, now_msec() + msec);
}

void link_await_disconnect(struct link *link)
{
	PUMP_UNTIL(link, link->disconnected);
}

struct ibv_mr *link_register(struct link *link, void *data, size_t length)
{
	struct ibv_mr *mr = ibv_reg_mr(link->pd, data, length, ALL_ACCESS);

	CHECK(mr);
	return mr;
}

enum ibv_wc_status link_rdma(struct link *link, enum ibv_wr_opcode opcode, struct ibv_mr *local,
			     uint64_t address, uint32_t key)
{
	struct ibv_sge sge = { (uintptr_t)link->buffers, 0, link->mr->lkey };
	struct ibv_send_wr request = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = opcode,
		.wr.rdma = { address, key },
	};

	if (local)
		sge = (struct ibv_sge){ (uintptr_t)local->addr, local->length, local->lkey };
	await_send_slots(link, 1);
	post_send(link, &request);
	return link_flush(link);
}
