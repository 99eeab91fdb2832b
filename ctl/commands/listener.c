// SPDX-License-Identifier: GPL-2.0
/* "listener list" and "listener release": the module's listeners and their endpoints. */
#include <unistd.h>

#include "command.h"
#include "describe.h"

#define RELEASE_SECONDS 5
#define POLL_USEC 20000
/*
 * Clients connect again at once. The address must outlast that attempt, which is then refused: one
 * that nothing answers lasts until the client's time-out.
 */
#define REFUSAL_USEC 250000

struct release {
	struct smbrdma_address address;
	int connections; /* negative if the release failed */
};

const struct view listener_table[] = {
	{ "ID", "id", STYLE_NUMBER, .rows = "endpoints" },
	{ "ADDRESS", "local", .style = STYLE_ADDRESS },
	{ "MAPPED-PORT", "mapped-port", STYLE_NUMBER, .optional = true },
	{ "INTERFACE", .path = "interface" },
	{ "DEVICE", .path = "device" },
	{ "TRANSPORT", .path = "transport" },
	{ "STATE", .path = "state" },
	{ "REQUESTS", "requests", .style = STYLE_NUMBER },
	{ "REFUSED", "refused", .style = STYLE_NUMBER },
	{ "OWNER", "owner", .style = STYLE_OWNER },
	{ "ERROR", "error", .optional = true },
	{},
};

static int listener_list(const struct call *call)
{
	struct json_object *listeners = describe_all_listeners(call->nl);

	if (!listeners)
		return fail_netlink(call);
	print_table(listener_table, listeners);
	return EXIT_SUCCESS;
}

/* Returns how many connections of @address the module still has, or a negative errno. */
static int count_accepted(struct netlink *nl, const struct smbrdma_address *address)
{
	struct conn_record *conns;
	int total = netlink_list_conns(nl, &conns), count = 0;

	for (int i = 0; i < total; i++)
		count += conns[i].info.role == SMBRDMA_ROLE_ACCEPTOR &&
			 address_same_host(&conns[i].info.local, address);
	free(conns);
	return total < 0 ? total : count;
}

static int begin_release(const struct call *call, struct release *release)
{
	release->connections = count_accepted(call->nl, &release->address);
	if (release->connections >= 0 && netlink_release_address(call->nl, &release->address))
		release->connections = -1;
	return release->connections < 0 ? fail_netlink(call) : EXIT_SUCCESS;
}

/* A connection stays listed until its peer has answered the disconnect, or has had time to. */
static int finish_release(const struct call *call, const struct release *release, uint64_t deadline)
{
	static const struct view view[] = {
		{ "released", .path = "address" },
		{ "connections", .path = "connections" },
		{},
	};
	struct json_object *result;
	int left;

	while ((left = count_accepted(call->nl, &release->address)) > 0) {
		if (monotonic_nsec() > deadline)
			return fail("%d connections of %s are still closing after %d s", left,
				    address_text(&release->address), RELEASE_SECONDS);
		usleep(POLL_USEC);
	}
	if (left < 0)
		return fail_netlink(call);

	result = json_new_object();
	json_set_text(result, "address", address_text(&release->address));
	json_set_number(result, "connections", release->connections);
	print_event(view, result);
	return EXIT_SUCCESS;
}

static int release_all(const struct call *call, struct release *releases)
{
	uint64_t deadline = monotonic_nsec() + RELEASE_SECONDS * 1000000000ULL;
	int status = EXIT_SUCCESS;
	bool had_clients = false;

	for (int i = 0; i < call->arg_count; i++)
		status |= begin_release(call, &releases[i]);
	for (int i = 0; i < call->arg_count; i++) {
		if (releases[i].connections >= 0)
			status |= finish_release(call, &releases[i], deadline);
		had_clients |= releases[i].connections > 0;
	}
	if (had_clients)
		usleep(REFUSAL_USEC);
	return status;
}

static int listener_release(const struct call *call)
{
	struct release *releases = checked(calloc(call->arg_count, sizeof(*releases)));
	int status = EXIT_SUCCESS;
	struct error error;

	for (int i = 0; i < call->arg_count && !status; i++) {
		if (address_parse(call->args[i], &releases[i].address, &error))
			status = fail_usage(call->command, "%s", error.text);
		else if (releases[i].address.port)
			status = fail_usage(call->command,
					    "leave out the port of %s: all are released",
					    address_text(&releases[i].address));
	}
	status = status ?: release_all(call, releases);
	free(releases);
	return status;
}

const struct command listener_list_command = {
	.name = "listener",
	.verb = "list",
	.summary = "List the listeners and the addresses that they serve",
	.details =
		"A listener has a row for each of its addresses that has an RDMA device, and is\n"
		"\"waiting\" while there is none. REQUESTS and REFUSED count the whole listener.\n"
		"MAPPED-PORT is the TCP port to which iwpmd has moved an iWARP listener.\n",
	.examples = "  " PROGRAM " listener list\n",
	.run = listener_list,
};

const struct command listener_release_command = {
	.name = "listener",
	.verb = "release",
	.args = "ADDRESS...",
	.min_args = 1,
	.max_args = ANY_NUMBER,
	.summary = "Disconnect the clients of an address that is about to move",
	.details =
		"Run it just before removing the address: on RoCE, clients cannot be told afterwards.\n"
		"Every listener refuses the address for 30 s, or until it is added again. The\n"
		"event script 09.smbdirect does this for CTDB.\n",
	.examples = "  " PROGRAM
		    " listener release 192.0.2.100 && ip address del 192.0.2.100/24 dev eth0\n",
	.run = listener_release,
};
