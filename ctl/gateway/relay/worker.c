// SPDX-License-Identifier: GPL-2.0
/*
 * A worker's event loop. It uses epoll directly: sd-event polls again after
 * each callback, and here system calls are most of the cost of a request.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "gateway/relay/relay.h"
#include "gateway/relay/worker.h"

#define MAX_EVENTS 64

struct worker {
	int daemon_fd, epoll_fd, timer_fd;
	struct account *accounts;
	LIST_HEAD(, relay) relays;
	bool ticking;
	bool has_gone_relays;
};

static void set_ticking(struct worker *worker, bool ticking)
{
	const struct itimerspec period = { { .tv_sec = ticking }, { .tv_sec = ticking } };

	if (ticking != worker->ticking)
		timerfd_settime(worker->timer_fd, 0, &period, NULL);
	worker->ticking = ticking;
}

/* Only between batches, since a batch may name both sockets of a relay. */
static void reap(struct worker *worker)
{
	struct relay *relay = LIST_FIRST(&worker->relays), *next;

	for (; relay; relay = next) {
		next = LIST_NEXT(relay, link);
		if (relay->state == RELAY_GONE) {
			LIST_REMOVE(relay, link);
			relay_destroy(relay);
		}
	}
	worker->has_gone_relays = false;
	set_ticking(worker, !LIST_EMPTY(&worker->relays));
}

static void tick(struct worker *worker)
{
	struct relay *relay;
	uint64_t periods;

	if (read(worker->timer_fd, &periods, sizeof(periods)) < 0)
		return;
	LIST_FOREACH(relay, &worker->relays, link) {
		relay_tick(relay);
		worker->has_gone_relays |= relay->state == RELAY_GONE;
	}
}

static void start(struct worker *worker, const struct order *order, const int fds[2])
{
	struct report report = { .tag = order->tag, .type = REPORT_ENDED };
	struct relay *relay = NULL;

	/* The kernel withholds descriptors for which we have no room. */
	if (fds[1] >= 0)
		relay = relay_create(order, fds[0], fds[1], &worker->accounts[order->start.account],
				     worker->epoll_fd, worker->daemon_fd);
	if (relay) {
		LIST_INSERT_HEAD(&worker->relays, relay, link);
		set_ticking(worker, true);
		return;
	}

	for (int i = 0; i < 2 && fds[i] >= 0; i++)
		close(fds[i]);
	fault_set(&report.fault, GATEWAY_REASON_NO_RESOURCES,
		  "a worker is out of memory or of file descriptors");
	send(worker->daemon_fd, &report, sizeof(report), MSG_NOSIGNAL);
	report.type = REPORT_GONE;
	send(worker->daemon_fd, &report, sizeof(report), MSG_NOSIGNAL);
}

static void obey(struct worker *worker, const struct order *order)
{
	struct relay *relay;

	LIST_FOREACH(relay, &worker->relays, link) {
		if (relay->tag != order->tag)
			continue;
		if (order->type == ORDER_DRAIN)
			relay_drain(relay, order->drain_reason);
		else
			relay_send_break(relay, order->lease_break);
		return;
	}
}

/* Returns false once the daemon has gone. */
static bool take_order(struct worker *worker)
{
	int fds[2] = { -1, -1 };
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(fds))];
	} control;
	struct order order;
	struct iovec vector = { &order, sizeof(order) };
	struct msghdr message = {
		.msg_iov = &vector,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t size = recvmsg(worker->daemon_fd, &message, MSG_DONTWAIT);

	if (size != sizeof(order))
		return size < 0 && errno == EAGAIN;
	if (CMSG_FIRSTHDR(&message))
		memcpy(fds, CMSG_DATA(&control.header), control.header.cmsg_len - CMSG_LEN(0));
	if (order.type == ORDER_START)
		start(worker, &order, fds);
	else
		obey(worker, &order);
	return true;
}

static int watch(struct worker *worker, int *fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = fd };

	return epoll_ctl(worker->epoll_fd, EPOLL_CTL_ADD, *fd, &event);
}

int worker_run(int daemon_fd, struct account *accounts)
{
	struct worker worker = {
		.daemon_fd = daemon_fd,
		.epoll_fd = epoll_create1(0),
		.timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK),
		.accounts = accounts,
	};
	struct epoll_event events[MAX_EVENTS];

	if (watch(&worker, &worker.daemon_fd) || watch(&worker, &worker.timer_fd))
		return EXIT_FAILURE;

	for (;;) {
		int count = epoll_wait(worker.epoll_fd, events, MAX_EVENTS, -1);

		if (count < 0 && errno != EINTR)
			return EXIT_FAILURE;
		for (int i = 0; i < count; i++) {
			void *source = events[i].data.ptr;
			struct side *side = source;

			if (source == &worker.timer_fd) {
				tick(&worker);
			} else if (source != &worker.daemon_fd) {
				relay_handle(side, events[i].events);
				worker.has_gone_relays |= side->relay->state == RELAY_GONE;
			} else if (!take_order(&worker)) {
				return EXIT_SUCCESS;
			}
		}
		if (worker.has_gone_relays)
			reap(&worker);
	}
}
