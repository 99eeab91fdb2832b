// SPDX-License-Identifier: GPL-2.0
/*
 * The server of "perf", with a thread for each connection. A client gets RDMA access only to
 * memory that was allocated for it, and all clients together get at most half of the host's.
 */
#include <endian.h>
#include <errno.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "commands/command.h"
#include "commands/print/print.h"
#include "lib/socket.h"
#include "lib/units.h"
#include "obey.h"
#include "perf.h"

#define BACKLOG 1024

struct perf_session {
	struct perf_link link;
	struct smbrdma_address peer;
	enum perf_mode mode;
	uint32_t size, slots;
	bool verify;
	uint8_t *frame, *memory;
	struct smbrdma_descriptor *descriptors;
	uint32_t descriptor_count;
	uint64_t reserved; /* its part of reserved_memory */
};

static _Atomic uint64_t reserved_memory;
static uint64_t memory_limit;

static int reserve(struct perf_session *session, uint64_t size)
{
	if (atomic_fetch_add(&reserved_memory, size) + size > memory_limit) {
		reserved_memory -= size;
		return error_set(&session->link.error, ENOMEM,
				 "its clients may hold %s together, and this one would exceed that",
				 bytes_text(memory_limit));
	}
	session->reserved = size;
	return 0;
}

static int offer_memory(struct perf_session *session)
{
	struct smbrdma_register_req request = {
		.flags = SMBRDMA_REMOTE_READ |
			 (session->mode == PERF_WRITE ? SMBRDMA_REMOTE_WRITE : 0),
		.length = session->size * session->slots,
		.count = SMBRDMA_MAX_REGIONS,
	};

	session->descriptors = calloc(request.count, sizeof(*session->descriptors));
	if (!session->descriptors)
		return error_set(&session->link.error, ENOMEM, "out of memory");
	request.descriptors = (uintptr_t)session->descriptors;
	session->memory = perf_allocate(&session->link, request.length, &request.buffer);
	if (!session->memory)
		return -ENOMEM;
	for (uint32_t i = 0; session->verify && i < session->slots; i++)
		perf_fill(session->memory + i * session->size, session->size, i);
	if (ioctl(session->link.fd, SMBRDMA_IOC_REGISTER, &request))
		return error_set(&session->link.error, errno, "cannot register %s: %s",
				 bytes_text(request.length), strerror(errno));
	session->descriptor_count = request.count;
	return 0;
}

static int prepare(struct perf_session *session, const struct perf_hello *hello)
{
	uint64_t size = le32toh(hello->size), slots = le32toh(hello->slots);
	uint32_t mode = le32toh(hello->mode);

	if (memcmp(hello->magic, PERF_MAGIC, sizeof(hello->magic)) ||
	    (mode >= PERF_NR_MODES && mode != PERF_ORDERS))
		return error_set(&session->link.error, EPROTO, PERF_UNKNOWN_REQUEST);
	session->mode = mode;
	if (mode == PERF_ORDERS)
		return reserve(session, OBEY_MAX_MEMORY);
	if (!size || !slots || size * slots > PERF_MAX_MEMORY ||
	    perf_frame_size(mode, size) > SMBRDMA_MAX_MESSAGE)
		return error_set(&session->link.error, EINVAL,
				 "the size or the depth is out of range");
	if (reserve(session, perf_is_rdma(mode) ? size * slots : perf_frame_size(mode, size)))
		return -ENOMEM;
	session->size = size;
	session->slots = slots;
	session->verify = hello->verify;
	session->frame = calloc(1, SMBRDMA_PREFIX_SIZE + perf_frame_size(mode, size));
	if (!session->frame)
		return error_set(&session->link.error, ENOMEM, "out of memory");
	return perf_is_rdma(mode) ? offer_memory(session) : 0;
}

static int welcome(struct perf_session *session)
{
	struct perf_welcome reply = { .magic = PERF_MAGIC };
	struct perf_hello hello;
	int err;

	session->link.deadline = monotonic_nsec() + PERF_SILENCE_SECONDS * NSEC_PER_SEC;
	err = perf_receive(&session->link, &hello, sizeof(hello), sizeof(hello));
	session->link.deadline = 0;
	if (err < 0)
		return err;
	err = prepare(session, &hello);
	if (err)
		memcpy(reply.refusal, session->link.error.text,
		       strnlen(session->link.error.text, sizeof(reply.refusal)));
	return perf_send(&session->link, &reply, sizeof(reply), session->descriptors, session->descriptor_count * sizeof(*session->descriptors)) ?:
		       err;
}

