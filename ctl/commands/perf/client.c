// SPDX-License-Identifier: GPL-2.0
/* The client of "perf": connects the streams, runs each in a thread, and adds up their results. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "commands/command.h"
#include "commands/describe.h"
#include "lib/names.h"
#include "lib/socket.h"
#include "lib/units.h"
#include "lib/util.h"
#include "stream.h"

#define CONNECT_TIMEOUT_MSEC 30000

struct runner {
	struct stream stream;
	pthread_t thread;
	int result;
};

/* Starts the threads together: write-locked until all exist and @deadline is set. */
static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
static uint64_t deadline;

static const struct view result_view[] = {
	{ "Server", "peer", .style = STYLE_ADDRESS },
	{ "Device", .path = "device" },
	{ "Mode", .path = "mode" },
	{ "Size", "size", .style = STYLE_EXACT_BYTES },
	{ "Depth", .path = "depth" },
	{ "Connections", .path = "connections" },
	{ "Verified", .path = "verified" },
	{ "Time", "elapsed-nsec", .style = STYLE_NSEC },
	{ "Operations", .path = "operations" },
	{ "Operations a second", .path = "operations-per-second" },
	{ "Bandwidth", "bytes-per-second", .style = STYLE_BYTE_RATE },
	{ "Latency, least", "latency-nsec/min", STYLE_NSEC, .optional = true },
	{ "Latency, median", "latency-nsec/p50", STYLE_NSEC, .optional = true },
	{ "Latency, 90%", "latency-nsec/p90", STYLE_NSEC, .optional = true },
	{ "Latency, 99%", "latency-nsec/p99", STYLE_NSEC, .optional = true },
	{ "Latency, 99.9%", "latency-nsec/p99.9", STYLE_NSEC, .optional = true },
	{ "Latency, most", "latency-nsec/max", STYLE_NSEC, .optional = true },
	{},
};

static void put_latency(struct json_object *result, const struct latency *latency)
{
	struct json_object *all = json_set(result, "latency-nsec",
					   latency->count ? json_new_object() : NULL);

	if (!latency->count)
		return;
	json_set_number(all, "min", latency->least);
	json_set_number(all, "mean", latency->sum / latency->count);
	json_set_number(all, "p50", latency_percentile(latency, 500));
	json_set_number(all, "p90", latency_percentile(latency, 900));
	json_set_number(all, "p99", latency_percentile(latency, 990));
	json_set_number(all, "p99.9", latency_percentile(latency, 999));
	json_set_number(all, "max", latency->most);
}

static void put_totals(struct json_object *result, const struct runner *runners, uint64_t elapsed)
{
	const struct perf_plan *plan = runners->stream.plan;
	struct latency *latency = checked(calloc(1, sizeof(*latency)));
	uint64_t counters[SMBRDMA_NR_COUNTERS] = {}, operations = 0;
	double rate;
	char text[32];

	for (const struct runner *runner = runners; runner < runners + plan->connections;
	     runner++) {
		uint64_t own[SMBRDMA_NR_COUNTERS] = {};

		getsockopt(runner->stream.link.fd, SOL_SMBRDMA, SMBRDMA_SO_COUNTERS, own,
			   &(socklen_t){ sizeof(own) });
		for (int counter = 1; counter < SMBRDMA_NR_COUNTERS; counter++)
			counters[counter] += own[counter];
		operations += runner->stream.operations;
		if (runner->stream.latency)
			latency_merge(latency, runner->stream.latency);
	}
	rate = (double)operations * NSEC_PER_SEC / (elapsed ?: 1);
	snprintf(text, sizeof(text), "%.1f", rate);
	json_set_number(result, "elapsed-nsec", elapsed);
	json_set_number(result, "operations", operations);
	json_set_number(result, "bytes", operations * plan->size);
	json_set(result, "operations-per-second", checked(json_object_new_double_s(rate, text)));
	json_set_number(result, "bytes-per-second", rate * plan->size);
	put_latency(result, latency);
	put_counters(result, counters);
	free(latency);
}

