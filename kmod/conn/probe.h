/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_CONN_PROBE_H
#define _SMBRDMA_CONN_PROBE_H

#include "internal.h"

void smbrdma_probe_init(struct smbrdma_conn *conn);
void smbrdma_probe_watch(struct smbrdma_conn *conn);

#endif /* _SMBRDMA_CONN_PROBE_H */