static int answer_frames(struct perf_session *session)
{
	uint32_t size = perf_frame_size(session->mode, session->size);
	const uint8_t *body = session->frame + SMBRDMA_PREFIX_SIZE;
	uint64_t frames = 0, corrupt = 0;
	struct perf_result outcome;
	int err;

	while (!(err = perf_receive_frame(&session->link, session->frame, size)) &&
	       *body == PERF_MORE) {
		if (session->verify && !perf_matches(body + 1, size - 1, frames))
			corrupt++;
		frames++;
		if (session->mode == PERF_ECHO)
			err = perf_send_frame(&session->link, session->frame, size);
		if (err)
			break;
	}
	outcome = (struct perf_result){ htole64(frames), htole64(corrupt) };
	err = err ?: perf_send(&session->link, &outcome, sizeof(outcome), NULL, 0);
	/* Let the client close first, so that it can still read its connection's state. */
	while (!err && recv(session->link.fd, session->frame, 1, 0) < 0 && errno == EINTR)
		continue;
	return err;
}

static void end_session(struct perf_session *session)
{
	close(session->link.fd);
	perf_release(session->memory, (size_t)session->size * session->slots);
	free(session->descriptors);
	free(session->frame);
	reserved_memory -= session->reserved;
	free(session);
}

static void *serve(void *context)
{
	struct perf_session *session = context;
	int err = welcome(session);

	if (!err)
		err = session->mode == PERF_ORDERS ? obey_orders(&session->link) :
						     answer_frames(session);
	if (err)
		fprintf(stderr, PROGRAM ": %s: %s\n", address_text(&session->peer),
			session->link.error.text);
	end_session(session);
	return NULL;
}

static int accept_one(int listener, const pthread_attr_t *attributes)
{
	struct sockaddr_storage peer = {};
	struct perf_session *session;
	pthread_t thread;
	int err, fd = accept4(listener, (struct sockaddr *)&peer, &(socklen_t){ sizeof(peer) },
			      SOCK_CLOEXEC);

	if (fd < 0)
		return errno;
	session = checked(calloc(1, sizeof(*session)));
	session->link.fd = fd;
	address_from_sockaddr(&session->peer, (struct sockaddr *)&peer);
	err = pthread_create(&thread, attributes, serve, session);
	if (err)
		end_session(session);
	return err;
}

static int accept_forever(int listener)
{
	pthread_attr_t attributes;
	int err;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, PERF_STACK_SIZE);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	do {
		err = accept_one(listener, &attributes);
		if (err == EMFILE || err == ENFILE || err == ENOMEM || err == EAGAIN) {
			fprintf(stderr, PROGRAM ": cannot take a connection: %s\n", strerror(err));
			sleep(1);
			err = 0;
		}
	} while (!err || err == EINTR || err == ECONNABORTED);
	pthread_attr_destroy(&attributes);
	return fail("cannot accept connections: %s", strerror(err));
}

/* Unlike the daemon's, this socket blocks, is dual-stack, and needs its address to exist now. */
static int open_listener(struct smbrdma_address *local, const struct smbrdma_network *allowed,
			 struct error *error)
{
	int fd = socket_open(local->family, IPPROTO_SMBRDMA, 0, error), err;

	if (fd == -EAFNOSUPPORT && address_is_any(local)) {
		local->family = AF_INET;
		fd = socket_open(local->family, IPPROTO_SMBRDMA, 0, error);
	}
	if (fd < 0)
		return fd;
	if (local->family == AF_INET6)
		socket_set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
	err = allowed ? socket_set_allow(fd, allowed, 1, error) : 0;
	if (err) {
		close(fd);
		return err;
	}
	if (!socket_bind(fd, local) && !listen(fd, BACKLOG))
		return fd;
	err = socket_fail(fd, "listen on", local, error);
	if (err == -ENODEV || err == -EADDRNOTAVAIL)
		error_set(error, -err, "cannot listen on %s: no RDMA device has that address",
			  address_text(local));
	return err;
}

int perf_run_server(const struct smbrdma_address *wanted, const struct smbrdma_network *allowed)
{
	static const struct view view[] = { { "listening on", "local", .style = STYLE_ADDRESS },
					    {} };
	struct smbrdma_address local = *wanted;
	struct json_object *event;
	struct error error;
	int status, fd = open_listener(&local, allowed, &error);

	if (fd < 0)
		return fail("%s", error.text);
	memory_limit = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize() / 2;
	event = json_new_object();
	json_set_address(event, "local", &local);
	print_event(view, event);
	status = accept_forever(fd);
	close(fd);
	return status;
}
