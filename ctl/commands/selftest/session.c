// SPDX-License-Identifier: GPL-2.0
/* The connection to the server: makes it, gives orders over it, and records how it fails. */
#include <endian.h>
#include <errno.h>
#include <json_visit.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/escape.h"
#include "lib/names.h"
#include "lib/socket.h"
#include "lib/units.h"
#include "selftest.h"

#define MAX_JSON_DEPTH 8

struct reply {
	struct perf_answer head;
	uint8_t data[SMBRDMA_MAX_REGIONS * sizeof(struct smbrdma_descriptor)];
};

void session_close(struct selftest *test, bool abort)
{
	if (test->link.fd < 0)
		return;
	if (abort)
		perf_abort_on_close(&test->link);
	close(test->link.fd);
	test->link.fd = -1;
}

int session_fail(struct selftest *test, int err)
{
	struct smbrdma_info info = {};

	socket_get_info(test->link.fd, &info);
	session_close(test, true);
	test->failure = (struct failure){
		.code = err,
		.reasons[CLIENT] = info.reason,
		.info = info,
		.server_id = test->server_id,
		.error = test->link.error,
	};
	if ((err == -EAGAIN || err == -ETIMEDOUT) && monotonic_nsec() >= test->deadline)
		test->failure.code = error_set(&test->failure.error, ETIME, "--time ran out");
	return test->failure.code;
}

int session_begin_step(struct selftest *test)
{
	uint64_t now = monotonic_nsec();

	test->link.deadline = MIN(now + test->timeout, test->deadline);
	return now < test->deadline ? 0 : session_fail(test, -EAGAIN);
}

static int fail_to_connect(struct selftest *test, int err)
{
	err = session_fail(test, err);
	test->failure.connecting = true;
	test->unreachable = err != -ETIME;
	return err;
}

static int set_time(int fd, enum smbrdma_setting setting, uint64_t nsec)
{
	uint64_t msec = MAX(howmany(nsec, NSEC_PER_MSEC), setting_specs[setting].minimum);

	return socket_set_option(fd, SOL_SMBRDMA, setting, msec);
}

int session_dial(struct selftest *test)
{
	struct perf_link *link = &test->link;
	uint64_t now = monotonic_nsec();
	int err = session_begin_step(test);

	if (err)
		return err;
	actor_reset(&test->actor);
	test->server_id = 0;
	err = socket_open(test->server->family, IPPROTO_SMBRDMA, 0, &link->error);
	if (err < 0)
		return fail_to_connect(test, err);
	link->fd = err;
	/* Registering memory has no deadline of its own, so keepalives end it if the peer is silent. */
	if (set_time(link->fd, SMBRDMA_SETTING_CONNECT_TIMEOUT, link->deadline - now) ||
	    set_time(link->fd, SMBRDMA_SETTING_KEEPALIVE_INTERVAL, test->timeout) ||
	    socket_connect(link->fd, test->server)) {
		if (errno == ENETUNREACH)
			err = error_set(&link->error, errno, "%s",
					reason_meaning(SMBRDMA_REASON_NO_ROUTE));
		else
			err = socket_explain(link->fd, errno, &link->error);
		return fail_to_connect(test, err);
	}
	test->unreachable = false;
	if (!test->info.id)
		socket_get_info(link->fd, &test->info);
	return session_begin_step(test);
}

static int greet(struct selftest *test)
{
	const struct perf_hello hello = { .magic = PERF_MAGIC, .mode = htole32(PERF_ORDERS) };
	struct perf_link *link = &test->link;
	struct perf_welcome welcome = {};
	__le64 id = 0;
	int err = perf_send(link, &hello, sizeof(hello), NULL, 0);

	err = err ?: perf_receive(link, &welcome, sizeof(welcome), sizeof(welcome));
	if (err < 0)
		return err;
	if (memcmp(welcome.magic, hello.magic, sizeof(hello.magic)))
		return error_set(&link->error, EPROTO, "the peer is not a perf server");
	if (!strncmp(welcome.refusal, PERF_UNKNOWN_REQUEST, sizeof(welcome.refusal)) &&
	    !test->hosts[SERVER]) {
		test->old_server = true;
		session_close(test, true);
		return 0;
	}
	if (*welcome.refusal)
		return error_set(&link->error, EBUSY, "the server says: %.*s",
				 (int)sizeof(welcome.refusal), welcome.refusal);
	err = perf_receive(link, &id, sizeof(id), sizeof(id));
	test->server_id = le64toh(id);
	return MIN(err, 0);
}

int session_open(struct selftest *test)
{
	int err;

	if (test->link.fd >= 0 || test->old_server)
		return 0;
	err = session_dial(test);
	if (err)
		return err;
	err = greet(test);
	return err ? fail_to_connect(test, err) : 0;
}

