/* SPDX-License-Identifier: GPL-2.0 */
/*
 * SMB2 mode: presents a connection as the stream that an SMB server would see over TCP.
 * The data of a WRITE is fetched before the server reads the request, and the data of a
 * READ's reply is placed in the client's memory. No function waits for the peer.
 */
#ifndef _SMBRDMA_SMB2_MODE_H
#define _SMBRDMA_SMB2_MODE_H

#include <net/smbrdma.h>

struct smbrdma_smb2;
struct sock;

/* mode.c */
struct smbrdma_smb2 *smbrdma_smb2_create(struct smbrdma_conn *conn, struct sock *sk,
					 void (*wake)(struct sock *sk, __poll_t events));
void smbrdma_smb2_start(struct smbrdma_smb2 *smb2);
void smbrdma_smb2_stop(struct smbrdma_smb2 *smb2);
__poll_t smbrdma_smb2_filter_events(struct smbrdma_smb2 *smb2, __poll_t events);
__poll_t smbrdma_smb2_poll(struct smbrdma_smb2 *smb2);

/* requests.c */
ssize_t smbrdma_smb2_read(struct smbrdma_smb2 *smb2, struct iov_iter *to, bool peek);
int smbrdma_smb2_unread(struct smbrdma_smb2 *smb2);

/* replies.c */
int smbrdma_smb2_write(struct smbrdma_smb2 *smb2, struct iov_iter *from, bool splice);
int smbrdma_smb2_unsent(struct smbrdma_smb2 *smb2);

#endif /* _SMBRDMA_SMB2_MODE_H */
