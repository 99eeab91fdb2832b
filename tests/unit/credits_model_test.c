// SPDX-License-Identifier: GPL-2.0
/*
 * Two ends that run the module's credit functions, in every order of events.
 * No reachable state may lose a credit or a buffer; and once the applications
 * ask for nothing more, every run must end, with everything sent and no surplus credit left.
 *
 * sources: kmod/proto/credits.c
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "proto/credits.h"

#define MAX_IN_FLIGHT 260
#define TABLE_SLOTS (1U << 22)

/* A message on the wire is its grant and these. */
#define HAS_DATA 0x100
#define HAS_PROBE 0x200
#define GRANT_MASK 0xff

struct end {
	struct smbrdma_credits credits;
	uint8_t asks; /* the credits that it requests */
	uint16_t unread;
	uint8_t loans; /* the most buffers that its memory lets it lend */
	bool has_data, has_probe, owes_answer;
	uint16_t in_flight;
	uint16_t wire[MAX_IN_FLIGHT];
};

struct state {
	struct end ends[2];
};

enum move {
	/* What the transport does by itself */
	SEND,
	DELIVER,
	GROW,
	LEND,
	SHED,
	/* What a reader does sooner or later */
	READ,
	/* What may never happen */
	WRITE,
	RELIEVE,
	PROBE,
	ACKNOWLEDGE,
	FAIL_TO_GROW,
	DECAY,
	DECAY_FOR_MEMORY,
	NR_MOVES,
};

static bool send_one(struct end *end)
{
	bool wanted = end->has_data || end->has_probe || end->owes_answer ||
		      smbrdma_credits_grant_due(&end->credits) ||
		      smbrdma_credits_recall_due(&end->credits);
	u32 grant;

	if (!wanted || !smbrdma_credits_can_send(&end->credits))
		return false;
	if (!end->has_data)
		end->has_probe |= smbrdma_credits_recall(&end->credits);
	grant = smbrdma_credits_spend(&end->credits, end->owes_answer);
	assert_true(grant || end->credits.send);
	assert_true(end->in_flight < MAX_IN_FLIGHT && grant <= GRANT_MASK);
	end->wire[end->in_flight++] = grant | end->has_data * HAS_DATA | end->has_probe * HAS_PROBE;
	end->has_data = end->has_probe = end->owes_answer = false;
	return true;
}

static bool deliver_one(struct end *from, struct end *to)
{
	uint16_t message = from->wire[0];

	if (!from->in_flight)
		return false;
	memmove(from->wire, from->wire + 1, --from->in_flight * sizeof(message));
	from->wire[from->in_flight] = 0;

	assert_true(smbrdma_credits_receive(&to->credits, from->asks, message & GRANT_MASK,
					    message & HAS_DATA));
	to->owes_answer |= !!(message & HAS_PROBE);
	if (message & HAS_DATA)
		to->unread++;
	else
		smbrdma_credits_recycle(&to->credits, 1);
	return true;
}

static bool probe_under_way(const struct end *end, const struct end *peer)
{
	for (int i = 0; i < end->in_flight; i++)
		if (end->wire[i] & HAS_PROBE)
			return true;
	return peer->owes_answer;
}

static bool raise_flag(bool *flag)
{
	return !*flag && (*flag = true);
}

/* Returns false, changing nothing, if the move is not possible. */
static bool make_move(struct state *state, int side, enum move move)
{
	struct end *end = &state->ends[side];
	struct smbrdma_credits *credits = &end->credits;

	switch (move) {
	case SEND:
		return send_one(end);
	case DELIVER:
		return deliver_one(end, &state->ends[!side]);
	case GROW:
	case FAIL_TO_GROW:
		if (!credits->pressed)
			return false;
		smbrdma_credits_grow(credits,
				     move == GROW ? smbrdma_credits_shortfall(credits) : 0);
		return true;
	case LEND:
		if (!end->loans || !smbrdma_credits_loan_due(credits, end->has_data))
			return false;
		smbrdma_credits_lend(credits, credits->lent < end->loans);
		return true;
	case SHED:
		return smbrdma_credits_shed(credits);
	case READ:
		if (!end->unread)
			return false;
		end->unread--;
		smbrdma_credits_recycle(credits, 1);
		return true;
	case WRITE:
		return raise_flag(&end->has_data);
	case RELIEVE:
		if (!end->loans)
			return false;
		smbrdma_credits_relieve(credits);
		return true;
	case PROBE:
		return !probe_under_way(end, &state->ends[!side]) && raise_flag(&end->has_probe);
	case ACKNOWLEDGE:
		smbrdma_credits_delivered(credits, 1 + credits->in_transit / 2);
		return true;
	default:
		smbrdma_credits_decay(credits, move == DECAY_FOR_MEMORY);
		return true;
	}
}

