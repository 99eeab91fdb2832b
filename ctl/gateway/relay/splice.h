/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sends to TCP without copying: the socket takes references to the pages. A local server then
 * reads them where RDMA put them, so they must not change until it has. MSG_ZEROCOPY would
 * report when that is, but it copies on the loopback device.
 */
#ifndef CTL_GATEWAY_RELAY_SPLICE_H
#define CTL_GATEWAY_RELAY_SPLICE_H

#include <sys/types.h>

/*
 * Like a non-blocking send() of *@offered bytes. It lowers *@offered to what fitted the pipe, so
 * that the caller can tell whether the socket is full.
 */
ssize_t splice_send(int fd, void *data, size_t *offered);

#endif
