// SPDX-License-Identifier: GPL-2.0
/* Checks that an SMB server answers where the listeners forward to. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "doctor.h"
#include "proto/smb2.h"
#include "lib/socket.h"

#define ANSWER_SECONDS 10

/* An SMB2 NEGOTIATE request ([MS-SMB2] 2.2.3) for dialects 3.0 and 3.0.2, with its TCP prefix. */
struct negotiate {
	uint8_t prefix[4];
	uint8_t header[SMB2_HEADER_SIZE];
	uint8_t structure_size[2], dialect_count[2], security_mode[2], reserved[6];
	uint8_t client_guid[16], start_time[8], dialects[4];
};

static int exchange(int fd, const struct smbrdma_address *target, uint8_t *answer, size_t size)
{
	static const struct negotiate request = {
		.prefix = { [3] = sizeof(request) - sizeof(request.prefix) },
		.header = { 0xfe, 'S', 'M', 'B', SMB2_HEADER_SIZE },
		.structure_size = { 36 },
		.dialect_count = { 2 },
		.security_mode = { 1 },
		.client_guid = "smbdirect doctor",
		.dialects = { 0x00, 0x03, 0x02, 0x03 },
	};
	const struct timeval timeout = { .tv_sec = ANSWER_SECONDS };
	struct sockaddr_storage to;
	socklen_t to_size = address_to_sockaddr(target, &to);

	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	if (connect(fd, (struct sockaddr *)&to, to_size) ||
	    send(fd, &request, sizeof(request), MSG_NOSIGNAL) < 0 ||
	    recv(fd, answer, size, MSG_WAITALL) < 0)
		return errno == EINPROGRESS || errno == EAGAIN ? ETIMEDOUT : errno;
	return 0;
}

static void probe(struct doctor *doctor, const struct listener_config *listener,
		  const struct smbrdma_address *target)
{
	struct error ignored;
	int fd = socket_open(target->family, IPPROTO_TCP, 0, &ignored);
	uint8_t answer[8] = {};
	int err = fd < 0 ? -fd : exchange(fd, target, answer, sizeof(answer));

	if (fd >= 0)
		close(fd);
	if (!memcmp(answer + 4, "\xfeSMB", 4)) {
		finding_add(doctor, SEVERITY_OK, "an SMB server answers on %s",
			    address_text(target));
	} else if (*answer == NETBIOS_REFUSAL) {
		finding_add(
			doctor, SEVERITY_NOTE,
			"the server on %s refuses this machine's own address, which matters only with 'preserve-address = no'",
			address_text(target));
	} else {
		finding_add(doctor, SEVERITY_PROBLEM, "[listener %s] forwards to %s: %s",
			    listener->name, address_text(target),
			    err ? strerror(err) : "what answers there is not an SMB server");
		finding_set_cure(
			doctor,
			"start Samba, check 'smb ports' and 'bind interfaces only' in smb.conf, or correct 'forward'");
	}
}

static bool serves(const struct listener_config *listener, const struct rdma_address *one)
{
	bool listed = !listener->address_count;

	for (size_t i = 0; i < listener->address_count; i++)
		listed |= address_same_host(&listener->addresses[i], &one->address) ||
			  (address_is_any(&listener->addresses[i]) &&
			   listener->addresses[i].family == one->address.family);
	return listed && (!*listener->interface || !strcmp(listener->interface, one->interface)) &&
	       (!*listener->device || !strcmp(listener->device, one->device->name));
}

void for_each_target(struct doctor *doctor,
		     void (*visit)(struct doctor *doctor, const struct listener_config *listener,
				   const struct smbrdma_address *target))
{
	for (size_t i = 0; doctor->config && i < doctor->config->listener_count; i++) {
		const struct listener_config *listener = &doctor->config->listeners[i];

		if (listener->forward.family)
			visit(doctor, listener, &listener->forward);
		for (int j = 0; !listener->forward.family && j < doctor->address_count; j++) {
			const struct rdma_address *one = &doctor->addresses[j];
			struct smbrdma_address target = listener_target(listener, &one->address);

			if (one->port->active && serves(listener, one))
				visit(doctor, listener, &target);
		}
	}
}

void check_forward(struct doctor *doctor)
{
	size_t before = json_length(doctor->findings);

	for_each_target(doctor, probe);
	if (json_length(doctor->findings) == before)
		finding_add(doctor, SEVERITY_SKIPPED, "needs a [listener] with an address");
}

/* With no [listener] yet, assume that the first one will forward to this machine. */
bool forwards_to_this_machine(const struct doctor *doctor)
{
	size_t count = doctor->config ? doctor->config->listener_count : 0;

	for (size_t i = 0; i < count; i++)
		if (!doctor->config->listeners[i].forward.family ||
		    socket_host_is_local(&doctor->config->listeners[i].forward))
			return true;
	return !count;
}
