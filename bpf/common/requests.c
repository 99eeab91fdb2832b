// SPDX-License-Identifier: GPL-2.0
/* Finds the pending SMB requests, and describes a request in JSON. */
#include "requests.h"

#include <err.h>
#include <stdlib.h>

#include "ctl/lib/netlink.h"

#include "tool.h"

size_t requests_pending(__u64 min_nsec, struct event **requests)
{
	struct netlink *nl = checked(netlink_open());
	struct request_record *records;
	int count = netlink_list_requests(nl, min_nsec, &records);
	__u64 now = monotonic_nsec();
	size_t kept = 0;

	if (count < 0) {
		warnx("pending requests are left out: %s", netlink_error(nl));
		count = 0;
	}
	*requests = checked(calloc(count + 1, sizeof(**requests)));
	for (const struct request_record *one = records; count--; one++) {
		/* A tool knows only of the connections that match its filter. */
		if (!conns_find(one->conn))
			continue;
		(*requests)[kept++] = (struct event){
			.type = EVENT_REQUEST,
			.kind = one->command,
			.time = now,
			.conn = one->conn,
			.nsec = one->nsec,
			.request = { one->message_id, one->server_nsec, 0, one->bytes, one->flags },
		};
	}
	free(records);
	netlink_close(nl);
	return kept;
}

void put_request(struct json_object *object, const struct event *request, bool ongoing)
{
	__u32 flags = request->request.flags;
	bool served = flags & SMBRDMA_REQUEST_SERVED;
	bool answered = !ongoing && !(flags & SMBRDMA_REQUEST_UNANSWERED);

	json_set_text(object, "command", command_name(request->kind));
	json_set_text(object, "side", smb_role_name(role_of_request(flags)));
	json_set_number(object, "message-id", request->request.message_id);
	json_set_number(object, "bytes", request->request.bytes);
	json_set_number(object, "nsec", request->nsec);
	json_set_number_if(object, "server-nsec", request->request.server_nsec, served);
	json_set_number_if(object, "transport-nsec", request->nsec - request->request.server_nsec,
			   served);
	json_set_flag(object, "ongoing", ongoing);
	json_set_flag(object, "interim", flags & SMBRDMA_REQUEST_INTERIM);
	json_set_number_if(object, "status", request->request.status, answered);
	json_set_flag(object, "error", flags & SMBRDMA_REQUEST_FAILED);
}
