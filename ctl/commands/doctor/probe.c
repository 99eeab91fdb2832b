// SPDX-License-Identifier: GPL-2.0
/* Sends an SMB2 NEGOTIATE to each of several servers, and sorts out what comes back. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/socket.h"
#include "lib/units.h"
#include "lib/util.h"
#include "probe.h"
#include "proto/smb2.h"

/* An SMB2 NEGOTIATE request ([MS-SMB2] 2.2.3) for dialects 3.0 and 3.0.2, with its length prefix. */
static const struct {
	uint8_t prefix[4];
	uint8_t header[SMB2_HEADER_SIZE];
	uint8_t structure_size[2], dialect_count[2], security_mode[2], reserved[6];
	uint8_t client_guid[16], start_time[8], dialects[4];
} request = {
	.prefix = { [3] = sizeof(request) - sizeof(request.prefix) },
	.header = { 0xfe, 'S', 'M', 'B', SMB2_HEADER_SIZE },
	.structure_size = { 36 },
	.dialect_count = { 2 },
	.security_mode = { 1 },
	.client_guid = "smbdirect doctor",
	.dialects = { 0x00, 0x03, 0x02, 0x03 },
};

void probes_add(struct probes *probes, const struct smbrdma_address *server, bool rdma,
		const void *section)
{
	probes->all = checked(reallocarray(probes->all, probes->count + 1, sizeof(*probes->all)));
	probes->all[probes->count++] =
		(struct probe){ .server = *server, .rdma = rdma, .section = section };
}

static void conclude(struct probe *probe, enum probe_result result, const char *what)
{
	probe->result = result;
	error_set(&probe->error, 0, "%s: %s", address_text(&probe->server), what);
}

/* Returns the socket, or -1 if the probe has failed already. */
static int start(struct probe *probe)
{
	int fd = probe->rdma ? socket_connect_rdma(&probe->server, SOCKET_NO_WAIT, &probe->error) :
			       socket_connect_tcp(&probe->server, &probe->error);

	if (fd < 0) {
		probe->code = -fd;
		if (!probe->rdma)
			conclude(probe, PROBE_UNREACHABLE, strerror(-fd));
		else if (fd == -ENETUNREACH)
			probe->reason = SMBRDMA_REASON_NO_ROUTE;
		return -1;
	}
	probe->code = ETIMEDOUT;
	error_set(&probe->error, 0, "%s: no connection within %d s", address_text(&probe->server),
		  PROBE_SECONDS);
	return fd;
}

/* Like receive_answer(), it returns whether the probe goes on. */
static bool send_request(struct probe *probe, int fd)
{
	struct smbrdma_info info = {};
	struct error why;

	if (send(fd, &request, sizeof(request), MSG_NOSIGNAL) >= 0) {
		conclude(probe, PROBE_SILENT, "the server takes connections, but does not answer");
		return true;
	}
	probe->code = errno;
	if (probe->rdma && !socket_get_info(fd, &info))
		probe->reason = info.reason;
	socket_explain(fd, probe->code, &why);
	/* A server may turn a client away sooner than the client can send. */
	conclude(probe,
		 probe->reason == SMBRDMA_REASON_PEER_CLOSE ? PROBE_CLOSED : PROBE_UNREACHABLE,
		 why.text);
	return false;
}

static bool receive_answer(struct probe *probe, int fd)
{
	ssize_t size = recv(fd, probe->answer + probe->received,
			    sizeof(probe->answer) - probe->received, 0);

	if (size < 0 && errno == EAGAIN)
		return true;
	if (size > 0)
		probe->received += size;

	if (*probe->answer == NETBIOS_REFUSAL)
		conclude(probe, PROBE_REFUSED, "the server refuses this machine's address");
	else if (size > 0 && probe->received < sizeof(probe->answer))
		return true;
	else if (!memcmp(probe->answer + 4, "\xfeSMB", 4))
		probe->result = PROBE_ANSWERED;
	else if (probe->received)
		conclude(probe, PROBE_NOT_SMB, "what answers there is not an SMB server");
	else
		conclude(probe, PROBE_CLOSED, "the connection ends without an answer");
	return false;
}

void probes_run(struct probes *probes)
{
	struct pollfd *polls = checked(calloc(probes->count + 1, sizeof(*polls)));
	uint64_t deadline = monotonic_nsec() + PROBE_SECONDS * NSEC_PER_SEC, now;
	size_t running = 0;

	for (size_t i = 0; i < probes->count; i++) {
		polls[i] = (struct pollfd){ .fd = start(&probes->all[i]), .events = POLLOUT };
		running += polls[i].fd >= 0;
	}
	while (running && (now = monotonic_nsec()) < deadline &&
	       poll(polls, probes->count, (deadline - now) / NSEC_PER_MSEC) > 0) {
		for (size_t i = 0; i < probes->count; i++) {
			struct pollfd *one = &polls[i];

			if (!one->revents)
				continue;
			if (one->events == POLLOUT ? send_request(&probes->all[i], one->fd) :
						     receive_answer(&probes->all[i], one->fd)) {
				one->events = POLLIN;
				continue;
			}
			close(one->fd);
			one->fd = -1;
			running--;
		}
	}
	for (size_t i = 0; i < probes->count; i++)
		if (polls[i].fd >= 0)
			close(polls[i].fd);
	free(polls);
}