static int send_order(struct selftest *test, const struct order *order)
{
	bool transfer = order->verb == PERF_DO_READ || order->verb == PERF_DO_WRITE ||
			order->verb == PERF_DO_WRITE_INVALIDATE;
	const struct actor *actor = &test->actor;
	const struct perf_order wire = {
		.verb = htole32(order->verb),
		.access = htole32(order->access),
		.size = htole32(order->layout.size),
		.offset = htole32(order->layout.offset),
		.pieces = htole32(order->layout.pieces),
		.skip = htole32(order->layout.skip),
		.number = htole64(order->number),
	};

	return perf_send(&test->link, &wire, sizeof(wire), actor->descriptors,
			 transfer ? actor->descriptor_count * sizeof(*actor->descriptors) : 0);
}

/* Returns the size of the reply's data. */
static int receive_reply(struct selftest *test, struct reply *reply)
{
	int size = perf_receive(&test->link, reply, sizeof(reply->head), sizeof(*reply));
	uint32_t outcome;
	int code = EIO;

	if (size < 0)
		return size;
	size -= sizeof(reply->head);
	outcome = le32toh(reply->head.outcome);
	if (outcome == PERF_DONE)
		return size;
	if (outcome == PERF_WRONG_DATA)
		code = EBADMSG;
	else if (outcome == PERF_NO_MEMORY)
		code = ENOMEM;
	return error_set(&test->link.error, code, "the server says: %.*s", MIN(size, PERF_MAX_TEXT),
			 reply->data);
}

/* Gives the server @remote, carries out @local if there is one, and then takes the reply. */
static int exchange(struct selftest *test, const struct order *remote, const struct order *local,
		    struct reply *reply)
{
	int result = session_begin_step(test);

	if (result)
		return result;
	result = send_order(test, remote);
	if (!result && local)
		result = actor_do(&test->actor, local);
	result = result ?: receive_reply(test, reply);
	return result < 0 ? session_fail(test, result) : result;
}

static int act_alone(struct selftest *test, const struct order *order)
{
	int err = session_begin_step(test);

	if (err)
		return err;
	err = actor_do(&test->actor, order);
	return err ? session_fail(test, err) : 0;
}

int session_order(struct selftest *test, enum side side, const struct order *order,
		  const struct order *counterpart)
{
	const struct order *remote = side == SERVER ? order : counterpart;
	const struct order *local = side == SERVER ? counterpart : order;
	struct actor *actor = &test->actor;
	struct reply reply;
	int size;

	if (!remote)
		return act_alone(test, order);
	size = exchange(test, remote, local, &reply);
	if (size >= 0 && remote->verb == PERF_DO_OFFER) {
		actor->descriptor_count = size / sizeof(*actor->descriptors);
		memcpy(actor->descriptors, reply.data, size);
	}
	return MIN(size, 0);
}

int session_recall(struct selftest *test, uint64_t id, uint32_t *reason)
{
	const struct order order = { .verb = PERF_DO_RECALL, .number = id };
	struct reply reply = {};
	int size = session_open(test) ?: exchange(test, &order, NULL, &reply);

	if (size < 0)
		return size;
	*reason = le32toh(reply.head.value);
	return 0;
}

/* The server's JSON goes into the report, so it may hold only what ours could. */
static int make_safe(struct json_object *value, int flags __always_unused,
		     struct json_object *parent __always_unused, const char *key,
		     size_t *index __always_unused, void *context __always_unused)
{
	if (key && key[strspn(key, "abcdefghijklmnopqrstuvwxyz0123456789-")])
		return JSON_C_VISIT_RETURN_ERROR;
	if (json_object_is_type(value, json_type_double))
		return JSON_C_VISIT_RETURN_ERROR;
	if (json_object_is_type(value, json_type_string) &&
	    !json_object_set_string(value, escaped(json_object_get_string(value))))
		return JSON_C_VISIT_RETURN_ERROR;
	return JSON_C_VISIT_RETURN_CONTINUE;
}

static struct json_object *parse_description(const char *text, size_t length)
{
	struct json_tokener *tokener = checked(json_tokener_new_ex(MAX_JSON_DEPTH));
	struct json_object *host = json_tokener_parse_ex(tokener, text, length);

	json_tokener_free(tokener);
	if (json_object_is_type(host, json_type_object) && !json_c_visit(host, 0, make_safe, NULL))
		return host;
	json_object_put(host);
	return NULL;
}

int session_describe_server(struct selftest *test)
{
	struct order order = { .verb = PERF_DO_DESCRIBE };
	char text[PERF_MAX_DESCRIPTION];
	struct reply reply = {};

	do {
		int size = exchange(test, &order, NULL, &reply);

		if (size < 0)
			return size;
		if (!size || order.number + size > sizeof(text))
			break;
		memcpy(text + order.number, reply.data, size);
		order.number += size;
	} while (order.number < le32toh(reply.head.value));

	test->hosts[SERVER] = parse_description(text, order.number);
	if (test->hosts[SERVER])
		return 0;
	return session_fail(test, error_set(&test->link.error, EPROTO,
					    "the server's description of itself is malformed"));
}
