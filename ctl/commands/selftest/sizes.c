// SPDX-License-Identifier: GPL-2.0
/* Checks of messages and transfers at the sizes and offsets where adapters and drivers go wrong. */
#include <stdlib.h>
#include <sys/param.h>

#include "selftest.h"

#define MAX_SIZES 64
/* A larger transfer is tried in one place only, to keep the run short. */
#define EVERY_PLACE_SIZE (256 << 10)

struct sizes {
	uint32_t list[MAX_SIZES], count, limit;
};

/* What a check has done so far */
struct tally {
	unsigned int passed, left_out;
	uint32_t largest;
};

/* Aligned; starting on the last bytes of a page at either end; and inside the first descriptor */
static const struct place {
	uint32_t local, remote, skip;
} places[] = { { 0, 0, 0 }, { 1, 4095, 0 }, { 4093, 3, 1001 } };

/* Adds @size and its two neighbours, keeping the list sorted, unique and within the limit. */
static void add_around(struct sizes *sizes, uint64_t size)
{
	for (uint64_t one = size ? size - 1 : 0; one <= size + 1 && one <= sizes->limit; one++) {
		uint32_t at = 0;

		while (at < sizes->count && sizes->list[at] < one)
			at++;
		if (!one || sizes->count == MAX_SIZES ||
		    (at < sizes->count && sizes->list[at] == one))
			continue;
		for (uint32_t i = sizes->count++; i > at; i--)
			sizes->list[i] = sizes->list[i - 1];
		sizes->list[at] = one;
	}
}

static uint32_t fact(const struct selftest *test, enum side side, const char *path)
{
	return json_get_number(test->hosts[side], path);
}

static uint32_t size_limit(const struct selftest *test, enum perf_verb verb, enum side by)
{
	const struct smbrdma_info *info = &test->info;

	if (verb != PERF_DO_SEND)
		return MIN(info->max_read_write_size, LAYOUT_MAX_SIZE);
	if (by == CLIENT)
		return info->max_send_message;
	/* An old server sends only echoes. */
	return test->old_server ? MIN(info->max_send_message, info->max_receive_message) :
				  info->max_receive_message;
}

static struct sizes boundary_sizes(const struct selftest *test, enum perf_verb verb, enum side by)
{
	struct sizes sizes = { .limit = size_limit(test, verb, by) };
	uint32_t fragment = fact(test, by, "connection/send-size") ?: test->info.receive_size;
	enum side owner = other_side(by);

	add_around(&sizes, 2);
	add_around(&sizes, 8);
	add_around(&sizes, 64);
	add_around(&sizes, 64 << 10);
	add_around(&sizes, sizes.limit);
	for (uint64_t times = 1; times <= 2; times++) {
		add_around(&sizes, times * fact(test, CLIENT, "page-size"));
		add_around(&sizes, times * fact(test, SERVER, "page-size"));
		if (verb == PERF_DO_SEND)
			add_around(&sizes, times * (fragment - FRAGMENT_HEADER));
	}
	/* Aligned memory fills one memory region with a page more than surely fits. */
	if (verb != PERF_DO_SEND)
		add_around(&sizes, (uint64_t)fact(test, owner, "connection/max-region-size") +
					   fact(test, owner, "page-size"));
	return sizes;
}

/* Returns false if the trial failed, which it has then reported. */
static bool try(struct selftest *test, struct tally *tally, const struct trial *trial)
{
	uint32_t header = trial->verb == PERF_DO_SEND ? FRAGMENT_HEADER : 0;
	uint32_t descriptors = trial->remote.pieces * sizeof(struct smbrdma_descriptor);

	if (test->ceiling &&
	    MAX(trial->remote.size + header, SMALL_SIZE + descriptors) > test->ceiling) {
		tally->left_out++;
		return true;
	}
	if (trial_run(test, trial)) {
		result_add_failure(test, trial_text(trial));
		return false;
	}
	tally->passed++;
	tally->largest = MAX(tally->largest, trial->remote.size);
	return true;
}

static void add_tally(struct selftest *test, const struct tally *tally, const char *what)
{
	if (tally->left_out)
		result_add(test, STATUS_SKIPPED,
			   "%u %s are right; %u larger ones were not tried, because of the MTU",
			   tally->passed, what, tally->left_out);
	else
		result_add(test, STATUS_OK, "%u %s of up to %u bytes are right", tally->passed,
			   what, tally->largest);
}

static struct trial trial_at(enum perf_verb verb, enum side by, uint32_t size,
			     const struct place *place)
{
	return (struct trial){
		.verb = verb,
		.by = by,
		.remote = { .size = size,
			    .offset = place->remote,
			    .pieces = 1,
			    .skip = place->skip },
		.local_offset = place->local,
	};
}

/* Which of places[] to try, as a mask */
static unsigned int places_for(const struct selftest *test, enum perf_verb verb, uint32_t size)
{
	if (verb == PERF_DO_SEND || test->old_server)
		return 1;
	if (size <= EVERY_PLACE_SIZE)
		return ~0U;
	return size % 2 ? 2 : 1;
}

void check_sizes_of(struct selftest *test, enum perf_verb verb, enum side by)
{
	const struct sizes sizes = boundary_sizes(test, verb, by);
	struct trial trial = trial_at(verb, by, 1, places);
	struct tally tally = {};

	if (!trial_is_possible(test, &trial)) {
		result_add_old_server(test, "start transfers");
		return;
	}
	for (uint32_t i = 0; i < sizes.count; i++) {
		for (size_t place = 0; place < ARRAY_SIZE(places); place++) {
			trial = trial_at(verb, by, sizes.list[i], &places[place]);
			if (places_for(test, verb, sizes.list[i]) & 1U << place &&
			    !try(test, &tally, &trial))
				return;
		}
	}
	if (verb == PERF_DO_SEND)
		add_tally(test, &tally, "messages");
	else
		add_tally(test, &tally, verb == PERF_DO_READ ? "RDMA Reads" : "RDMA Writes");
}

void check_descriptors(struct selftest *test)
{
	/* Each piece takes an RDMA Read of its own, so 40 exceed the usual read depth. */
	static const struct {
		uint32_t pieces, size;
	} shapes[] = { { 2, 2 }, { 3, 12289 }, { 17, 17 }, { 40, 200003 } };
	struct tally tally = {};

	if (test->old_server) {
		result_add_old_server(test, "offer memory in pieces");
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		for (unsigned int way = 0; way < 4; way++) {
			enum perf_verb verb = way % 2 ? PERF_DO_WRITE : PERF_DO_READ;
			enum side by = way / 2 ? SERVER : CLIENT;
			struct trial trial =
				trial_at(verb, by, MIN(shapes[i].size, size_limit(test, verb, by)),
					 &places[1 + i % 2]);

			trial.remote.pieces = shapes[i].pieces;
			if (!try(test, &tally, &trial))
				return;
		}
	}
	add_tally(test, &tally, "scattered transfers");
}
