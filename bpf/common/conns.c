// SPDX-License-Identifier: GPL-2.0
/* A sorted array of the connections that a tool has seen. */
#include "conns.h"

#include <stdlib.h>
#include <string.h>

#include "output.h"

static struct conn **conns;
static size_t nr_conns, room, conn_size;

void conns_init(size_t data_size)
{
	conn_size = sizeof(struct conn) + data_size;
}

static size_t first_at_least(__u64 id)
{
	size_t low = 0, high = nr_conns;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (conns[middle]->info.id < id)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct conn *conns_find(__u64 id)
{
	struct conn *conn = conns_at(first_at_least(id));

	return conn && conn->info.id == id ? conn : NULL;
}

struct conn *conns_get(__u64 id)
{
	struct conn *known = conns_find(id);
	size_t index;

	if (known)
		return known;
	index = first_at_least(id);
	if (nr_conns == room) {
		room = room * 2 + 64;
		conns = checked(reallocarray(conns, room, sizeof(*conns)));
	}
	/* IDs only grow, so a new connection nearly always goes at the end. */
	memmove(conns + index + 1, conns + index, (nr_conns++ - index) * sizeof(*conns));
	conns[index] = checked(calloc(1, conn_size));
	conns[index]->info.id = id;
	return conns[index];
}

struct conn *conns_at(size_t index)
{
	return index < nr_conns ? conns[index] : NULL;
}

void conns_forget_ended(void)
{
	size_t kept = 0;

	for (size_t i = 0; i < nr_conns; i++) {
		if (conns[i]->ended && !conns[i]->in_summary)
			free(conns[i]);
		else
			conns[kept++] = conns[i];
	}
	nr_conns = kept;
}