static int print_results(const struct runner *runners, uint64_t elapsed)
{
	const struct perf_plan *plan = runners->stream.plan;
	struct json_object *result;
	struct smbrdma_info info;
	struct error error;

	for (uint32_t i = 0; i < plan->connections; i++)
		if (runners[i].result)
			return fail("%s", runners[i].stream.link.error.text);
	if (socket_read_info(runners->stream.link.fd, &info, &error))
		return fail("%s", error.text);
	result = json_new_object();
	json_set_address(result, "peer", &info.peer);
	json_set_text(result, "device", info.device);
	json_set_text(result, "transport", transport_name(info.transport));
	json_set_text(result, "mode", perf_mode_names[plan->mode]);
	json_set_number(result, "size", plan->size);
	json_set_number(result, "depth", plan->depth);
	json_set_number(result, "connections", plan->connections);
	json_set_flag(result, "verified", plan->verify);
	put_totals(result, runners, elapsed);
	print_record(result_view, result);
	return EXIT_SUCCESS;
}

static void *run(void *context)
{
	struct runner *runner = context;

	pthread_rwlock_rdlock(&gate);
	pthread_rwlock_unlock(&gate);
	runner->result = stream_run(&runner->stream, deadline);
	if (runner->result)
		streams_stopped = true;
	return NULL;
}

static void on_signal(int number __always_unused)
{
	streams_stopped = true;
}

static void stay_idle(void)
{
	while (!streams_stopped && monotonic_nsec() < deadline)
		nanosleep(&(struct timespec){ .tv_nsec = 100 * NSEC_PER_MSEC }, NULL);
}

static int measure(const struct perf_plan *plan, struct runner *runners)
{
	/* The first signal ends the test with its results, and a second ends the program. */
	const struct sigaction stop = { .sa_handler = on_signal, .sa_flags = SA_RESETHAND };
	uint32_t wanted = plan->mode == PERF_IDLE ? 0 : plan->connections, threads = 0;
	pthread_attr_t attributes;
	uint64_t started;
	int err = 0;

	sigaction(SIGINT, &stop, NULL);
	sigaction(SIGTERM, &stop, NULL);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, PERF_STACK_SIZE);
	pthread_rwlock_wrlock(&gate);
	while (threads < wanted && !err) {
		err = pthread_create(&runners[threads].thread, &attributes, run, &runners[threads]);
		threads += !err;
	}
	pthread_attr_destroy(&attributes);
	started = monotonic_nsec();
	deadline = err ? 0 : plan->nsec ? started + plan->nsec : UINT64_MAX;
	pthread_rwlock_unlock(&gate);

	if (plan->mode == PERF_IDLE) {
		stay_idle();
		for (uint32_t i = 0; i < plan->connections; i++)
			run(&runners[i]);
	}
	while (threads)
		pthread_join(runners[--threads].thread, NULL);
	if (err)
		return fail("cannot start a thread for each connection: %s", strerror(err));
	return print_results(runners, monotonic_nsec() - started);
}

/* Tries each of @servers in turn, and narrows the list to the one that answered. */
static int connect_any(const struct smbrdma_address **servers, int *count, struct error *error)
{
	int fd = socket_connect_rdma(*servers, CONNECT_TIMEOUT_MSEC, error);

	while (fd < 0 && --*count > 0)
		fd = socket_connect_rdma(++*servers, CONNECT_TIMEOUT_MSEC, error);
	*count = 1;
	return fd;
}

int perf_run_client(const struct perf_plan *plan, const struct smbrdma_address *servers, int count)
{
	struct runner *runners = checked(calloc(plan->connections, sizeof(*runners)));
	int status = EXIT_SUCCESS;
	uint32_t opened = 0;

	while (!status && opened < plan->connections) {
		struct stream *stream = &runners[opened++].stream;

		stream->plan = plan;
		stream->link.fd = connect_any(&servers, &count, &stream->link.error);
		if (stream->link.fd >= 0 && !stream_prepare(stream))
			continue;
		if (opened > 1)
			status = fail("connection %u: %s", opened, stream->link.error.text);
		else if (stream->link.fd == -ECONNREFUSED)
			status = fail("%s; is '" PROGRAM " perf --server' running there?",
				      stream->link.error.text);
		else
			status = fail("%s", stream->link.error.text);
	}
	status = status ?: measure(plan, runners);
	while (opened)
		stream_close(&runners[--opened].stream);
	free(runners);
	return status;
}
