// SPDX-License-Identifier: GPL-2.0
/* Prints times, connections, histograms and lost events, as text and as JSON. */
#include "tool.h"

#include <time.h>

#define BAR "****************************************"
#define BAR_WIDTH ((int)sizeof(BAR) - 1)
#define MAX_ROWS 64

static const struct {
	const char *key, *meaning;
} losses[NR_LOSSES] = {
	[LOSS_RING] = { "ring-full", "the event ring was full; raise --ring-size, or filter" },
	[LOSS_MAP] = { "map-full", "a map was full; raise --map-size, or filter" },
	[LOSS_NESTED] = { "nested", "they interrupted the handling of another" },
};

struct rows {
	__u64 counts[MAX_ROWS];
	__u64 largest;
	unsigned int first, end;
};

static __u64 unix_msec(__u64 time)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (now.tv_sec * NSEC_PER_SEC + now.tv_nsec - monotonic_nsec() + time) / NSEC_PER_MSEC;
}

char *clock_format(__u64 time, char *text)
{
	time_t seconds = unix_msec(time) / 1000;
	struct tm local;

	strftime(text, CLOCK_TEXT_SIZE, "%T", localtime_r(&seconds, &local));
	return text;
}

struct json_object *line_begin(const char *event, __u64 time)
{
	struct json_object *line = json_new_object();

	json_set_time(line, "time", unix_msec(time));
	json_set_text(line, "event", event);
	return line;
}

void line_end(struct json_object *line)
{
	puts(json_object_to_json_string_ext(line, JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(line);
}

void put_conn(struct json_object *object, const struct smbrdma_info *info)
{
	json_set_number(object, "connection", info->id);
	json_set_text(object, "role", info->peer.family ? role_name(info->role) : NULL);
	json_set_address(object, "local", &info->local);
	json_set_address(object, "peer", &info->peer);
	json_set_text(object, "device", info->device);
}

static struct rows rows_of(const struct histogram *histogram)
{
	struct rows rows = {};

	for (size_t i = 0; i < histogram->nr_buckets; i++) {
		const struct cell *bucket = &histogram->buckets[i];
		unsigned int row = bucket->key.bucket / BUCKETS_PER_ROW;

		if (!i)
			rows.first = row;
		rows.end = row + 1;
		rows.counts[row] += bucket->value.count;
		if (rows.counts[row] > rows.largest)
			rows.largest = rows.counts[row];
	}
	return rows;
}

static __u64 row_start_usec(unsigned int row)
{
	return row ? 1ULL << (row - 1) : 0;
}

void put_histogram(struct json_object *object, const struct histogram *histogram)
{
	struct rows rows = rows_of(histogram);
	struct json_object *buckets;

	json_set_number(object, "count", histogram->timed.count);
	json_set_number(object, "total-nsec", histogram->timed.nsec);
	json_set_number(object, "p50-nsec", histogram_percentile(histogram, 50));
	json_set_number(object, "p99-nsec", histogram_percentile(histogram, 99));
	json_set_number(object, "max-nsec", histogram->timed.max_nsec);
	buckets = json_set(object, "buckets", json_new_array());
	for (unsigned int row = rows.first; row < rows.end; row++) {
		struct json_object *bucket = json_append(buckets, json_new_object());

		json_set_number(bucket, "from-nsec", row_start_usec(row) * 1000);
		json_set_number(bucket, "below-nsec", row_start_usec(row + 1) * 1000);
		json_set_number(bucket, "count", rows.counts[row]);
	}
}

void print_histogram(const struct histogram *histogram)
{
	struct rows rows = rows_of(histogram);

	if (!rows.largest) {
		putchar('\n');
		return;
	}
	printf(", p50 %s, p99 %s, max %s\n", nsec_text(histogram_percentile(histogram, 50)),
	       nsec_text(histogram_percentile(histogram, 99)),
	       nsec_text(histogram->timed.max_nsec));
	printf("%15s%7s : %-9s distribution\n", "usecs", "", "count");
	for (unsigned int row = rows.first; row < rows.end; row++) {
		/* Rounded up, so that a lone outlier shows. */
		int stars = (rows.counts[row] * BAR_WIDTH + rows.largest - 1) / rows.largest;

		printf("%9llu -> %-9llu : %-8llu |%-*.*s|\n", row_start_usec(row),
		       row_start_usec(row + 1) - 1, rows.counts[row], BAR_WIDTH, stars, BAR);
	}
}

void put_losses(struct json_object *object, const __u64 *lost)
{
	struct json_object *counts = json_set(object, "lost", json_new_object());

	for (int i = 0; i < NR_LOSSES; i++)
		json_set_number(counts, losses[i].key, lost[i]);
}

void print_losses(FILE *out, const __u64 *lost)
{
	for (int i = 0; i < NR_LOSSES; i++) {
		if (lost[i])
			fprintf(out, "WARNING: %llu events were lost: %s\n", lost[i],
				losses[i].meaning);
	}
}
