/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_ADAPTERS_DIAL_H
#define _SMBRDMA_ADAPTERS_DIAL_H

#include <linux/delay.h>
#include <net/smbrdma.h>

#define MOVE_RETRIES 10
#define MOVE_RETRY_MSEC 200

static inline struct smbrdma_conn *dial_once(const struct smbrdma_params *params,
					     const struct smbrdma_address *peer,
					     struct smbrdma_info *info)
{
	struct smbrdma_conn *conn = smbrdma_connect(params, peer);
	int error;

	memset(info, 0, sizeof(*info));
	if (IS_ERR(conn))
		return conn;

	error = smbrdma_wait_established(conn, MAX_SCHEDULE_TIMEOUT);
	if (!error)
		return conn;

	smbrdma_get_info(conn, info);
	smbrdma_release(conn);
	return ERR_PTR(error);
}

/*
 * Connects for cifs, and waits. After a failure @info has the reason, unless no connection
 * was created.
 *
 * cifs sleeps for 3 s after a failure, which is longer than a cluster takes to move an
 * address. So this follows one that its server has released. Until the new server listens,
 * a request is rejected; or on RoCE it goes unanswered, and ends as unreachable when that
 * server announces the address.
 */
static inline struct smbrdma_conn *dial(const struct smbrdma_params *params,
					const struct smbrdma_address *peer,
					struct smbrdma_info *info)
{
	struct smbrdma_conn *conn = dial_once(params, peer, info);
	int retries = info->reason == SMBRDMA_REASON_ADDRESS_RELEASED ? MOVE_RETRIES : 0;

	while (retries-- && !msleep_interruptible(MOVE_RETRY_MSEC)) {
		conn = dial_once(params, peer, info);
		if (info->reason == SMBRDMA_REASON_UNREACHABLE)
			conn = dial_once(params, peer, info);
		if (info->reason != SMBRDMA_REASON_ADDRESS_RELEASED &&
		    info->reason != SMBRDMA_REASON_REJECTED)
			break;
	}
	return conn;
}

#endif /* _SMBRDMA_ADAPTERS_DIAL_H */
