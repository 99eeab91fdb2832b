/* SPDX-License-Identifier: GPL-2.0 */
/* Direct placement on a socket. */
#ifndef SELFTESTS_PLACEMENT_H
#define SELFTESTS_PLACEMENT_H

#include <linux/smbrdma.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/ioctl.h>

#define REMOTE_ACCESS (SMBRDMA_REMOTE_READ | SMBRDMA_REMOTE_WRITE)
#define GUARD_BYTE 0xa5

struct buffer {
	int fd;
	uint32_t handle;
	uint32_t length;
	uint8_t *data;
};

struct region {
	uint32_t handle;
	uint32_t count;
	struct smbrdma_descriptor *descriptors;
};

/* add_buffer(), remove_buffer() and deregister() fail with -1 and errno, as ioctl() does. */
int add_buffer(int fd, void *data, uint64_t length, uint32_t flags, uint32_t *handle);
int remove_buffer(int fd, uint32_t handle);
int deregister(int fd, uint32_t handle);

/* Returns a pinned, page-aligned buffer that is full of GUARD_BYTE. */
struct buffer buffer_new(int fd, uint32_t length);
/* Checks that the buffer holds @data at @offset, and GUARD_BYTE everywhere else. */
void expect_placed(struct buffer buffer, uint32_t offset, const void *data, uint32_t length);
struct region region_new(struct buffer buffer, uint32_t offset, uint32_t length, uint32_t flags);
uint32_t region_token(struct region region);

struct smbrdma_transfer_req transfer_of(struct buffer buffer, uint32_t offset, uint32_t length,
					struct region remote);
int collect(int fd, struct smbrdma_completion *completions, uint32_t count);
struct smbrdma_completion await_completion(int fd);
/* Starts SMBRDMA_IOC_READ or SMBRDMA_IOC_WRITE, and waits until it has succeeded. */
void transfer(int fd, unsigned long command, struct smbrdma_transfer_req request);

ssize_t send_with_token(int fd, const void *data, size_t length, uint32_t token);
void send_invalidating(int fd, uint32_t length, uint64_t seed, uint32_t token);
/* One recvmsg(); @token is -1 if none was reported. */
size_t read_with_token(int fd, void *data, size_t length, int64_t *token);
void expect_invalidating(int fd, uint32_t length, uint64_t seed, uint32_t token);

#endif
