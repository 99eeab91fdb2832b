// SPDX-License-Identifier: GPL-2.0
/* Names the runtime directory, and the sockets in it for the hand-off. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime.h"

const char *runtime_directory(void)
{
	const char *directory = secure_getenv("SMBDIRECT_RUNTIME_DIR");

	return directory && *directory ? directory : "/run/smbdirect";
}

uint32_t runtime_tag(void)
{
	char path[PATH_MAX] = "";
	uint32_t hash = 0;

	for (const char *at = realpath(runtime_directory(), path) ?: path; *at; at++)
		hash = hash * 31 + (unsigned char)*at;
	return hash % RUNTIME_TAGS;
}

int runtime_hand_off_path(int fd, const struct sockaddr_storage *tcp, bool both_versions,
			  struct sockaddr_un *path)
{
	char host[NI_MAXHOST], port[NI_MAXSERV];
	uint64_t namespace;
	socklen_t size = sizeof(namespace);
	size_t length;

	/* Network namespaces may share the directory. */
	if (getsockopt(fd, SOL_SOCKET, SO_NETNS_COOKIE, &namespace, &size))
		return -1;
	if (getnameinfo((const struct sockaddr *)tcp, sizeof(*tcp), host, sizeof(host), port,
			sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV)) {
		errno = EAFNOSUPPORT;
		return -1;
	}

	*path = (struct sockaddr_un){ .sun_family = AF_UNIX };
	length = snprintf(path->sun_path, sizeof(path->sun_path),
			  "%s/" RUNTIME_HAND_OFF "/%" PRIu64 "-%s-%s", runtime_directory(),
			  namespace, both_versions ? "any" : host, port);
	errno = ENAMETOOLONG;
	return length < sizeof(path->sun_path) ? 0 : -1;
}
