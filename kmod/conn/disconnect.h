/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_CONN_DISCONNECT_H
#define _SMBRDMA_CONN_DISCONNECT_H

#include <linux/types.h>

struct rdma_cm_event;
struct smbrdma_conn;

bool smbrdma_disconnect_settled_by(const struct rdma_cm_event *event);
bool smbrdma_disconnect_must_wait(struct smbrdma_conn *conn);
bool smbrdma_disconnect_repeat(struct smbrdma_conn *conn);
void smbrdma_disconnects_review(void);
void smbrdma_disconnects_exit(void);

#endif /* _SMBRDMA_CONN_DISCONNECT_H */
