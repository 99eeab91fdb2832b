/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_HOST_WORKQUEUE_H
#define _SMBRDMA_HOST_WORKQUEUE_H

#include <linux/workqueue.h>

/* Runs connects and their teardown, which can block for minutes on a silent iWARP peer. */
extern struct workqueue_struct *smbrdma_connect_wq;
/* Runs accepts, the end of teardown, and the reactions to address and device changes. */
extern struct workqueue_struct *smbrdma_mgmt_wq;
/* Runs the part of teardown that returns I/O memory, which reclaim may be waiting for. */
extern struct workqueue_struct *smbrdma_teardown_wq;
/* Runs each connection's io_work, which writeback may be waiting for. */
extern struct workqueue_struct *smbrdma_io_wq;
/* Takes in requests for sockets in SMB2 mode, which allocates freely. */
extern struct workqueue_struct *smbrdma_smb2_wq;

/* Runs @work now if it is pending. Unlike mod_delayed_work(), it never runs it a second time. */
static inline void smbrdma_expedite_work(struct workqueue_struct *wq, struct delayed_work *work)
{
	if (cancel_delayed_work(work))
		queue_delayed_work(wq, work, 0);
}

int smbrdma_workqueues_init(void);
void smbrdma_workqueues_exit(void);

#endif /* _SMBRDMA_HOST_WORKQUEUE_H */
