/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_CONN_TIMING_H
#define _SMBRDMA_CONN_TIMING_H

#include "internal.h"

/* An operation from its post to its completion */
struct smbrdma_timing {
	u64 posted; /* if traced or sampled */
	u32 serial;
	u32 bytes;
	enum smbrdma_op op;
	bool traced;
	bool sampled;
	bool unhindered; /* so little was ahead of it that it takes one round trip */
};

void smbrdma_timing_begin(struct smbrdma_conn *conn, struct smbrdma_timing *timing,
			  enum smbrdma_op op, u32 bytes);
void smbrdma_timing_end(struct smbrdma_conn *conn, const struct smbrdma_timing *timing, int error);
u64 smbrdma_round_trip(const struct smbrdma_conn *conn);

#endif /* _SMBRDMA_CONN_TIMING_H */
