// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "names.h"
#include "socket.h"
#include "units.h"

int socket_open_rdma(int family, struct error *error)
{
	int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC, IPPROTO_SMBRDMA);

	if (fd >= 0)
		return fd;
	/* Kernels before 5.6 know no protocol number above 255, and say EINVAL. */
	if (errno == EPROTONOSUPPORT || errno == EINVAL)
		return error_set(
			error, EPROTONOSUPPORT,
			"the smbrdma module is not loaded; run 'modprobe smbrdma' as root");
	if (errno == EPERM || errno == EACCES)
		return error_set(
			error, EPERM,
			"not permitted: run this as root, or as a member of the group in the setting allowed-group");
	return error_set(error, errno, "cannot create a socket: %s", strerror(errno));
}

int socket_read_info(int fd, struct smbrdma_info *info, struct error *error)
{
	socklen_t size = sizeof(*info);

	memset(info, 0, sizeof(*info));
	if (getsockopt(fd, SOL_SMBRDMA, SMBRDMA_SO_INFO, info, &size))
		return error_set(error, errno, "cannot read the connection's state: %s",
				 strerror(errno));
	return 0;
}

int socket_explain(int fd, int code, struct error *error)
{
	struct smbrdma_info info;

	if (!socket_read_info(fd, &info, error) && info.reason)
		return error_set(error, code, "%s (%s)", reason_meaning(info.reason),
				 reason_name(info.reason));
	return error_set(error, code, "%s",
			 code == EAGAIN ? "the peer does not answer" : strerror(code));
}

int dial(const struct smbrdma_address *server, uint32_t timeout_msec, struct error *error)
{
	int fd = socket_open_rdma(server->family, error), standard = !server->port, err;
	struct sockaddr_storage to;
	socklen_t size = address_to_sockaddr(server, &to);

	if (fd < 0)
		return fd;
	if (!setsockopt(fd, SOL_SMBRDMA, SMBRDMA_SO_STANDARD_PORT, &standard, sizeof(standard)) &&
	    !setsockopt(fd, SOL_SMBRDMA, SMBRDMA_SETTING_CONNECT_TIMEOUT, &timeout_msec,
			sizeof(timeout_msec)) &&
	    !connect(fd, (struct sockaddr *)&to, size))
		return fd;
	if (errno == ENETUNREACH)
		err = error_set(error, errno, "%s", reason_meaning(SMBRDMA_REASON_NO_ROUTE));
	else
		err = socket_explain(fd, errno, error);
	close(fd);
	return error_set(error, -err, "%s: %s", address_text(server), error->text);
}

int seconds_parse(const char *text, uint64_t least_msec, uint64_t most_msec, uint64_t *msec,
		  struct error *error)
{
	bool bare = *text && !text[strspn(text, "0123456789.")];
	char with_unit[64];

	snprintf(with_unit, sizeof(with_unit), "%.60s%s", text, bare ? "s" : "");
	if (msec_parse(with_unit, msec, error))
		return -EINVAL;
	if (*msec < least_msec || *msec > most_msec)
		return error_set(error, EINVAL, "'%s' is outside the range %s to %s", with_unit,
				 exact_msec_text(least_msec), exact_msec_text(most_msec));
	return 0;
}
