// SPDX-License-Identifier: GPL-2.0
/* "ping": negotiates SMB Direct with a server, and prints the parameters agreed. */
#include <errno.h>
#include <unistd.h>

#include "command.h"
#include "describe.h"
#include "lib/socket.h"
#include "lib/units.h"
#include "lib/util.h"

enum {
	OPTION_TIMEOUT
};

static const struct view ping_view[] = {
	{ "Server", "peer", .style = STYLE_ADDRESS },
	{ "From", "local", .style = STYLE_ADDRESS },
	{ "Device", .path = "device" },
	{ "Transport", .path = "transport" },
	{ "Negotiated in", "elapsed-nsec", .style = STYLE_NSEC },
	{ "Send size", "send-size", .style = STYLE_EXACT_BYTES },
	{ "Receive size", "receive-size", .style = STYLE_EXACT_BYTES },
	{ "Largest message", "max-send-message", .style = STYLE_EXACT_BYTES },
	{ "Largest RDMA transfer", "max-read-write-size", .style = STYLE_EXACT_BYTES },
	{ "Credits in hand", .path = "send-credits" },
	{ "Credits it asks for", .path = "peer-credit-target" },
	{ "RDMA read depth out", .path = "initiator-depth" },
	{ "RDMA read depth in", .path = "responder-resources" },
	{},
};

static int ping_address(const struct smbrdma_address *server, uint32_t timeout, struct error *error)
{
	uint64_t start = monotonic_nsec();
	int fd = socket_connect_rdma(server, timeout, error), err;
	uint64_t elapsed = monotonic_nsec() - start;
	struct json_object *result;
	struct smbrdma_info info;

	if (fd < 0)
		return fd;
	err = socket_read_info(fd, &info, error);
	close(fd);
	if (err)
		return err;
	result = describe_info(json_new_object(), &info);
	json_set_number(result, "elapsed-nsec", elapsed);
	print_record(ping_view, result);
	return 0;
}

static int ping(const struct call *call)
{
	const struct setting_spec *range = &setting_specs[SMBRDMA_SETTING_CONNECT_TIMEOUT];
	struct smbrdma_address servers[MAX_RESOLVED_ADDRESSES];
	struct error error;
	uint64_t timeout;
	int count;

	if (seconds_parse(call->options[OPTION_TIMEOUT] ?: "10", range->minimum, range->maximum,
			  &timeout, &error))
		return fail_option(call, OPTION_TIMEOUT, &error);
	count = address_resolve(call->args[0], servers, ARRAY_SIZE(servers), &error);
	if (count == -EINVAL)
		return fail_usage(call->command, "%s", error.text);
	for (int i = 0; i < count; i++)
		if (!ping_address(&servers[i], timeout, &error))
			return EXIT_SUCCESS;
	return fail("%s", error.text);
}

const struct command ping_command = {
	.name = "ping",
	.args = "HOST[:PORT]",
	.min_args = 1,
	.max_args = 1,
	.summary = "Negotiate with an SMB Direct server and print the result",
	.details = "It sends no SMB, so it needs no account. Without a port, the device decides:\n"
		   "445 on InfiniBand and RoCE, 5445 on iWARP.\n",
	.options = { [OPTION_TIMEOUT] = { "timeout", 'W', "TIME",
					  "give up after this long (10s)" } },
	.examples = "  " PROGRAM " ping fileserver\n"
		    "  " PROGRAM " ping '[2001:db8::1]:5445' --timeout 2s\n",
	.run = ping,
};
