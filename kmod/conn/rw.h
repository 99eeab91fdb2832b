/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_TRANSFER_H
#define _SMBRDMA_TRANSFER_H

#include "internal.h"

/* Without @post, the caller runs the pump next. */
int smbrdma_rw_add(struct smbrdma_conn *conn, const struct smbrdma_transfer *request, bool post);
void smbrdma_rw_resume(struct smbrdma_conn *conn);
void smbrdma_rw_fail_all(struct smbrdma_conn *conn);

#endif /* _SMBRDMA_TRANSFER_H */
