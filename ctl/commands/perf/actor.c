// SPDX-License-Identifier: GPL-2.0
/* Carries out the orders that move data. On the server they come from the network. */
#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "actor.h"
#include "lib/socket.h"
#include "lib/util.h"

#define ANY_ACCESS (SMBRDMA_REMOTE_READ | SMBRDMA_REMOTE_WRITE)

static const uint8_t notice[] = { 0, 0, 0, 1, 0 }; /* the frame that invalidates a token */

static int refuse(struct actor *actor, const char *why)
{
	return error_set(&actor->link->error, EINVAL, "the order is refused: %s", why);
}

static int call(struct actor *actor, unsigned long command, void *request, const char *action)
{
	struct perf_link *link = actor->link;
	int err;

	if (!ioctl(link->fd, command, request))
		return 0;
	err = socket_explain(link->fd, errno, &link->error);
	return error_set(&link->error, -err, "cannot %s: %s", action, link->error.text);
}

static int move_message(struct actor *actor, const struct order *order)
{
	struct perf_link *link = actor->link;
	uint32_t size = order->layout.size;
	uint8_t *frame;
	int err;

	if (size > SMBRDMA_MAX_MESSAGE)
		return refuse(actor, "the message is too large");
	frame = malloc(SMBRDMA_PREFIX_SIZE + size);
	if (!frame)
		return error_set(&link->error, ENOMEM, "out of memory");
	if (order->verb == PERF_DO_SEND) {
		perf_fill(frame + SMBRDMA_PREFIX_SIZE, size, order->number);
		err = perf_send_frame(link, frame, size);
	} else {
		err = perf_receive(link, frame, size, size);
		if (err == -EPROTO && !perf_has_ended(link))
			err = error_set(&link->error, EIO, "it arrived with another length");
		if (err >= 0)
			err = layout_verify_message(frame, size, order->number, &link->error);
	}
	free(frame);
	return err;
}

static int paint(struct actor *actor, const struct order *order, enum layout_image image)
{
	size_t span = layout_span(&order->layout);

	if (actor->registration_count)
		return refuse(actor, "the memory is still on offer");
	if (actor->memory && span > actor->room) {
		struct smbrdma_handle_req request = { .handle = actor->buffer };
		int err = call(actor, SMBRDMA_IOC_REMOVE_BUFFER, &request, "unpin memory");

		if (err)
			return err;
		perf_release(actor->memory, actor->room);
		actor->memory = NULL;
	}
	if (!actor->memory) {
		actor->memory = perf_allocate(actor->link, span, &actor->buffer);
		actor->room = span;
	}
	if (!actor->memory)
		return -ENOMEM;
	layout_paint(&order->layout, actor->memory, image, order->number);
	return 0;
}

static int register_piece(struct actor *actor, uint32_t piece)
{
	const struct layout *layout = &actor->offer.layout;
	uint32_t skip = piece ? 0 : layout->skip;
	struct smbrdma_register_req request = {
		.buffer = actor->buffer,
		.flags = actor->offer.access,
		.offset = layout_piece_start(layout, piece) - skip,
		.length = layout_piece_size(layout, piece) + skip,
		.descriptors = (uintptr_t)(actor->descriptors + actor->descriptor_count),
		.count = ARRAY_SIZE(actor->descriptors) - actor->descriptor_count,
	};
	int err = call(actor, SMBRDMA_IOC_REGISTER, &request, "register memory");

	if (err)
		return err;
	actor->registrations[actor->registration_count++] = request.handle;
	actor->descriptor_count += request.count;
	return 0;
}

static int offer(struct actor *actor, const struct order *order)
{
	int err;

	if (!order->access || order->access & ~ANY_ACCESS)
		return refuse(actor, "the access is unknown");
	err = paint(actor, order,
		    order->access & SMBRDMA_REMOTE_WRITE ? LAYOUT_EMPTY_SINK : LAYOUT_SOURCE);
	if (err)
		return err;
	actor->offer = *order;
	actor->descriptor_count = 0;
	for (uint32_t piece = 0; !err && piece < order->layout.pieces; piece++)
		err = register_piece(actor, piece);
	actor->token = le32toh(actor->descriptors->token);
	return err;
}

int actor_verify_offer(struct actor *actor)
{
	return layout_verify_sink(&actor->offer.layout, actor->memory, actor->offer.number,
				  &actor->link->error);
}

