// SPDX-License-Identifier: GPL-2.0
/* Zero-copy sending to TCP, with vmsplice() and splice() through a pipe. */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <unistd.h>

#include "gateway/relay/splice.h"

#define PIPE_SIZE (1024 * 1024)

/* All connections of a worker share this pipe, so it must be empty between calls. */
static int pipe_fds[2] = { -1, -1 };

static bool open_pipe(void)
{
	if (pipe_fds[0] >= 0)
		return true;
	if (pipe2(pipe_fds, O_NONBLOCK))
		return false;
	fcntl(pipe_fds[0], F_SETPIPE_SZ, PIPE_SIZE);
	return true;
}

static void discard_pipe(void)
{
	int err = errno;

	close(pipe_fds[0]);
	close(pipe_fds[1]);
	pipe_fds[0] = pipe_fds[1] = -1;
	errno = err;
}

ssize_t splice_send(int fd, void *data, size_t *offered)
{
	const struct iovec vector = { data, *offered };
	ssize_t held = open_pipe() ? vmsplice(pipe_fds[1], &vector, 1, SPLICE_F_NONBLOCK) : -1;
	ssize_t sent;

	if (held <= 0)
		return send(fd, data, *offered, MSG_DONTWAIT | MSG_NOSIGNAL);
	*offered = held;
	sent = splice(pipe_fds[0], NULL, fd, NULL, held, SPLICE_F_NONBLOCK);
	if (sent < held)
		discard_pipe();
	return sent;
}
