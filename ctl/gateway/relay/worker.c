// SPDX-License-Identifier: GPL-2.0
/*
 * The event loop of a worker process, smbdirect-relay. It uses epoll directly: sd-event polls
 * again after each callback, and here system calls are most of the cost of a request.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "gateway/relay/relay.h"
#include "gateway/relay/tunnel.h"
#include "gateway/relay/worker.h"
#include "lib/units.h"

#define MAX_EVENTS 64
#define RETRY_NSEC (30 * NSEC_PER_MSEC)

struct worker_loop {
	int daemon_fd, epoll_fd, timer_fd, retry_fd;
	struct section_stats *stats;
	LIST_HEAD(, relay) relays;
	struct tunnels tunnels;
	bool ticking, retrying;
	bool has_gone_relays;
};

static void update_ticking(struct worker_loop *loop)
{
	bool ticking = !LIST_EMPTY(&loop->relays) || !LIST_EMPTY(&loop->tunnels.all);
	const struct itimerspec period = { { .tv_sec = ticking }, { .tv_sec = ticking } };

	if (ticking != loop->ticking)
		timerfd_settime(loop->timer_fd, 0, &period, NULL);
	loop->ticking = ticking;
}

/* Call after anything that lets @relay advance. */
static void note_state(struct worker_loop *loop, const struct relay *relay)
{
	const struct itimerspec soon = { .it_value.tv_nsec = RETRY_NSEC };

	loop->has_gone_relays |= relay->state == RELAY_GONE;
	if (relay_awaits_memory(relay) && !loop->retrying)
		loop->retrying = !timerfd_settime(loop->retry_fd, 0, &soon, NULL);
}

/* Frees finished relays. Call it only between epoll batches: one may refer to a relay twice. */
static void reap(struct worker_loop *loop)
{
	struct relay *relay = LIST_FIRST(&loop->relays), *next;

	for (; relay; relay = next) {
		next = LIST_NEXT(relay, link);
		if (relay->state == RELAY_GONE) {
			LIST_REMOVE(relay, link);
			relay_destroy(relay);
		}
	}
	loop->has_gone_relays = false;
	update_ticking(loop);
}

static void tick(struct worker_loop *loop)
{
	struct relay *relay;
	uint64_t periods;

	if (read(loop->timer_fd, &periods, sizeof(periods)) < 0)
		return;
	budgets_tick();
	LIST_FOREACH(relay, &loop->relays, link) {
		relay_tick(relay);
		note_state(loop, relay);
	}
	tunnels_tick(&loop->tunnels);
	update_ticking(loop);
}

static void retry(struct worker_loop *loop)
{
	struct relay *relay;
	uint64_t periods;

	if (read(loop->retry_fd, &periods, sizeof(periods)) < 0)
		return;
	loop->retrying = false;
	LIST_FOREACH(relay, &loop->relays, link) {
		if (relay_awaits_memory(relay))
			relay_retry(relay);
		note_state(loop, relay);
	}
}

static bool take_over(struct worker_loop *loop, const struct ipc_command *command, const int fds[2])
{
	struct section_stats *stats = &loop->stats[command->start.stats_index];
	struct relay *relay;

	if (command->type == IPC_START_TUNNEL)
		return tunnel_create(&loop->tunnels, command->tag, fds, stats);
	relay = relay_create(command, fds[0], fds[1], stats, loop->epoll_fd, loop->daemon_fd);
	if (relay)
		LIST_INSERT_HEAD(&loop->relays, relay, link);
	return relay;
}

static void start(struct worker_loop *loop, const struct ipc_command *command, const int fds[2])
{
	struct ipc_event event = { .tag = command->tag, .type = IPC_ENDED };

	/* At our limit of open files, the kernel drops the descriptors that were passed. */
	if (fds[1] >= 0 && take_over(loop, command, fds)) {
		update_ticking(loop);
		return;
	}

	for (int i = 0; i < 2 && fds[i] >= 0; i++)
		close(fds[i]);
	gateway_end_set(&event.end, GATEWAY_REASON_NO_RESOURCES,
			"a worker is out of memory or of file descriptors");
	send(loop->daemon_fd, &event, sizeof(event), MSG_NOSIGNAL);
	event.type = IPC_GONE;
	send(loop->daemon_fd, &event, sizeof(event), MSG_NOSIGNAL);
}

static void run_command(struct worker_loop *loop, const struct ipc_command *command)
{
	struct relay *relay;

	LIST_FOREACH(relay, &loop->relays, link) {
		if (relay->tag != command->tag)
			continue;
		if (command->type == IPC_DRAIN)
			relay_drain(relay, command->drain_reason);
		else
			relay_send_break(relay, command->lease_break);
		note_state(loop, relay);
		return;
	}
	if (command->type == IPC_DRAIN)
		tunnel_drain(&loop->tunnels, command->tag, command->drain_reason);
}

/* Returns false once the daemon has gone. */
static bool receive_command(struct worker_loop *loop)
{
	int fds[2] = { -1, -1 };
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(fds))];
	} control;
	struct ipc_command command;
	struct iovec vector = { &command, sizeof(command) };
	struct msghdr message = {
		.msg_iov = &vector,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t size = recvmsg(loop->daemon_fd, &message, MSG_DONTWAIT);

	if (size != sizeof(command))
		return size < 0 && errno == EAGAIN;
	if (CMSG_FIRSTHDR(&message))
		memcpy(fds, CMSG_DATA(&control.header), control.header.cmsg_len - CMSG_LEN(0));
	if (command.type == IPC_START || command.type == IPC_START_TUNNEL)
		start(loop, &command, fds);
	else
		run_command(loop, &command);
	return true;
}

static int watch(struct worker_loop *loop, int *fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = fd };

	return epoll_ctl(loop->epoll_fd, EPOLL_CTL_ADD, *fd, &event);
}

int worker_run(int daemon_fd, struct section_stats *stats)
{
	struct worker_loop loop = {
		.daemon_fd = daemon_fd,
		.epoll_fd = epoll_create1(0),
		.timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK),
		.retry_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK),
		.stats = stats,
		.tunnels = { .epoll_fd = epoll_create1(0), .daemon_fd = daemon_fd },
	};
	struct epoll_event events[MAX_EVENTS];

	if (watch(&loop, &loop.daemon_fd) || watch(&loop, &loop.timer_fd) ||
	    watch(&loop, &loop.retry_fd) || watch(&loop, &loop.tunnels.epoll_fd))
		return EXIT_FAILURE;

	for (;;) {
		int count = epoll_wait(loop.epoll_fd, events, MAX_EVENTS, -1);

		if (count < 0 && errno != EINTR)
			return EXIT_FAILURE;
		for (int i = 0; i < count; i++) {
			void *source = events[i].data.ptr;
			struct side *side = source;

			if (source == &loop.timer_fd) {
				tick(&loop);
			} else if (source == &loop.retry_fd) {
				retry(&loop);
			} else if (source == &loop.tunnels.epoll_fd) {
				tunnels_handle(&loop.tunnels);
			} else if (source != &loop.daemon_fd) {
				relay_handle(side, events[i].events);
				note_state(&loop, side->relay);
			} else if (!receive_command(&loop)) {
				return EXIT_SUCCESS;
			}
		}
		if (loop.has_gone_relays)
			reap(&loop);
	}
}