static int withdraw(struct actor *actor)
{
	if (!actor->registration_count)
		return refuse(actor, "nothing is on offer");
	while (actor->registration_count) {
		struct smbrdma_handle_req request = {
			.handle = actor->registrations[--actor->registration_count],
		};
		int err = call(actor, SMBRDMA_IOC_DEREGISTER, &request, "deregister memory");

		if (err)
			return err;
	}
	return actor->offer.access & SMBRDMA_REMOTE_WRITE ? actor_verify_offer(actor) : 0;
}

static int await_completion(struct perf_link *link)
{
	struct smbrdma_completion done = {};
	int count;

	do {
		count = perf_collect(link, &done, 1);
	} while (!count);
	if (count < 0)
		return count;
	return done.error ? socket_explain(link->fd, done.error, &link->error) : 0;
}

static int transfer(struct actor *actor, const struct order *order)
{
	bool reading = order->verb == PERF_DO_READ;
	struct smbrdma_transfer_req request = {
		.offset = layout_piece_start(&order->layout, 0),
		.length = order->layout.size,
		.descriptors = (uintptr_t)actor->descriptors,
		.count = actor->descriptor_count,
		.remote_offset = order->layout.skip,
	};
	int err;

	if (order->layout.pieces != 1 || !actor->descriptor_count)
		return refuse(actor, "a transfer takes one piece, and descriptors");
	err = paint(actor, order, reading ? LAYOUT_EMPTY_SINK : LAYOUT_SOURCE);
	if (err)
		return err;
	request.buffer = actor->buffer;
	if (order->verb == PERF_DO_WRITE_INVALIDATE) {
		request.flags = SMBRDMA_TRANSFER_INVALIDATE;
		request.token = le32toh(actor->descriptors->token);
		request.frame = (uintptr_t)notice;
		request.frame_length = sizeof(notice);
	}
	err = call(actor, reading ? SMBRDMA_IOC_READ : SMBRDMA_IOC_WRITE, &request, "start it");
	err = err ?: await_completion(actor->link);
	if (err || !reading)
		return err;
	return layout_verify_sink(&order->layout, actor->memory, order->number,
				  &actor->link->error);
}

static int await_invalidation(struct actor *actor)
{
	struct perf_link *link = actor->link;
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(uint32_t))];
	} control = {};
	uint8_t frame[sizeof(notice)];
	struct msghdr message = {
		.msg_iov = &(struct iovec){ frame, sizeof(frame) },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	uint32_t token;
	ssize_t got;

	if (!actor->registration_count)
		return refuse(actor, "nothing is on offer");
	got = perf_await(link, POLLIN);
	if (got < 0)
		return got;
	got = recvmsg(link->fd, &message, MSG_DONTWAIT);
	if (got <= 0)
		return socket_explain(link->fd, got ? errno : ECONNRESET, &link->error);
	if (got != sizeof(notice) || memcmp(frame, notice, sizeof(notice)))
		return error_set(&link->error, EBADMSG, "another message arrived");
	if (control.header.cmsg_type != SMBRDMA_CM_INVALIDATED)
		return error_set(&link->error, EIO, "the message invalidated no key");
	memcpy(&token, CMSG_DATA(&control.header), sizeof(token));
	if (token != actor->token)
		return error_set(&link->error, EIO, "the message invalidated the key %#x, not %#x",
				 token, actor->token);
	return 0;
}

int actor_do(struct actor *actor, const struct order *order)
{
	if (!layout_is_valid(&order->layout))
		return refuse(actor, "a size or an offset is out of range");
	switch (order->verb) {
	case PERF_DO_SEND:
	case PERF_DO_RECEIVE:
		return move_message(actor, order);
	case PERF_DO_OFFER:
		return offer(actor, order);
	case PERF_DO_WITHDRAW:
		return withdraw(actor);
	case PERF_DO_READ:
	case PERF_DO_WRITE:
	case PERF_DO_WRITE_INVALIDATE:
		return transfer(actor, order);
	case PERF_DO_AWAIT_INVALIDATION:
		return await_invalidation(actor);
	default:
		return refuse(actor, "it is from a later release");
	}
}

void actor_reset(struct actor *actor)
{
	perf_release(actor->memory, actor->room);
	actor->memory = NULL;
	actor->registration_count = 0;
	actor->descriptor_count = 0;
}
