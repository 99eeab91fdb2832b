/* SPDX-License-Identifier: GPL-2.0 */
/* A client of the kernel API, for kernel_api_test.sh. Never load it in production. */
#ifndef TEST_SMBRDMA_H
#define TEST_SMBRDMA_H

#include <linux/completion.h>
#include <linux/printk.h>
#include <linux/sizes.h>
#include <net/smbrdma.h>

#define PATIENCE (60 * HZ)
#define MEMORY_SIZE SZ_1M

/* Records a failure and yields the condition, so that a case can still clean up. */
#define EXPECT(condition) test_expect(condition, #condition, __func__, __LINE__)

/* Counts the calls of a "done" callback. */
struct outcome {
	struct completion completion;
	atomic_t calls;
	int error;
};

/* Two connected ends. All of it outlasts both, so a failed case may just return. */
struct pair {
	struct smbrdma_params params;
	struct smbrdma_listener *listener;
	struct smbrdma_conn *client, *server;
	u8 *source, *sink; /* MEMORY_SIZE of vmalloc memory: random, and zero */
	struct outcome outcomes[8];
	struct smbrdma_registration *registration;
	struct kvec vector;
};

bool test_expect(bool condition, const char *text, const char *function, int line);

struct pair *pair_open(const struct smbrdma_address *address, u32 credits, unsigned int flags);
void pair_close(struct pair *pair);
void outcome_record(void *outcome, int error);
bool outcome_wait(struct outcome *outcome);
void iter_over(struct iov_iter *iter, unsigned int direction, struct kvec *vector, void *data,
	       size_t length);
int send_bytes(struct smbrdma_conn *conn, void *data, size_t length, unsigned int flags);
ssize_t receive_bytes(struct smbrdma_conn *conn, void *data, size_t length,
		      struct smbrdma_received *received, int flags);
/* Returns the length of the next message, which it puts in @data, or 0. */
size_t receive_message(struct smbrdma_conn *conn, void *data, size_t room,
		       struct smbrdma_received *received);

void test_copied_pieces(struct pair *pair);
void test_lent_pieces(struct pair *pair);
void test_lent_until_abort(struct pair *pair);
void test_concurrent_senders(struct pair *pair);
void test_paced_send(struct pair *pair);
void test_refused_sends(struct pair *pair);
void test_receive_modes(struct pair *pair);
void test_notify(struct pair *pair);
void test_blocking_transfers(struct pair *pair);
void test_ahead_transfers(struct pair *pair);
void test_asynchronous_transfers(struct pair *pair);
void test_scattered_memory(struct pair *pair);
void test_single_descriptor(struct pair *pair);
void test_registration_outlives_release(struct pair *pair);

#endif