static bool can_move(const struct state *state, enum move last)
{
	struct state copy = *state;

	for (enum move move = 0; move <= last; move++)
		if (make_move(&copy, 0, move) || make_move(&copy, 1, move))
			return true;
	return false;
}

static void fail_in(const struct state *state, const char *fault)
{
	for (const struct end *end = state->ends; end < state->ends + 2; end++)
		print_message("# send %u, held %u, spare %u, unread %u, window %u\n",
			      end->credits.send, end->credits.held, end->credits.spare, end->unread,
			      end->credits.window);
	fail_msg("%s", fault);
}

static void check_books(const struct end *end, const struct end *peer)
{
	const struct smbrdma_credits *credits = &end->credits;
	u32 accounted = peer->credits.send + peer->in_flight;

	for (int i = 0; i < end->in_flight; i++)
		accounted += end->wire[i] & GRANT_MASK;
	assert_int_equal(credits->held, accounted);
	assert_int_equal(credits->held + credits->spare + end->unread, credits->buffers);
	assert_in_range(credits->buffers, credits->window + 1,
			max(credits->limit, SMBRDMA_MIN_WINDOW) + 1 + credits->lent);
	assert_true(credits->lent <= end->loans);
	/* The data path skips these questions on the strength of the quick ones. */
	if (smbrdma_credits_plentiful(credits))
		assert_false(smbrdma_credits_grant_due(credits));
	if (smbrdma_credits_at_ease(credits))
		assert_false(smbrdma_credits_withheld(credits) ||
			     smbrdma_credits_cramped(credits) ||
			     smbrdma_credits_recall_due(credits));
	/* The receive queue has no room for more. */
	assert_true(credits->held <= max(credits->limit, SMBRDMA_MIN_WINDOW) + 1);
}

/* What must be true of @end once the transport has done all that it can by itself */
static void check_at_rest(const struct state *state, const struct end *end, const struct end *peer)
{
	const struct smbrdma_credits *credits = &end->credits;
	bool may_lend = credits->lent < min(end->loans, SMBRDMA_MAX_RELIEF_LOAN) &&
			!credits->loan_refused;

	if (peer->unread)
		return;
	if (may_lend && end->has_data)
		fail_in(state, "a send waits for the sender's own reader");
	if (may_lend && credits->relief && !credits->held)
		fail_in(state, "a starved peer gets no relief");
	if (credits->insist && !end->unread && credits->held > credits->window + 1)
		fail_in(state, "the peer keeps surplus credits");
}

static void check_state(const struct state *state)
{
	const struct smbrdma_credits *a = &state->ends[0].credits, *b = &state->ends[1].credits;

	check_books(&state->ends[0], &state->ends[1]);
	check_books(&state->ends[1], &state->ends[0]);
	if (state->ends[0].in_flight || state->ends[1].in_flight || can_move(state, SHED))
		return;

	check_at_rest(state, &state->ends[0], &state->ends[1]);
	check_at_rest(state, &state->ends[1], &state->ends[0]);
	if (smbrdma_credits_can_send(a) && smbrdma_credits_can_send(b))
		return;
	if (!state->ends[0].unread && !state->ends[1].unread)
		fail_in(state, "deadlock");
	/* Timers rely on this to tell a starved peer from a dead one. */
	if ((!a->send || !b->send) && !smbrdma_credits_withheld(a) && !smbrdma_credits_withheld(b))
		fail_in(state, "an end has no credit, and neither blames its reader");
}

