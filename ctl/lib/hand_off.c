// SPDX-License-Identifier: GPL-2.0
/* Finds the Unix socket of a server that runs with the preload library; and connections' labels. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "hand_off.h"
#include "runtime.h"
#include "socket.h"

#define LABEL_START "smbdirect-"

const char *const hand_off_cause_names[] = {
	[HAND_OFF_CAUSE_NO_LIBRARY] = "no-library",
	[HAND_OFF_CAUSE_NOT_ROOT] = "not-root",
	[HAND_OFF_CAUSE_SERVER_BUSY] = "server-busy",
	[HAND_OFF_CAUSE_SERVER_STOPPED] = "server-stopped",
	[HAND_OFF_CAUSE_NOT_TAKEN] = "not-taken",
	[HAND_OFF_CAUSE_OLD_MODULE] = "old-module",
	[HAND_OFF_CAUSE_OTHER] = "other",
};

enum hand_off_cause hand_off_cause_of(int err)
{
	switch (-err) {
	case ENOENT:
		return HAND_OFF_CAUSE_NO_LIBRARY;
	case EPERM:
		return HAND_OFF_CAUSE_NOT_ROOT;
	case EAGAIN:
		return HAND_OFF_CAUSE_SERVER_BUSY;
	default:
		return HAND_OFF_CAUSE_OTHER;
	}
}

/* Returns 0 or an errno. A socket that a server has left behind counts as none. */
static int try_listener(int fd, const struct smbrdma_address *address, bool both_versions)
{
	struct sockaddr_storage tcp;
	struct sockaddr_un path;

	address_to_sockaddr(address, &tcp);
	if (!runtime_hand_off_path(fd, &tcp, both_versions, &path) &&
	    !connect(fd, (struct sockaddr *)&path, sizeof(path)))
		return 0;
	return errno == ECONNREFUSED ? ENOENT : errno;
}

/* Chooses as TCP would: the listener on that very address, or else a wildcard. */
static int find_listener(int fd, const struct smbrdma_address *server)
{
	const struct smbrdma_address any = { .family = server->family, .port = server->port };
	int err = try_listener(fd, server, false);

	if (err != ENOENT || !socket_host_is_local(server))
		return err;
	err = try_listener(fd, &any, false);
	return err == ENOENT ? try_listener(fd, &any, true) : err;
}

int hand_off_connect(const struct smbrdma_address *server, pid_t *pid, struct error *error)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int err = fd < 0 ? errno : find_listener(fd, server);
	struct ucred owner = {};
	socklen_t size = sizeof(owner);

	if (!err && getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &owner, &size))
		err = errno;
	*pid = owner.pid;
	if (!err && !owner.uid)
		return fd;

	if (fd >= 0)
		close(fd);
	if (!err)
		return error_set(error, EPERM,
				 "the hand-off socket for %s belongs to user %u, not to root",
				 address_text(server), owner.uid);
	if (err == ENOENT)
		return error_set(error, err, "no server on %s runs with the hand-off library",
				 address_text(server));
	if (err == EAGAIN)
		return error_set(error, err, "the server on %s has too many connections waiting",
				 address_text(server));
	return error_set(error, err, "cannot reach the hand-off socket for %s in %s: %s",
			 address_text(server), runtime_directory(), strerror(err));
}

void label_format(char label[SMBRDMA_LABEL_SIZE], uint32_t tag, const char *section)
{
	snprintf(label, SMBRDMA_LABEL_SIZE, LABEL_START "%u/%s", tag, section);
}

const char *label_section(const char *label)
{
	const char *slash = strchr(label, '/');

	return slash && !strncmp(label, LABEL_START, strlen(LABEL_START)) ? slash + 1 : NULL;
}
