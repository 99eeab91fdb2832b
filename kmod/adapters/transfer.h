/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_ADAPTERS_TRANSFER_H
#define _SMBRDMA_ADAPTERS_TRANSFER_H

#include <net/smbrdma.h>

/* An RDMA Read or Write as ksmbd asks for it, before it replies. Both sizes are in bytes. */
static inline int transfer_buffer(struct smbrdma_conn *conn, enum smbrdma_op op, void *buffer,
				  size_t size, const void *descriptors, size_t descriptors_size)
{
	struct kvec vector = { .iov_base = buffer, .iov_len = size };
	struct iov_iter memory;
	struct smbrdma_transfer transfer = {
		.op = op,
		.memory = &memory,
		.descriptors = descriptors,
		.nr_descriptors = descriptors_size / sizeof(struct smbrdma_descriptor),
		.gfp = GFP_KERNEL,
	};

	if (!size)
		return 0;

	iov_iter_kvec(&memory, op == SMBRDMA_OP_READ ? ITER_DEST : ITER_SOURCE, &vector, 1, size);
	if (op == SMBRDMA_OP_WRITE)
		return smbrdma_write_ahead(conn, &transfer);
	return smbrdma_transfer_wait(conn, &transfer);
}

#endif /* _SMBRDMA_ADAPTERS_TRANSFER_H */