/* As negotiation leaves them: end 0 has accepted, and granted end 1 its first credits. */
static struct state negotiated(u32 limit0, u32 asks0, u32 limit1, u32 asks1)
{
	struct state state;

	memset(&state, 0, sizeof(state));
	state.ends[0].asks = asks0;
	state.ends[1].asks = asks1;
	smbrdma_credits_init(&state.ends[0].credits, limit0, asks1, 0);
	smbrdma_credits_init(&state.ends[1].credits, limit1, asks0,
			     smbrdma_credits_first_grant(&state.ends[0].credits));
	return state;
}

/* A state of a window below 8, exactly, in 16 bytes an end */
struct packed {
	struct {
		uint8_t send, held, spare, unread, lent, flags, in_flight, wire[9];
	} ends[2];
};

struct search {
	struct state start;
	enum move last_move;
	struct packed *states;
	enum {
		UNVISITED,
		ON_PATH,
		SETTLES
	} * marks;
	uint32_t *table; /* indices into @states, plus one */
	uint32_t count;
};

static struct packed pack(const struct state *state)
{
	struct packed packed = {};

	for (int side = 0; side < 2; side++) {
		const struct end *end = &state->ends[side];
		typeof(&packed.ends[0]) out = &packed.ends[side];

		assert_false(end->credits.pressed);
		out->send = end->credits.send;
		out->held = end->credits.held;
		out->spare = end->credits.spare;
		out->unread = end->unread;
		out->lent = end->credits.lent;
		out->flags = end->has_data | end->has_probe << 1 | end->owes_answer << 2 |
			     end->credits.relief << 3 | end->credits.loan_refused << 4 |
			     end->credits.prompts << 5;
		out->in_flight = end->in_flight;
		for (int i = 0; i < end->in_flight; i++)
			out->wire[i] = (end->wire[i] & 0xf) | end->wire[i] >> 8 << 4;
	}
	return packed;
}

static struct state unpack(const struct search *search, uint32_t index)
{
	struct state state = search->start;

	for (int side = 0; side < 2; side++) {
		typeof(&search->states->ends[0]) in = &search->states[index].ends[side];
		struct end *end = &state.ends[side];

		end->credits.send = in->send;
		end->credits.held = in->held;
		end->credits.spare = in->spare;
		end->unread = in->unread;
		end->credits.buffers = in->held + in->spare + in->unread;
		end->credits.lent = in->lent;
		end->credits.relief = in->flags & 8;
		end->credits.loan_refused = in->flags & 16;
		end->credits.prompts = in->flags >> 5;
		end->has_data = in->flags & 1;
		end->has_probe = in->flags & 2;
		end->owes_answer = in->flags & 4;
		end->in_flight = in->in_flight;
		for (int i = 0; i < in->in_flight; i++)
			end->wire[i] = (in->wire[i] & 0xf) | in->wire[i] >> 4 << 8;
	}
	return state;
}

static uint32_t find_or_add(struct search *search, const struct state *state)
{
	struct packed packed = pack(state);
	uint64_t words[sizeof(packed) / 8], hash = 0;
	uint32_t slot;

	memcpy(words, &packed, sizeof(words));
	for (size_t i = 0; i < sizeof(words) / 8; i++)
		hash = (hash ^ hash >> 29 ^ words[i]) * 0x9e3779b97f4a7c15;
	for (slot = (hash >> 32) % TABLE_SLOTS; search->table[slot];
	     slot = (slot + 1) % TABLE_SLOTS)
		if (!memcmp(&search->states[search->table[slot] - 1], &packed, sizeof(packed)))
			return search->table[slot] - 1;

	assert_true(search->count < TABLE_SLOTS / 2);
	search->states[search->count] = packed;
	search->table[slot] = ++search->count;
	return search->count - 1;
}

/*
 * Follows the moves that need no application depth first, so that a cycle of
 * them shows as a state that is on the path. The rest only yield new states.
 */
