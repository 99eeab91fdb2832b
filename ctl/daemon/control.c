// SPDX-License-Identifier: GPL-2.0
/*
 * The client's side of the control socket. A request is one word and a newline.
 * The reply is a JSON object, followed by end of file; if it has "errno", the
 * request failed.
 */
#include <errno.h>
#include <json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/control.h"
#include "lib/runtime.h"

#define ANSWER_TIMEOUT_SEC 30

int control_address(struct sockaddr_un *address)
{
	size_t length;

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	length = snprintf(address->sun_path, sizeof(address->sun_path), "%s/control",
			  runtime_directory());
	return length < sizeof(address->sun_path) ? 0 : -ENAMETOOLONG;
}

static int exchange(int fd, const char *request, struct json_object **reply)
{
	const struct timeval timeout = { .tv_sec = ANSWER_TIMEOUT_SEC };
	struct sockaddr_un address;
	struct json_object *code;
	char line[32];
	int err;

	err = control_address(&address);
	if (err)
		return err;
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return errno == ENOENT || errno == ECONNREFUSED ? -ESRCH : -errno;
	if (send(fd, line, snprintf(line, sizeof(line), "%s\n", request), MSG_NOSIGNAL) < 0)
		return -errno;

	errno = 0;
	*reply = json_object_from_fd(fd);
	if (!*reply)
		return errno == EAGAIN ? -EAGAIN : -EPROTO;
	if (json_object_object_get_ex(*reply, "errno", &code))
		return -json_object_get_int(code);
	return 0;
}

/* *@reply may be set even if the request failed. */
static int ask(const char *request, struct json_object **reply)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	int err;

	*reply = NULL;
	if (fd < 0)
		return -errno;
	err = exchange(fd, request, reply);
	close(fd);
	return err == -EAGAIN ? -ETIMEDOUT : err;
}

int control_reload(bool dry_run, struct json_object **report)
{
	int err = ask(dry_run ? CONTROL_REQUEST_DRY_RUN : CONTROL_REQUEST_RELOAD, report);

	if (*report && (!err || err == -EINVAL)) {
		json_object_object_del(*report, "errno");
	} else {
		json_object_put(*report);
		*report = NULL;
	}
	return err;
}

int control_status(struct json_object **status)
{
	int err = ask(CONTROL_REQUEST_STATUS, status);

	if (err) {
		json_object_put(*status);
		*status = NULL;
	}
	return err;
}
