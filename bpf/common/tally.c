// SPDX-License-Identifier: GPL-2.0
/* Merges the kernel's histogram cells, and computes percentiles from them. */
#include "tally.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

static int compare_histograms(const struct cell_key *a, const struct cell_key *b)
{
	if (a->conn != b->conn)
		return COMPARE(a->conn, b->conn);
	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	return COMPARE(a->size_order, b->size_order);
}

static int compare_cells(const void *first, const void *second)
{
	const struct cell *a = first, *b = second;

	return compare_histograms(&a->key, &b->key) ?: COMPARE(a->key.bucket, b->key.bucket);
}

static void add_value(struct cell_value *sum, const struct cell_value *value)
{
	sum->count += value->count;
	sum->bytes += value->bytes;
	sum->nsec += value->nsec;
	sum->server_nsec += value->server_nsec;
	sum->errors += value->errors;
	if (value->max_nsec > sum->max_nsec)
		sum->max_nsec = value->max_nsec;
}

void tally_add(struct tally *tally, const struct cell *cells, size_t length)
{
	size_t total = tally->length + length, last = 0;
	struct cell *all;

	if (!length)
		return;
	all = reallocarray(tally->cells, total, sizeof(*all));
	if (!all)
		err(EXIT_FAILURE, "cannot keep the counts");
	memcpy(all + tally->length, cells, length * sizeof(*all));
	qsort(all, total, sizeof(*all), compare_cells);
	for (size_t i = 1; i < total; i++) {
		if (compare_cells(&all[last], &all[i]))
			all[++last] = all[i];
		else
			add_value(&all[last].value, &all[i].value);
	}
	tally->cells = all;
	tally->length = last + 1;
}

void tally_clear(struct tally *tally)
{
	free(tally->cells);
	*tally = (struct tally){};
}

bool tally_next(const struct tally *tally, size_t *position, struct histogram *histogram)
{
	if (*position >= tally->length)
		return false;
	*histogram = (struct histogram){
		.key = tally->cells[*position].key,
		.buckets = &tally->cells[*position],
	};
	for (; *position < tally->length; ++*position) {
		const struct cell *cell = &tally->cells[*position];

		if (compare_histograms(&cell->key, &histogram->key))
			break;
		if (cell->key.bucket == BUCKET_FAILED) {
			histogram->failed = cell->value.count;
			continue;
		}
		histogram->bytes += cell->value.bytes;
		histogram->errors += cell->value.errors;
		if (cell->key.bucket == BUCKET_UNTIMED) {
			histogram->untimed = cell->value.count;
			continue;
		}
		add_value(&histogram->timed, &cell->value);
		histogram->nr_buckets++;
	}
	return true;
}

__u64 histogram_percentile(const struct histogram *histogram, unsigned int percent)
{
	__u64 rank = (histogram->timed.count * percent + 99) / 100, seen = 0;

	for (size_t i = 0; i < histogram->nr_buckets; i++) {
		const struct cell_value *bucket = &histogram->buckets[i].value;

		seen += bucket->count;
		if (bucket->count && seen >= rank)
			return bucket->nsec / bucket->count;
	}
	return 0;
}
