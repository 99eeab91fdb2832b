// SPDX-License-Identifier: GPL-2.0
/* The server's side of "selftest": receives orders, and answers each. */
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "host.h"
#include "lib/socket.h"
#include "lib/units.h"
#include "obey.h"

#define MAX_LIFE_SECONDS 3600

struct servant {
	struct actor actor;
	struct smbrdma_info info;
	struct netlink *nl;
	char *description; /* made when it is first asked for */
	struct {
		struct perf_order order;
		struct smbrdma_descriptor descriptors[SMBRDMA_MAX_REGIONS];
	} input;
};

static int answer(struct perf_link *link, enum perf_outcome outcome, uint32_t value,
		  const void *data, size_t size)
{
	const struct perf_answer head = { htole32(outcome), htole32(value) };

	return perf_send(link, &head, sizeof(head), data, size);
}

/* Tells the client of @err if it can, and keeps the link's text for the log. */
static int answer_failure(const struct perf_link *link, int err)
{
	struct perf_link copy = *link;
	enum perf_outcome outcome = PERF_FAILED;

	if (err == -EBADMSG)
		outcome = PERF_WRONG_DATA;
	else if (err == -ENOMEM)
		outcome = PERF_NO_MEMORY;
	answer(&copy, outcome, 0, link->error.text, strnlen(link->error.text, PERF_MAX_TEXT));
	return err;
}

static int describe(struct servant *servant, uint64_t from)
{
	size_t length;

	if (!servant->description) {
		struct json_object *host = describe_host(servant->nl, &servant->info);

		servant->description = checked(strdup(checked(
			(char *)json_object_to_json_string_ext(host, JSON_C_TO_STRING_PLAIN))));
		json_object_put(host);
	}
	length = strlen(servant->description);
	from = MIN(from, length);
	return answer(servant->actor.link, PERF_DONE, length, servant->description + from,
		      MIN(length - from, PERF_MAX_TEXT));
}

/* Looks among the live connections first: one that ends meanwhile is then in the history. */
static bool find_conn(struct netlink *nl, uint64_t id, struct conn_record *conn)
{
	struct conn_record *history;
	bool found = false;
	int count;

	if (!netlink_get_conn(nl, id, conn))
		return true;
	count = netlink_list_history(nl, &history);
	for (int i = 0; i < count && !found; i++) {
		*conn = history[i];
		found = conn->info.id == id;
	}
	free(history);
	return found;
}

/* A client learns nothing of the connections of other hosts. */
static int recall(struct servant *servant, uint64_t id)
{
	struct conn_record conn;
	bool known = find_conn(servant->nl, id, &conn) &&
		     address_same_host(&conn.info.peer, &servant->info.peer);

	return answer(servant->actor.link, PERF_DONE, known ? conn.info.reason : PERF_FORGOTTEN,
		      NULL, 0);
}

static int receive_order(struct servant *servant, struct order *order)
{
	const struct perf_order *wire = &servant->input.order;
	struct actor *actor = &servant->actor;
	int size = perf_receive(actor->link, &servant->input, sizeof(*wire),
				sizeof(servant->input));

	if (size < 0)
		return size;
	*order = (struct order){
		.verb = le32toh(wire->verb),
		.access = le32toh(wire->access),
		.layout = { .size = le32toh(wire->size),
			    .offset = le32toh(wire->offset),
			    .pieces = le32toh(wire->pieces),
			    .skip = le32toh(wire->skip) },
		.number = le64toh(wire->number),
	};
	actor->descriptor_count = (size - sizeof(*wire)) / sizeof(*actor->descriptors);
	memcpy(actor->descriptors, servant->input.descriptors,
	       actor->descriptor_count * sizeof(*actor->descriptors));
	return 0;
}

static int obey_one(struct servant *servant)
{
	struct actor *actor = &servant->actor;
	struct order order;
	int err = receive_order(servant, &order);

	if (err)
		return err;
	if (order.verb == PERF_DO_DESCRIBE)
		return describe(servant, order.number);
	if (order.verb == PERF_DO_RECALL)
		return recall(servant, order.number);
	err = actor_do(actor, &order);
	if (err)
		return answer_failure(actor->link, err);
	if (order.verb != PERF_DO_OFFER)
		actor->descriptor_count = 0;
	return answer(actor->link, PERF_DONE, 0, actor->descriptors,
		      actor->descriptor_count * sizeof(*actor->descriptors));
}

static int obey_all(struct servant *servant)
{
	uint64_t end = monotonic_nsec() + MAX_LIFE_SECONDS * NSEC_PER_SEC;
	struct perf_link *link = servant->actor.link;
	int err = socket_read_info(link->fd, &servant->info, &link->error);

	err = err   ?:
		      perf_send(link, &(__le64){ htole64(servant->info.id) }, sizeof(__le64), NULL,
				0);
	while (!err) {
		uint64_t silence = monotonic_nsec() + PERF_SILENCE_SECONDS * NSEC_PER_SEC;

		link->deadline = MIN(silence, end);
		err = obey_one(servant);
	}
	return err;
}

int obey_orders(struct perf_link *link)
{
	struct servant *servant = calloc(1, sizeof(*servant));
	int err;

	if (servant)
		servant->nl = netlink_open();
	if (!servant || !servant->nl) {
		free(servant);
		return error_set(&link->error, ENOMEM, "out of memory");
	}
	servant->actor.link = link;
	err = obey_all(servant);
	if (err == -EAGAIN)
		perf_abort_on_close(link);
	/* The pages stay pinned, and so safe from reuse, until the caller closes the socket. */
	actor_reset(&servant->actor);
	netlink_close(servant->nl);
	free(servant->description);
	free(servant);
	/* Some checks end the connection on purpose, and the client reports those that do not. */
	return perf_has_ended(link) ? 0 : err;
}
