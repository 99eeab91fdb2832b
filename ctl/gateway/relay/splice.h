/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sends to TCP without copying, by lending it the pages. A local server then
 * reads them where RDMA put them, so they must not change until it has.
 * MSG_ZEROCOPY would say when that is, but it copies on the loopback device.
 */
#ifndef CTL_GATEWAY_RELAY_SPLICE_H
#define CTL_GATEWAY_RELAY_SPLICE_H

#include <sys/types.h>

/* As send() on a socket that does not block. It lends at most @*offered, which it may lower. */
ssize_t splice_send(int fd, void *data, size_t *offered);

#endif
