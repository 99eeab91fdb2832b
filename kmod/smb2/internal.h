/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The state of SMB2 mode. It is freed with the connection, after teardown, so transfers
 * and sends may point to it and closing the socket need not wait for them.
 *
 *	in.lock -> the connection's rx.mutex -> translator_lock
 *	out.lock -> translator_lock -> the connection's rw.mutex
 *
 * The holders of in.lock and out.lock touch user memory, and so can block indefinitely.
 * Polling and the work item only try those locks.
 */
#ifndef _SMBRDMA_SMB2_INTERNAL_H
#define _SMBRDMA_SMB2_INTERNAL_H

#include <linux/poll.h>
#include <linux/workqueue.h>

#include "conn/conn.h"
#include "mode.h"
#include "pool.h"
#include "proto/translate.h"

/*
 * How SMB2 mode spends SMBRDMA_OWNER_SHARE when it cannot borrow. The queue of requests,
 * the pending requests and the replies in flight may each reach SMB2_QUEUE_SHARE, and a
 * slice of file data may be on its way in each direction.
 */
#define SMB2_QUEUE_SHARE (12U * SZ_1K)
#define SMB2_SLICE (32U * SZ_1K)

/* The first bytes of a frame, which decide how the rest is stored */
struct smb2_frame_head {
	u8 bytes[SMBRDMA_PREFIX_SIZE + SMB2_IO_SIZE];
	u32 size;
};

/* From the client to the server */
struct smb2_requests {
	struct mutex lock; /* guards the rest */
	struct smb2_frame_head head;
	struct smb2_piece *frame; /* the frame being gathered */
	bool translate; /* that frame needs translation */
	u32 passing; /* bytes to come of a frame that is passed on as it arrives */

	struct list_head queue; /* struct smb2_piece: the translated stream */
	size_t queued; /* memory that the pieces take, without fetched data */
	struct list_head unfetched; /* struct smb2_fetch, not yet started */
	u32 fetched_bytes;
	struct smbrdma_pool pool;
	pid_t reader;

	/* May be read without the lock */
	u32 fetches; /* started, and not yet read by the server */
	bool readable;
	bool paused; /* a limit has stopped the intake */
};

/* From the server to the client */
struct smb2_replies {
	struct mutex lock; /* guards head, reply, paced and pool */
	struct smb2_frame_head head;
	struct smb2_reply *reply; /* the frame, or the slice of one, being written */
	struct smb2_paced *paced; /* set while a frame is sent as it is written */
	struct smbrdma_pool pool;

	atomic_t count; /* whole replies that have not completed */
	atomic_t held; /* the memory that those hold */
	atomic_t unsent; /* bytes that the server wrote and that may not have arrived */
	bool takes_rest; /* the next write needs no room; poll reads it without the lock */
	bool wants_room; /* a writer was turned away since the last wake-up */
};

/* Bits of smbrdma_smb2.flags */
enum {
	SMB2_ACTIVE, /* the socket is in use, and is still open */
	SMB2_FAILED,
	SMB2_RETRY, /* someone found in.lock taken, and left the intake to its holder */
	SMB2_RETRY_SOON, /* the work item is set to run for a server that waits for memory */
	SMB2_REPLY_WAITS, /* a compound reply waits for memory, until the work item runs */
};

struct smbrdma_smb2 {
	struct smbrdma_ulp ulp;
	struct smbrdma_conn *conn;
	unsigned long flags;
	void (*wake)(struct sock *sk, __poll_t events);
	struct sock *sk;
	struct delayed_work work; /* takes in requests for an absent reader, and trims the pools */
	unsigned long last_trim;

	struct mutex translator_lock; /* guards translator */
	struct smb2_translator translator;
	/* Written under that lock, for readers without it */
	size_t pending_size; /* as last charged */
	bool authenticated;
	bool pending_full;

	struct smb2_requests in;
	struct smb2_replies out;
};

/* The length of the message, once @head has the whole prefix */
static inline u32 smb2_frame_length(const struct smb2_frame_head *head)
{
	return head->bytes[1] << 16 | head->bytes[2] << 8 | head->bytes[3];
}

/* The bytes that @head lacks of the prefix, or else of the message's first @wanted */
static inline u32 smb2_head_missing(const struct smb2_frame_head *head, u32 wanted)
{
	if (head->size < SMBRDMA_PREFIX_SIZE)
		return SMBRDMA_PREFIX_SIZE - head->size;
	return SMBRDMA_PREFIX_SIZE + min(smb2_frame_length(head), wanted) - head->size;
}

/* mode.c */
void smbrdma_smb2_wake(struct smbrdma_smb2 *smb2, __poll_t events);
void smbrdma_smb2_kick(struct smbrdma_smb2 *smb2);
void smbrdma_smb2_schedule_trim(struct smbrdma_smb2 *smb2);
void smbrdma_smb2_retry_soon(struct smbrdma_smb2 *smb2);
void smbrdma_smb2_fail(struct smbrdma_smb2 *smb2, enum smbrdma_reason reason);
void smbrdma_smb2_note_encrypted(struct smbrdma_smb2 *smb2);
int smbrdma_smb2_translate(struct smbrdma_smb2 *smb2, bool request, struct smb2_message *out,
			   u8 *data, u32 length);

/* requests.c */
void smbrdma_requests_init(struct smbrdma_smb2 *smb2);
void smbrdma_requests_destroy(struct smbrdma_smb2 *smb2);
bool smbrdma_requests_poll(struct smbrdma_smb2 *smb2);
void smbrdma_requests_work(struct smbrdma_smb2 *smb2, bool trim);

/* replies.c */
void smbrdma_replies_init(struct smbrdma_smb2 *smb2);
void smbrdma_replies_destroy(struct smbrdma_smb2 *smb2);
bool smbrdma_replies_check_room(struct smbrdma_smb2 *smb2);
void smbrdma_replies_trim(struct smbrdma_smb2 *smb2);

#endif /* _SMBRDMA_SMB2_INTERNAL_H */
