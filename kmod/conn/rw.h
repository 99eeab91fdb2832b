/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_CONN_RW_H
#define _SMBRDMA_CONN_RW_H

#include "internal.h"

void smbrdma_rw_resume(struct smbrdma_conn *conn);
void smbrdma_rw_fail_all(struct smbrdma_conn *conn);

#endif /* _SMBRDMA_CONN_RW_H */
