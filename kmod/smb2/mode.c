// SPDX-License-Identifier: GPL-2.0
/* The life of SMB2 mode, and what its two directions share: the translator and the work item. */
#include <linux/slab.h>

#include "host/workqueue.h"
#include "internal.h"

#define TRIM_INTERVAL (2 * HZ)
#define RETRY_INTERVAL (HZ / 10)

/*
 * The caller is a system call on the socket, the work item, or a callback under the
 * connection's lock. smbrdma_smb2_stop() outlasts each of them, so the socket is there.
 */
void smbrdma_smb2_wake(struct smbrdma_smb2 *smb2, __poll_t events)
{
	if (test_bit(SMB2_ACTIVE, &smb2->flags))
		smb2->wake(smb2->sk, events);
}

/* Has the work item take in what has arrived. */
void smbrdma_smb2_kick(struct smbrdma_smb2 *smb2)
{
	if (test_bit(SMB2_ACTIVE, &smb2->flags))
		mod_delayed_work(smbrdma_smb2_wq, &smb2->work, 0);
}

void smbrdma_smb2_schedule_trim(struct smbrdma_smb2 *smb2)
{
	queue_delayed_work(smbrdma_smb2_wq, &smb2->work, TRIM_INTERVAL);
}

/* Has the work item wake a server that waits for memory, since no event says when there is some. */
void smbrdma_smb2_retry_soon(struct smbrdma_smb2 *smb2)
{
	/* Only once, or each poll would put it off again. */
	if (!test_and_set_bit(SMB2_RETRY_SOON, &smb2->flags))
		mod_delayed_work(smbrdma_smb2_wq, &smb2->work, RETRY_INTERVAL);
}

static void smb2_work(struct work_struct *work)
{
	struct smbrdma_smb2 *smb2 = container_of(work, typeof(*smb2), work.work);
	bool trim = jiffies - smb2->last_trim >= TRIM_INTERVAL;

	clear_bit(SMB2_RETRY_SOON, &smb2->flags);
	smbrdma_requests_work(smb2, trim);
	if (test_and_clear_bit(SMB2_REPLY_WAITS, &smb2->flags))
		smbrdma_smb2_wake(smb2, EPOLLOUT | EPOLLWRNORM);
	if (trim) {
		smbrdma_replies_trim(smb2);
		smb2->last_trim = jiffies;
	}
	if (READ_ONCE(smb2->in.pool.size) || READ_ONCE(smb2->out.pool.size))
		smbrdma_smb2_schedule_trim(smb2);
}

/* Ends the connection once the replies so far have been sent, and drops later requests. */
void smbrdma_smb2_fail(struct smbrdma_smb2 *smb2, enum smbrdma_reason reason)
{
	set_bit(SMB2_FAILED, &smb2->flags);
	smbrdma_conn_shutdown(smb2->conn, reason);
	smbrdma_smb2_kick(smb2);
}

/* Charges for the pending requests, and publishes what the intake reads without the lock. */
static void note_translator(struct smbrdma_smb2 *smb2)
{
	size_t size = smbrdma_pending_size(&smb2->translator.pending);
	bool full = smbrdma_translator_full(&smb2->translator);

	lockdep_assert_held(&smb2->translator_lock);

	if (size != smb2->pending_size)
		smbrdma_conn_charge(smb2->conn, size - smb2->pending_size);
	if (unlikely(smb2->pending_size >= SMB2_QUEUE_SHARE) && size < SMB2_QUEUE_SHARE &&
	    READ_ONCE(smb2->in.paused))
		smbrdma_smb2_kick(smb2);
	WRITE_ONCE(smb2->pending_size, size);
	WRITE_ONCE(smb2->authenticated, smb2->translator.authenticated);
	if (likely(full == smb2->pending_full))
		return;

	WRITE_ONCE(smb2->pending_full, full);
	if (!full)
		smbrdma_smb2_kick(smb2);
}

/* For an encrypted request, which the translator is not given */
void smbrdma_smb2_note_encrypted(struct smbrdma_smb2 *smb2)
{
	/* Only the intake changes it. */
	lockdep_assert_held(&smb2->in.lock);
	if (likely(!smb2->translator.client_in_clear))
		return;

	mutex_lock(&smb2->translator_lock);
	smb2->translator.client_in_clear = false;
	mutex_unlock(&smb2->translator_lock);
}

/* Translates one message into @out. If that fails, it ends the connection and returns -1. */
int smbrdma_smb2_translate(struct smbrdma_smb2 *smb2, bool request, struct smb2_message *out,
			   u8 *data, u32 length)
{
	struct smb2_translator *translator = &smb2->translator;
	int err;

	mutex_lock(&smb2->translator_lock);
	if (request)
		err = smbrdma_translate_request(translator, out, data, length,
						smbrdma_channel_request);
	else
		err = smbrdma_translate_reply(translator, out, data, length, smbrdma_channel_reply);
	note_translator(smb2);

	if (unlikely(out->refusal) && !err)
		pr_info_ratelimited("connection %llu: a request fails: %s: %s\n",
				    smbrdma_conn_id(smb2->conn), smbrdma_reason_name(out->refusal),
				    translator->detail);
	if (unlikely(err)) {
		if (translator->reason)
			pr_info_ratelimited("connection %llu: %s\n", smbrdma_conn_id(smb2->conn),
					    translator->detail);
		smbrdma_smb2_fail(smb2, translator->reason ?: SMBRDMA_REASON_NO_RESOURCES);
	}
	mutex_unlock(&smb2->translator_lock);
	return err;
}