static void visit(struct search *search, uint32_t index)
{
	struct state state = unpack(search, index), next = state;

	if (search->marks[index] == ON_PATH)
		fail_in(&state, "the pair never falls silent");
	if (search->marks[index] == SETTLES)
		return;

	check_state(&state);
	search->marks[index] = ON_PATH;
	for (enum move move = 0; move <= search->last_move; move++) {
		for (int side = 0; side < 2; side++) {
			uint32_t found;

			if (!make_move(&next, side, move))
				continue;
			found = find_or_add(search, &next);
			if (move <= READ)
				visit(search, found);
			next = state;
		}
	}
	search->marks[index] = SETTLES;
}

static void explore(struct state start, enum move last_move)
{
	struct search search = {
		.start = start,
		.last_move = last_move,
		.states = calloc(TABLE_SLOTS / 2, sizeof(*search.states)),
		.marks = calloc(TABLE_SLOTS / 2, sizeof(*search.marks)),
		.table = calloc(TABLE_SLOTS, sizeof(*search.table)),
	};

	assert_true(search.states && search.marks && search.table);
	find_or_add(&search, &start);
	for (uint32_t index = 0; index < search.count; index++)
		visit(&search, index);
	print_message("# limits %u and %u: %u states\n", start.ends[0].credits.limit,
		      start.ends[1].credits.limit, search.count);
	free(search.states);
	free(search.marks);
	free(search.table);
}

static void every_order_of_data(void **unused)
{
	const u32 pairs[][2] = { { 1, 1 }, { 2, 2 }, { 3, 3 }, { 4, 4 },
				 { 5, 5 }, { 1, 6 }, { 6, 2 } };

	(void)unused;
	for (size_t i = 0; i < sizeof(pairs) / sizeof(*pairs); i++)
		explore(negotiated(pairs[i][0], 255, pairs[i][1], 255), WRITE);
}

static void every_order_of_data_and_keepalives(void **unused)
{
	(void)unused;
	explore(negotiated(255, 1, 255, 1), PROBE);
}

static void every_order_of_loans_and_relief(void **unused)
{
	struct state state = negotiated(3, 255, 3, 255);

	(void)unused;
	state.ends[0].loans = 2;
	explore(state, RELIEVE);
	state.ends[0].loans = state.ends[1].loans = 1;
	explore(state, RELIEVE);
}

/* As after a burst: @end has left its peer @surplus credits more than the window. */
static void overgrant(struct end *end, struct end *peer, u32 surplus)
{
	struct smbrdma_credits *credits = &end->credits;

	credits->held = peer->credits.send = credits->window + surplus;
	credits->spare = 1;
	credits->buffers = credits->held + 1;
}

static void every_order_of_recalls(void **unused)
{
	struct state state = negotiated(7, 3, 7, 3);

	(void)unused;
	overgrant(&state.ends[0], &state.ends[1], 3);
	explore(state, WRITE);
	state.ends[0].credits.insist = true;
	explore(state, WRITE);
	overgrant(&state.ends[1], &state.ends[0], 4);
	state.ends[1].credits.insist = true;
	explore(state, READ);
}

static void settle(struct state *state)
{
	for (int steps = 0; can_move(state, READ); steps++) {
		assert_true(steps < 10000);
		make_move(state, random() % 2, random() % (READ + 1));
		check_state(state);
	}
}

/* The timers run on, with no traffic. */
static void expect_memory_back(struct state *state)
{
	for (int tick = 0; tick < 5; tick++) {
		for (int side = 0; side < 2; side++)
			if (smbrdma_credits_may_decay(&state->ends[side].credits))
				make_move(state, side, DECAY);
		settle(state);
	}
	for (int side = 0; side < 2; side++)
		assert_true(state->ends[side].credits.buffers <= SMBRDMA_FIRST_WINDOW + 2);
}

