// SPDX-License-Identifier: GPL-2.0
/* What both ends of "perf" use: framed messages, pinned buffers and the test pattern. */
#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "lib/socket.h"
#include "lib/units.h"
#include "lib/util.h"
#include "wire.h"

static int msec_left(const struct perf_link *link)
{
	uint64_t now;

	if (!link->deadline)
		return PERF_SILENCE_SECONDS * 1000;
	now = monotonic_nsec();
	return now < link->deadline ? howmany(link->deadline - now, NSEC_PER_MSEC) : 0;
}

int perf_await(struct perf_link *link, short events)
{
	struct pollfd wait = { .fd = link->fd, .events = events };
	int count;

	do {
		int msec = msec_left(link);

		count = msec ? poll(&wait, 1, msec) : 0;
	} while (count < 0 && errno == EINTR);
	if (count <= 0)
		return socket_explain(link->fd, count ? errno : EAGAIN, &link->error);
	return wait.revents;
}

int perf_collect(struct perf_link *link, struct smbrdma_completion *done, uint32_t room)
{
	struct smbrdma_collect_req request = { (uintptr_t)done, room, 0 };
	int count, events = perf_await(link, POLLPRI);

	if (events < 0)
		return events;
	count = ioctl(link->fd, SMBRDMA_IOC_COLLECT, &request);
	if (count < 0 || (!count && events & (POLLERR | POLLHUP)))
		return socket_explain(link->fd, count ? errno : ECONNRESET, &link->error);
	return count;
}

bool perf_has_ended(const struct perf_link *link)
{
	struct smbrdma_info info;

	return !socket_get_info(link->fd, &info) && info.reason;
}

void perf_abort_on_close(struct perf_link *link)
{
	const struct linger at_once = { .l_onoff = 1 };

	setsockopt(link->fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
}

static int send_all(struct perf_link *link, const uint8_t *data, size_t size)
{
	while (size) {
		ssize_t sent = link->deadline ? perf_await(link, POLLOUT) : 0;

		if (sent < 0)
			return sent;
		sent = send(link->fd, data, size,
			    MSG_NOSIGNAL | (link->deadline ? MSG_DONTWAIT : 0));
		if (sent < 0 && errno != EINTR && (errno != EAGAIN || !link->deadline))
			return socket_explain(link->fd, errno, &link->error);
		data += MAX(sent, 0);
		size -= MAX(sent, 0);
	}
	return 0;
}

static int receive_all(struct perf_link *link, void *to, size_t size)
{
	for (uint8_t *data = to; size;) {
		ssize_t got = link->deadline ? perf_await(link, POLLIN) : 0;

		if (got < 0)
			return got;
		got = recv(link->fd, data, size, 0);
		if (!got || (got < 0 && errno != EINTR))
			return socket_explain(link->fd, got ? errno : ECONNRESET, &link->error);
		data += MAX(got, 0);
		size -= MAX(got, 0);
	}
	return 0;
}

static int foreign_peer(struct perf_link *link)
{
	return error_set(&link->error, EPROTO, "the peer is not running 'smbdirectctl perf'");
}

int perf_send_frame(struct perf_link *link, uint8_t *frame, uint32_t size)
{
	memcpy(frame, &(uint32_t){ htobe32(size) }, SMBRDMA_PREFIX_SIZE);
	return send_all(link, frame, SMBRDMA_PREFIX_SIZE + size);
}

int perf_receive_frame(struct perf_link *link, uint8_t *frame, uint32_t size)
{
	int err = receive_all(link, frame, SMBRDMA_PREFIX_SIZE + size);

	if (!err && memcmp(frame, &(uint32_t){ htobe32(size) }, SMBRDMA_PREFIX_SIZE))
		return foreign_peer(link);
	return err;
}

int perf_send(struct perf_link *link, const void *head, size_t head_size, const void *tail,
	      size_t tail_size)
{
	uint8_t *frame = malloc(SMBRDMA_PREFIX_SIZE + head_size + tail_size);
	int err;

	if (!frame)
		return error_set(&link->error, ENOMEM, "out of memory");
	memcpy(frame + SMBRDMA_PREFIX_SIZE, head, head_size);
	if (tail_size)
		memcpy(frame + SMBRDMA_PREFIX_SIZE + head_size, tail, tail_size);
	err = perf_send_frame(link, frame, head_size + tail_size);
	free(frame);
	return err;
}

int perf_receive(struct perf_link *link, void *message, size_t least, size_t most)
{
	uint32_t size = 0;
	int err = receive_all(link, &size, sizeof(size));

	if (err)
		return err;
	size = be32toh(size);
	if (size < least || size > most)
		return foreign_peer(link);
	return receive_all(link, message, size) ?: (int)size;
}

void *perf_allocate(struct perf_link *link, size_t size, uint32_t *handle)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct smbrdma_buffer_req request = { .address = (uintptr_t)memory, .length = size };

	if (memory == MAP_FAILED) {
		error_set(&link->error, ENOMEM, "out of memory");
		return NULL;
	}
	if (ioctl(link->fd, SMBRDMA_IOC_ADD_BUFFER, &request)) {
		int code = errno;

		socket_explain(link->fd, code, &link->error);
		error_set(&link->error, code, "cannot pin %s: %s%s", bytes_text(size),
			  link->error.text,
			  code == ENOMEM || code == EPERM ? "; raise the limit with 'ulimit -l'" :
							    "");
		munmap(memory, size);
		return NULL;
	}
	*handle = request.handle;
	return memory;
}

void perf_release(void *memory, size_t size)
{
	if (memory)
		munmap(memory, size);
}

static uint64_t pattern_word(uint64_t seed, size_t offset)
{
	uint64_t word = ((seed + 1) * 0xd1342543de82ef95 + offset) * 0x9e3779b97f4a7c15;

	return htole64(word ^ word >> 32);
}

void perf_fill(uint8_t *data, size_t size, uint64_t seed)
{
	size_t whole = size - size % 8;

	for (size_t at = 0; at < whole; at += 8)
		memcpy(data + at, &(uint64_t){ pattern_word(seed, at) }, 8);
	memcpy(data + whole, &(uint64_t){ pattern_word(seed, whole) }, size % 8);
}

bool perf_matches(const uint8_t *data, size_t size, uint64_t seed)
{
	size_t whole = size - size % 8;

	for (size_t at = 0; at < whole; at += 8)
		if (memcmp(data + at, &(uint64_t){ pattern_word(seed, at) }, 8))
			return false;
	return !memcmp(data + whole, &(uint64_t){ pattern_word(seed, whole) }, size % 8);
}
