// SPDX-License-Identifier: GPL-2.0
/* The loop of every tool: events as they come, a tick each second, a report each interval. */
#include "tool.h"

#include <err.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "attach.h"
#include "maps.h"

/* Ticks empty the kernel's maps, however long the interval is. */
#define TICK_NSEC NSEC_PER_SEC
/* How long a flood of events may hold up reports and signals */
#define CONSUME_NSEC (200 * NSEC_PER_MSEC)

struct session {
	const struct tool *tool;
	struct bpf_object *object;
	struct ring_buffer *ring;
	int signals;
	__u64 consume_until;
	unsigned int nr_events;
	__u64 began, interval_began, ticked;
	struct tally total, interval;
	__u64 lost_before_interval[NR_LOSSES];
};

static bool stopping;

void session_stop(void)
{
	stopping = true;
}

static void handle_conn_event(const struct tool *tool, const struct conn_event *event)
{
	struct conn *conn = conns_get(event->info.id);

	conn->info = event->info;
	if (event->type != EVENT_CONN_END)
		return;
	conn->ended = true;
	if (tool->conn_end)
		tool->conn_end(event);
}

static int handle_event(void *context, void *data, size_t size __attribute__((unused)))
{
	struct session *session = context;
	const struct event *event = data;

	if (event->type == EVENT_CONN || event->type == EVENT_CONN_END)
		handle_conn_event(session->tool, data);
	else if (session->tool->event)
		session->tool->event(event);
	if (++session->nr_events % 256 == 0 && monotonic_nsec() > session->consume_until)
		return -EAGAIN;
	return 0;
}

static void consume(struct session *session, __u64 until)
{
	int result;

	session->consume_until = until;
	result = ring_buffer__consume(session->ring);
	if (result < 0 && result != -EAGAIN)
		errx(EXIT_FAILURE, "cannot read events: %s", strerror(-result));
}

static void flush_output(void)
{
	if (fflush(stdout) || ferror(stdout))
		err(EXIT_FAILURE, "cannot write the output");
}

static void handle_events_until(struct session *session, __u64 deadline)
{
	struct pollfd fds[] = {
		{ .fd = session->signals, .events = POLLIN },
		{ .fd = ring_buffer__epoll_fd(session->ring), .events = POLLIN },
	};
	__u64 now = monotonic_nsec();

	/* Poll at least once, so that a tool that is behind its deadlines still sees signals. */
	do {
		int msec = now < deadline ? (deadline - now - 1) / NSEC_PER_MSEC + 1 : 0;

		flush_output();
		if (poll(fds, ARRAY_SIZE(fds), msec) < 0 && errno != EINTR)
			err(EXIT_FAILURE, "cannot wait for events");
		if (fds[0].revents)
			stopping = true;
		consume(session, monotonic_nsec() + CONSUME_NSEC);
		now = monotonic_nsec();
	} while (!stopping && now < deadline);
}

/* Read the maps before forgetting ended connections, so that their last counts are not lost. */
static void tick(struct session *session)
{
	session->ticked = monotonic_nsec();
	maps_read_stalls(session->object);
	maps_take_cells(session->object, &session->interval);
	if (session->tool->tick)
		session->tool->tick();
	conns_forget_ended();
}

static void print_report(const struct tool *tool, struct report *report)
{
	__u64 elapsed = report->ended - report->began;

	if (tool->records) {
		tool->report(report);
		print_losses(stderr, report->lost);
	} else if (options.json) {
		report->json = line_begin(report->summary ? "summary" : "interval", report->ended);
		json_set_number(report->json, "elapsed-nsec", elapsed);
		tool->report(report);
		put_losses(report->json, report->lost);
		line_end(report->json);
	} else {
		if (tool->before_report)
			tool->before_report(report);
		printf("\n%s %s %s\n", clock_text(report->ended),
		       report->summary ? "summary of" : "last", nsec_text(elapsed));
		tool->report(report);
		print_losses(stdout, report->lost);
	}
}

static void close_interval(struct session *session)
{
	tally_add(&session->total, session->interval.cells, session->interval.length);
	tally_clear(&session->interval);
	session->interval_began = session->ticked;
}

static void report_interval(struct session *session)
{
	struct report report = {
		.began = session->interval_began,
		.ended = session->ticked,
		.tally = &session->interval,
	};

	maps_read_losses(session->object, report.lost);
	for (int i = 0; i < NR_LOSSES; i++) {
		report.lost[i] -= session->lost_before_interval[i];
		session->lost_before_interval[i] += report.lost[i];
	}
	print_report(session->tool, &report);
	close_interval(session);
}

static void report_summary(struct session *session)
{
	struct report report = {
		.summary = true,
		.began = session->began,
		.ended = session->ticked,
		.tally = &session->total,
	};

	close_interval(session);
	maps_read_losses(session->object, report.lost);
	print_report(session->tool, &report);
}

static void run_intervals(struct session *session)
{
	__u64 interval = options.interval_nsec, reports = 0;
	__u64 due = interval ? session->began + interval : UINT64_MAX;

	for (;;) {
		__u64 next_tick = session->ticked + TICK_NSEC;

		handle_events_until(session, next_tick < due ? next_tick : due);
		/* A single interval would only repeat the summary. */
		if (stopping || (options.count == 1 && monotonic_nsec() >= due))
			return;
		tick(session);
		if (!interval || session->ticked < due || options.count == 1)
			continue;
		report_interval(session);
		if (++reports == options.count)
			return;
		/* Intervals missed while the tool was suspended are not made up for. */
		due += ((session->ticked - due) / interval + 1) * interval;
	}
}

static int catch_signals(void)
{
	sigset_t signals;
	int fd;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	fd = signalfd(-1, &signals, SFD_CLOEXEC);
	if (fd < 0)
		err(EXIT_FAILURE, "cannot catch signals");
	return fd;
}

static void start(struct session *session)
{
	const struct tool *tool = session->tool;

	maps_read_stalls(session->object);
	session->began = session->interval_began = session->ticked = monotonic_nsec();
	if (options.json)
		line_end(line_begin("start", session->began));
	else if (!tool->records)
		printf("Tracing %s. Ctrl-C ends.\n", tool->subject);
	if (tool->start)
		tool->start();
	if (tool->records)
		fprintf(stderr, "Tracing %s for %s. Ctrl-C ends sooner.\n", tool->subject,
			exact_msec_text(options.interval_nsec / NSEC_PER_MSEC));
}

void session_run(const struct tool *tool, struct bpf_object_skeleton *skeleton)
{
	struct session session = { .tool = tool, .object = *skeleton->obj };

	conns_init(tool->conn_data_size);
	attach(skeleton);
	session.signals = catch_signals();
	session.ring = ring_buffer__new(bpf_object__find_map_fd_by_name(session.object, "events"),
					handle_event, &session, NULL);
	if (!session.ring)
		err(EXIT_FAILURE, "cannot open the event ring");

	start(&session);
	run_intervals(&session);

	/* Detach first, so that the ring can be emptied and the summary misses nothing. */
	bpf_object__detach_skeleton(skeleton);
	consume(&session, UINT64_MAX);
	tick(&session);
	report_summary(&session);
	flush_output();

	tally_clear(&session.total);
	ring_buffer__free(session.ring);
	close(session.signals);
}