/* Windows that grow and decay have too many states, so these are sampled. */
static void random_orders_with_changing_windows(void **unused)
{
	unsigned int grown = 0, shrunk = 0, lent = 0;

	(void)unused;
	srandom(1);
	for (int run = 0; run < 300; run++) {
		struct state state = negotiated(1 + random() % 64, 1 + random() % 80,
						1 + random() % 64, 1 + random() % 80);

		state.ends[0].loans = random() % 100;
		state.ends[1].loans = random() % 100;
		for (int phase = 0; phase < 10; phase++) {
			/* Leaving out some moves for a while builds up long queues. */
			unsigned long bits = random(), left_out = bits & random();

			if (random() % 4 == 0)
				state.ends[random() % 2].asks = 1 + random() % 80;
			for (int step = 0; step < 600; step++) {
				int choice = random() % (2 * NR_MOVES);
				u32 window = state.ends[0].credits.window;

				if (!(left_out >> choice & 1))
					make_move(&state, choice % 2, choice / 2);
				check_state(&state);
				grown += state.ends[0].credits.window > window;
				shrunk += state.ends[0].credits.window < window;
			}
			lent += state.ends[0].credits.lent;
		}
		settle(&state);
		expect_memory_back(&state);
	}
	assert_true(grown > 100 && shrunk > 100 && lent > 100);
}

/* Two ends with a delay between them. Each can send once a tick, and reads at once. */
struct link {
	struct state state;
	unsigned int delay, now;
	bool sent_at[2][128];
	u32 granted_at[2][256];
	unsigned int to_send[2], arrived[2];
};

static void tick(struct link *link)
{
	for (int side = 0; side < 2; side++) {
		bool *in_flight = &link->sent_at[side][link->now % link->delay];
		u32 *granted = &link->granted_at[side][link->now % (2 * link->delay)];
		struct end *end = &link->state.ends[side];

		smbrdma_credits_delivered(&end->credits, *granted);
		if (*in_flight)
			make_move(&link->state, side, DELIVER);
		link->arrived[!side] += make_move(&link->state, !side, READ);
		make_move(&link->state, !side, GROW);
		if (link->to_send[side] && raise_flag(&end->has_data))
			link->to_send[side]--;
		*in_flight = send_one(end);
		*granted = *in_flight ? end->wire[end->in_flight - 1] & GRANT_MASK : 0;
		while (make_move(&link->state, side, SHED))
			;
		if (link->now % (20 * link->delay) == 0)
			make_move(&link->state, side, DECAY);
	}
	link->now++;
	check_state(&link->state);
}

/*
 * End 1 keeps @depth requests outstanding, or with 0 sends a stream that has no replies. Returns
 * how many arrive in a round trip, once the windows have adapted.
 */
static unsigned int run_link(struct link *link, unsigned int depth)
{
	unsigned int before = 0;

	link->state = negotiated(255, 255, 255, 255);
	link->to_send[1] = depth ?: UINT32_MAX;
	while (link->now < 200 * link->delay) {
		unsigned int requests = link->arrived[0], replies = link->arrived[1];

		if (link->now == 100 * link->delay)
			before = requests;
		tick(link);
		if (depth) {
			link->to_send[0] += link->arrived[0] - requests;
			link->to_send[1] += link->arrived[1] - replies;
		}
	}
	return (link->arrived[0] - before) / 50;
}

static void window_grows_with_the_round_trip(void **unused)
{
	(void)unused;
	for (unsigned int delay = 4; delay <= 64; delay *= 2) {
		struct link stream = { .delay = delay }, requests = { .delay = delay };

		assert_true(run_link(&stream, 0) >= 2 * delay * 9 / 10);
		assert_true(stream.state.ends[0].credits.window <= 16 * delay);
		assert_true(run_link(&requests, delay) >= delay * 3 / 4);
	}
}

static void window_stays_small_for_few_requests_at_any_distance(void **unused)
{
	(void)unused;
	for (unsigned int depth = 1; depth <= 3; depth++) {
		struct link link = { .delay = 64 };

		assert_true(run_link(&link, depth) >= depth - 1 && link.arrived[0] > 50);
		assert_int_equal(link.state.ends[0].credits.window, SMBRDMA_FIRST_WINDOW);
		assert_int_equal(link.state.ends[1].credits.window, SMBRDMA_FIRST_WINDOW);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_order_of_data),
		cmocka_unit_test(every_order_of_data_and_keepalives),
		cmocka_unit_test(every_order_of_loans_and_relief),
		cmocka_unit_test(every_order_of_recalls),
		cmocka_unit_test(random_orders_with_changing_windows),
		cmocka_unit_test(window_grows_with_the_round_trip),
		cmocka_unit_test(window_stays_small_for_few_requests_at_any_distance),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