/*
 * Returns those of the connection's @events that the socket should pass on. While WRITEs
 * are queued, what arrives goes behind them, so the work item takes it in and starts its
 * fetch; the server may be busy, and would find nothing new to read.
 */
__poll_t smbrdma_smb2_filter_events(struct smbrdma_smb2 *smb2, __poll_t events)
{
	if (events != (EPOLLIN | EPOLLRDNORM) || !READ_ONCE(smb2->in.fetches))
		return events;

	smbrdma_smb2_kick(smb2);
	return 0;
}

/* As smbrdma_poll(), for the translated stream. It may sleep. */
__poll_t smbrdma_smb2_poll(struct smbrdma_smb2 *smb2)
{
	__poll_t events = smbrdma_poll(smb2->conn);

	if (!(events & EPOLLRDHUP))
		events &= ~(EPOLLIN | EPOLLRDNORM);
	if (smbrdma_requests_poll(smb2))
		events |= EPOLLIN | EPOLLRDNORM;

	if (READ_ONCE(smb2->out.takes_rest))
		events |= EPOLLOUT | EPOLLWRNORM;
	else if (smbrdma_is_established(smb2->conn) && !smbrdma_replies_check_room(smb2))
		events &= ~(EPOLLOUT | EPOLLWRNORM);
	return events;
}

/* A server stops reading while it waits to write, which would stop the client. So read for it. */
static void starved(struct smbrdma_ulp *ulp)
{
	struct smbrdma_smb2 *smb2 = container_of(ulp, typeof(*smb2), ulp);

	if (!READ_ONCE(smb2->in.paused))
		smbrdma_smb2_kick(smb2);
}

static void release(struct smbrdma_ulp *ulp)
{
	struct smbrdma_smb2 *smb2 = container_of(ulp, typeof(*smb2), ulp);

	smbrdma_requests_destroy(smb2);
	smbrdma_replies_destroy(smb2);
	smbrdma_pending_clear(&smb2->translator.pending);
	smbrdma_conn_charge(smb2->conn, -(long)(smb2->pending_size + sizeof(*smb2)));
	kfree(smb2);
}

static const struct smbrdma_ulp_ops ulp_ops = {
	.starved = starved,
	.release = release,
};

/*
 * Gives @conn the state of SMB2 mode, which does nothing until smbrdma_smb2_start(). It
 * tells @sk of its own events through @wake.
 */
struct smbrdma_smb2 *smbrdma_smb2_create(struct smbrdma_conn *conn, struct sock *sk,
					 void (*wake)(struct sock *sk, __poll_t events))
{
	struct smbrdma_smb2 *smb2;
	struct smbrdma_info info;

	smbrdma_get_info(conn, &info);
	if (!info.max_send_message)
		return ERR_PTR(-ENOTCONN);
	smb2 = kzalloc(sizeof(*smb2), GFP_KERNEL);
	if (!smb2)
		return ERR_PTR(-ENOMEM);

	smb2->ulp.ops = &ulp_ops;
	smb2->conn = conn;
	smb2->sk = sk;
	smb2->wake = wake;
	smb2->last_trim = jiffies;
	INIT_DELAYED_WORK(&smb2->work, smb2_work);
	mutex_init(&smb2->translator_lock);
	smb2->translator.max_transfer = info.max_read_write_size;
	smb2->translator.max_request = SMBRDMA_MAX_MESSAGE;
	smb2->translator.max_reply = info.max_send_message;
	smb2->translator.max_pending = SMB2_MAX_PENDING;
	smb2->translator.client_in_clear = true;
	smbrdma_requests_init(smb2);
	smbrdma_replies_init(smb2);

	smbrdma_conn_charge(conn, sizeof(*smb2));
	smbrdma_conn_set_ulp(conn, &smb2->ulp);
	return smb2;
}

/* Precedes every use. From the first call on, the mode reads the connection by itself. */
void smbrdma_smb2_start(struct smbrdma_smb2 *smb2)
{
	if (unlikely(!test_bit(SMB2_ACTIVE, &smb2->flags)))
		set_bit(SMB2_ACTIVE, &smb2->flags);
}

/* For closing the socket, on which no other call is running. Replies are still sent. */
void smbrdma_smb2_stop(struct smbrdma_smb2 *smb2)
{
	clear_bit(SMB2_ACTIVE, &smb2->flags);
	/* This takes the connection's lock, and so waits for callbacks that saw the bit. */
	smbrdma_set_notify(smb2->conn, NULL, NULL);
	cancel_delayed_work_sync(&smb2->work);
}
