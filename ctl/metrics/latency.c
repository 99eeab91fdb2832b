// SPDX-License-Identifier: GPL-2.0
/* The metrics of time: pending SMB requests, and histograms of requests and RDMA operations. */
#include "metrics/latency.h"
#include "lib/names.h"
#include "metrics/format.h"

#define USEC_PER_SEC 1000000

/* The labels of a series: one pair, or two. */
struct labels {
	const char *first, *first_value, *second, *second_value;
};

#define LABELS(labels) \
	(labels).first, (labels).first_value, (labels).second, (labels).second_value, NULL

static bool is_of_requests(const struct histogram_record *histogram)
{
	return histogram->op == RECORD_ABSENT;
}

static struct labels labels_of(const struct histogram_record *histogram)
{
	if (is_of_requests(histogram))
		return (struct labels){ "role", smb_role_name(histogram->role), "command",
					command_name(histogram->command) };
	return (struct labels){ "operation", op_name(histogram->op), NULL, NULL };
}

static void write_histogram(FILE *out, const char *family, const struct histogram_record *histogram)
{
	struct labels labels = labels_of(histogram);
	uint64_t count = 0;
	char name[64];

	snprintf(name, sizeof(name), "%s_bucket", family);
	for (int bucket = 0; bucket < SMBRDMA_NR_BUCKETS; bucket++) {
		unsigned int usec = 1U << bucket;
		char bound[16] = "+Inf";

		if (bucket < SMBRDMA_NR_BUCKETS - 1)
			snprintf(bound, sizeof(bound), "%u.%06u", usec / USEC_PER_SEC,
				 usec % USEC_PER_SEC);
		count += histogram->buckets[bucket];
		metrics_sample(out, name, count, "le", bound, LABELS(labels));
	}
	snprintf(name, sizeof(name), "%s_sum", family);
	metrics_sample_seconds(out, name, histogram->nsec, LABELS(labels));
	snprintf(name, sizeof(name), "%s_count", family);
	metrics_sample(out, name, count, LABELS(labels));
}

static void write_family(FILE *out, const char *name, const char *help, bool of_requests,
			 const struct histogram_record *histograms, int count)
{
	metrics_family(out, name, "histogram", help);
	for (int i = 0; i < count; i++)
		if (is_of_requests(&histograms[i]) == of_requests)
			write_histogram(out, name, &histograms[i]);
}

void metrics_write_latency(FILE *out, const struct stats_record *stats,
			   const struct histogram_record *histograms, int count)
{
	metrics_family(out, "pending_requests", "gauge",
		       "SMB requests that have no reply yet, and do not wait by design");
	metrics_sample(out, "pending_requests", stats->pending, NULL);
	metrics_family(out, "oldest_pending_seconds", "gauge",
		       "How long the oldest pending SMB request has waited for its server");
	metrics_sample_seconds(out, "oldest_pending_seconds", stats->oldest_nsec, NULL);

	write_family(out, "operation_duration_seconds", "Time from an SMB request to its reply",
		     true, histograms, count);
	metrics_family(out, "operation_errors_total", "counter",
		       "SMB requests whose reply had an error status");
	for (int i = 0; i < count; i++) {
		struct labels labels = labels_of(&histograms[i]);

		if (is_of_requests(&histograms[i]))
			metrics_sample(out, "operation_errors_total", histograms[i].errors,
				       LABELS(labels));
	}
	write_family(out, "rdma_duration_seconds",
		     "Time from posting to completion, of a sample of RDMA operations", false,
		     histograms, count);
}
