// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: round_trip socket|verbs ADDRESS COUNT
 *
 * Prints the microseconds that 128 bytes take to reach another thread and come
 * back. Both ways sleep until a message arrives. The verbs do the least that
 * they can: inline sends, of which few are signalled, and no credits.
 */
#include <arpa/inet.h>
#include <err.h>
#include <linux/smbrdma.h>
#include <pthread.h>
#include <rdma/rdma_verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PORT 7471
#define MESSAGE_SIZE 128
#define WARM_UP 200
#define SIGNAL_EVERY 16

struct end {
	int fd;
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	unsigned int sends;
	uint8_t frame[SMBRDMA_PREFIX_SIZE + MESSAGE_SIZE];
};

struct transport {
	void (*listen)(struct end *listener);
	void (*accept)(struct end *listener, struct end *end);
	void (*connect)(struct end *end);
	void (*send)(struct end *end);
	void (*receive)(struct end *end);
};

static struct sockaddr_in address = { .sin_family = AF_INET };
static const struct transport *transport;
static unsigned long trips;

static void check(bool ok, const char *what)
{
	if (!ok)
		err(1, "%s", what);
}

static void socket_listen(struct end *listener)
{
	listener->fd = socket(AF_INET, SOCK_STREAM, IPPROTO_SMBRDMA);
	check(!bind(listener->fd, (struct sockaddr *)&address, sizeof(address)), "bind");
	check(!listen(listener->fd, 1), "listen");
}

static void socket_accept(struct end *listener, struct end *end)
{
	end->fd = accept(listener->fd, NULL, NULL);
	check(end->fd >= 0, "accept");
}

static void socket_connect(struct end *end)
{
	end->fd = socket(AF_INET, SOCK_STREAM, IPPROTO_SMBRDMA);
	check(!connect(end->fd, (struct sockaddr *)&address, sizeof(address)), "connect");
}

static void socket_send(struct end *end)
{
	check(send(end->fd, end->frame, sizeof(end->frame), 0) == sizeof(end->frame), "send");
}

static void socket_receive(struct end *end)
{
	check(recv(end->fd, end->frame, sizeof(end->frame), MSG_WAITALL) == sizeof(end->frame),
	      "recv");
}

static void verbs_create(struct end *end, int flags)
{
	struct rdma_addrinfo hints = { .ai_flags = flags, .ai_port_space = RDMA_PS_TCP }, *info;
	struct ibv_qp_init_attr queues = {
		.cap = { .max_send_wr = 4 * SIGNAL_EVERY,
			 .max_recv_wr = 1,
			 .max_send_sge = 1,
			 .max_recv_sge = 1,
			 .max_inline_data = MESSAGE_SIZE },
	};
	char port[8];

	snprintf(port, sizeof(port), "%d", ntohs(address.sin_port));
	check(!rdma_getaddrinfo(inet_ntoa(address.sin_addr), port, &hints, &info), "resolving");
	/* Not every device takes this much inline. */
	if (rdma_create_ep(&end->id, info, NULL, &queues)) {
		queues.cap.max_inline_data = 0;
		check(!rdma_create_ep(&end->id, info, NULL, &queues), "rdma_create_ep");
	}
	rdma_freeaddrinfo(info);
}

static void verbs_post_receive(struct end *end)
{
	check(!rdma_post_recv(end->id, NULL, end->frame + SMBRDMA_PREFIX_SIZE, MESSAGE_SIZE,
			      end->mr),
	      "rdma_post_recv");
}

static void verbs_prepare(struct end *end)
{
	end->mr = rdma_reg_msgs(end->id, end->frame, sizeof(end->frame));
	check(end->mr, "rdma_reg_msgs");
	verbs_post_receive(end);
}

static void verbs_listen(struct end *listener)
{
	verbs_create(listener, RAI_PASSIVE);
	check(!rdma_listen(listener->id, 1), "rdma_listen");
}

static void verbs_accept(struct end *listener, struct end *end)
{
	check(!rdma_get_request(listener->id, &end->id), "rdma_get_request");
	verbs_prepare(end);
	check(!rdma_accept(end->id, NULL), "rdma_accept");
}

static void verbs_connect(struct end *end)
{
	verbs_create(end, 0);
	verbs_prepare(end);
	check(!rdma_connect(end->id, NULL), "rdma_connect");
}

static void verbs_send(struct end *end)
{
	int flags = end->id->verbs->device->transport_type == IBV_TRANSPORT_IB ? IBV_SEND_INLINE :
										 0;
	struct ibv_wc completion;

	if (++end->sends % SIGNAL_EVERY == 0) {
		/* Reap the previous signalled send, which completed long ago. */
		if (end->sends > SIGNAL_EVERY)
			check(rdma_get_send_comp(end->id, &completion) == 1 && !completion.status,
			      "a send");
		flags |= IBV_SEND_SIGNALED;
	}
	check(!rdma_post_send(end->id, NULL, end->frame + SMBRDMA_PREFIX_SIZE, MESSAGE_SIZE,
			      end->mr, flags),
	      "rdma_post_send");
}

static void verbs_receive(struct end *end)
{
	struct ibv_wc completion;

	check(rdma_get_recv_comp(end->id, &completion) == 1 && !completion.status, "a receive");
	verbs_post_receive(end);
}

static const struct transport sockets = { socket_listen, socket_accept, socket_connect, socket_send,
					  socket_receive };
static const struct transport verbs = { verbs_listen, verbs_accept, verbs_connect, verbs_send,
					verbs_receive };

static void *echo(void *listener)
{
	static struct end end;

	transport->accept(listener, &end);
	for (unsigned long i = 0; i < WARM_UP + trips; i++) {
		transport->receive(&end);
		end.frame[SMBRDMA_PREFIX_SIZE]++;
		transport->send(&end);
	}
	return NULL;
}

static double microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

int main(int argc, char **argv)
{
	struct end listener = {}, end = { .frame = { 0, 0, 0, MESSAGE_SIZE } };
	pthread_t server;
	double start = 0;

	if (argc != 4 || !inet_aton(argv[2], &address.sin_addr))
		errx(2, "usage: round_trip socket|verbs ADDRESS COUNT");
	transport = strcmp(argv[1], "verbs") ? &sockets : &verbs;
	trips = strtoul(argv[3], NULL, 10);
	/* iWARP leaves the port of the run before in TIME_WAIT. */
	address.sin_port = htons(PORT + getpid() % 10000);

	transport->listen(&listener);
	check(!pthread_create(&server, NULL, echo, &listener), "pthread_create");
	transport->connect(&end);
	for (unsigned long i = 0; i < WARM_UP + trips; i++) {
		if (i == WARM_UP)
			start = microseconds();
		transport->send(&end);
		transport->receive(&end);
		if (end.frame[SMBRDMA_PREFIX_SIZE] != (uint8_t)(i + 1))
			errx(1, "a message came back wrong");
	}
	printf("%.2f\n", (microseconds() - start) / trips);
	return pthread_join(server, NULL);
}
