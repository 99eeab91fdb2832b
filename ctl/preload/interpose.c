// SPDX-License-Identifier: GPL-2.0
/*
 * The C library's functions that the preload library stands in for. They differ only for a
 * listener's descriptor, and none of them reads or writes data.
 */
#include <dlfcn.h>
#include <unistd.h>

#include "listener.h"

#define EXPORT __attribute__((visibility("default")))

/* Looked up on first use, since another library's constructor may run before ours. */
#define NEXT(name)                                      \
	({                                              \
		static void *_Atomic next;              \
		if (!next)                              \
			next = dlsym(RTLD_NEXT, #name); \
		(__typeof__(name) *)(void *)next;       \
	})

/* close() must be async-signal-safe, and dlsym() is not. */
__attribute__((constructor)) static void look_up_close(void)
{
	close(-1);
}

static int socket_behind(int fd)
{
	const struct listener *listener = listener_find(fd);

	return listener ? listener->tcp : fd;
}

int next_listen(int fd, int backlog)
{
	return NEXT(listen)(fd, backlog);
}

int next_accept4(int fd, struct sockaddr *address, socklen_t *size, int flags)
{
	return NEXT(accept4)(fd, address, size, flags);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the names are reserved. */
EXPORT int listen(int fd, int backlog)
{
	const struct listener *listener = listener_find(fd);

	return listener ? next_listen(listener->tcp, backlog) : listener_listen(fd, backlog);
}

EXPORT int accept4(int fd, struct sockaddr *address, socklen_t *size, int flags)
{
	const struct listener *listener = listener_find(fd);

	return listener ? listener_accept(fd, listener, address, size, flags) :
			  next_accept4(fd, address, size, flags);
}

EXPORT int accept(int fd, struct sockaddr *address, socklen_t *size)
{
	const struct listener *listener = listener_find(fd);

	return listener ? listener_accept(fd, listener, address, size, 0) :
			  NEXT(accept)(fd, address, size);
}

EXPORT int close(int fd)
{
	const struct listener *listener = listener_find(fd);
	int (*next_close)(int) = NEXT(close);

	if (listener) {
		next_close(listener->tcp);
		next_close(listener->local);
	}
	return next_close(fd);
}

EXPORT int shutdown(int fd, int how)
{
	const struct listener *listener = listener_find(fd);

	if (listener)
		NEXT(shutdown)(listener->local, how);
	return NEXT(shutdown)(listener ? listener->tcp : fd, how);
}

EXPORT int getsockname(int fd, struct sockaddr *address, socklen_t *size)
{
	return NEXT(getsockname)(socket_behind(fd), address, size);
}

EXPORT int getsockopt(int fd, int level, int name, void *value, socklen_t *size)
{
	return NEXT(getsockopt)(socket_behind(fd), level, name, value, size);
}

EXPORT int setsockopt(int fd, int level, int name, const void *value, socklen_t size)
{
	return NEXT(setsockopt)(socket_behind(fd), level, name, value, size);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
