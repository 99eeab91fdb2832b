/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_PAGES_H
#define _SMBRDMA_PAGES_H

#include <linux/scatterlist.h>
#include <linux/uio.h>

struct ib_device;

int smbrdma_gather(struct ib_device *device, struct iov_iter *from, struct scatterlist *sg,
		   unsigned int max_pages);

#endif /* _SMBRDMA_PAGES_H */
