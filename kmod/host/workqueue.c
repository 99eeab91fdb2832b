// SPDX-License-Identifier: GPL-2.0
/* The module's workqueues; workqueue.h says what runs on each. */
#include "compat/compat.h"
#include "workqueue.h"

struct workqueue_struct *smbrdma_connect_wq;
struct workqueue_struct *smbrdma_mgmt_wq;
struct workqueue_struct *smbrdma_teardown_wq;
struct workqueue_struct *smbrdma_io_wq;
struct workqueue_struct *smbrdma_smb2_wq;

void smbrdma_workqueues_exit(void)
{
	/* Teardown comes first, since it queues work on two of the others. */
	struct workqueue_struct *all[] = { smbrdma_teardown_wq, smbrdma_connect_wq, smbrdma_mgmt_wq,
					   smbrdma_io_wq, smbrdma_smb2_wq };
	int i;

	for (i = 0; i < ARRAY_SIZE(all); i++)
		if (all[i])
			destroy_workqueue(all[i]);
}

int __init smbrdma_workqueues_init(void)
{
	smbrdma_connect_wq = alloc_workqueue("smbrdma_connect", WQ_UNBOUND, WQ_MAX_ACTIVE);
	smbrdma_mgmt_wq = alloc_workqueue("smbrdma_mgmt", WQ_UNBOUND, 0);
	smbrdma_teardown_wq = alloc_workqueue("smbrdma_teardown", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	smbrdma_io_wq = alloc_workqueue("smbrdma_io", WQ_PERCPU | WQ_HIGHPRI | WQ_MEM_RECLAIM, 0);
	smbrdma_smb2_wq = alloc_workqueue("smbrdma_smb2", WQ_PERCPU | WQ_HIGHPRI, 0);
	if (smbrdma_connect_wq && smbrdma_mgmt_wq && smbrdma_teardown_wq && smbrdma_io_wq &&
	    smbrdma_smb2_wq)
		return 0;

	smbrdma_workqueues_exit();
	return -ENOMEM;
}
