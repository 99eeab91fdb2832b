/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The state of a run of "selftest", and the parts that work on it.
 *
 * A function that returns an int gives 0 or a negative errno. On failure it has filled in
 * @failure and dropped the connection; the next step makes a new one.
 */
#ifndef CTL_COMMANDS_SELFTEST_SELFTEST_H
#define CTL_COMMANDS_SELFTEST_SELFTEST_H

#include "commands/perf/actor.h"
#include "lib/json.h"
#include "lib/netlink.h"

/* What precedes the payload in each fragment ([MS-SMBD] 2.2.3) */
#define FRAGMENT_HEADER 24
/* With its headers, a message or a transfer of this size fits a packet of the smallest MTU. */
#define SMALL_SIZE 200

#define CURE_FOR_MTU "give both hosts, and every switch port between them, the same MTU"

enum side {
	CLIENT,
	SERVER
};

/* As for "doctor". Any but STATUS_OK makes the command fail. */
enum status {
	STATUS_OK,
	STATUS_WARNING,
	STATUS_SKIPPED,
	STATUS_PROBLEM,
};

struct failure {
	int code; /* -EBADMSG: wrong data; -EAGAIN: a step timed out; -ETIME: the run did */
	bool connecting;
	uint32_t reasons[2]; /* why each side's connection ended, if it did and that is known */
	struct smbrdma_info info; /* the client's connection, as it was then */
	uint64_t server_id;
	struct error error;
};

struct selftest {
	struct netlink *nl;
	struct smbrdma_address addresses[MAX_RESOLVED_ADDRESSES], *server;
	int address_count;
	uint64_t timeout,
		deadline; /* in nanoseconds: the limit of a step, and the end of the run */

	struct perf_link link; /* its fd is -1 between connections */
	struct actor actor;
	uint64_t server_id; /* the server's ID of the connection */
	uint64_t seed;
	struct failure failure;

	struct smbrdma_info info; /* as negotiated */
	struct json_object *hosts[2]; /* from describe_host(); the server's may be NULL */
	bool old_server; /* it takes no orders, only the modes of "perf" */
	bool unreachable; /* the latest attempt to connect failed */
	uint32_t ceiling; /* if the path drops large packets, the most bytes that passed; else 0 */

	const char *check; /* the name of the check that is running */
	struct json_object *checks;
	enum status worst;
};

/* One message or RDMA transfer, with every byte verified */
struct trial {
	enum perf_verb verb; /* PERF_DO_SEND, PERF_DO_READ or PERF_DO_WRITE */
	enum side by;
	struct layout remote; /* the other side's memory; of a message, only the size counts */
	uint32_t local_offset;
	bool alone; /* send nothing with it that could share its packets */
};

static inline enum side other_side(enum side side)
{
	return side == CLIENT ? SERVER : CLIENT;
}

static inline const char *side_name(enum side side)
{
	return side == CLIENT ? "client" : "server";
}

/* session.c */
/* Gives the link a new deadline. */
int session_begin_step(struct selftest *test);
/* Connects, without a greeting. */
int session_dial(struct selftest *test);
/* Makes sure of a connection that takes orders. If it finds an old server, there is none. */
int session_open(struct selftest *test);
void session_close(struct selftest *test, bool abort);
/* Records @err, which the link explains, and drops the connection. Returns the failure's code. */
int session_fail(struct selftest *test, int err);
/* Has @side carry out @order and, unless it is NULL, the other side @counterpart meanwhile. */
int session_order(struct selftest *test, enum side side, const struct order *order,
		  const struct order *counterpart);
/* Asks why the server's connection @id ended: 0 if it has not, or PERF_FORGOTTEN. */
int session_recall(struct selftest *test, uint64_t id, uint32_t *reason);
/* Fills in hosts[SERVER]. */
int session_describe_server(struct selftest *test);

/* trial.c */
bool trial_is_possible(const struct selftest *test, const struct trial *trial);
int trial_run(struct selftest *test, const struct trial *trial);
/* As "the server's RDMA Read of 9 bytes"; it lasts until the end of the enclosing block. */
#define trial_text(trial) trial_format(trial, (char[TRIAL_TEXT_SIZE]){})
#define TRIAL_TEXT_SIZE 160
char *trial_format(const struct trial *trial, char *text);

/* results.c: each check adds exactly one result */
void result_add(struct selftest *test, enum status status, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void result_set_cure(struct selftest *test, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void result_set_reasons(struct selftest *test, const struct failure *failure);
/* Reports the latest failure as that of @what, with its reasons and a cure. */
void result_add_failure(struct selftest *test, const char *what);
void result_add_old_server(struct selftest *test, const char *what);

/* report.c: prints, and drops the results and the hosts */
void report_print(struct selftest *test, uint64_t elapsed);

/* The checks: connect.c, mtu.c, sizes.c and keys.c */
void check_negotiation(struct selftest *test);
void check_reconnection(struct selftest *test);
/* Whether the server turned the latest connection away for its MTU */
bool mtu_was_refused(const struct selftest *test);
void check_path_mtu(struct selftest *test);
void check_sizes_of(struct selftest *test, enum perf_verb verb, enum side by);
void check_descriptors(struct selftest *test);
void check_invalidation(struct selftest *test);
void check_deregistration(struct selftest *test);

#endif
