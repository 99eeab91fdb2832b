/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_HOST_QUIRKS_H
#define _SMBRDMA_HOST_QUIRKS_H

#include <linux/bits.h>
#include <linux/types.h>

struct ib_device;

/* Each says what the driver does, and then what the module does about it. */
enum smbrdma_quirk {
	/*
	 * Sends finish ahead of RDMA Reads, and TCP may keep the pages of an unsignalled work
	 * request indefinitely. Signal every work request.
	 */
	SMBRDMA_QUIRK_UNORDERED = BIT(0),
	/* Later work completes ahead of an unsignalled RDMA Read. Signal every Read. */
	SMBRDMA_QUIRK_READS_OVERTAKEN = BIT(1),
	/* It reports the invalidation of an rkey whose REG_MR has yet to run. Invalidate anyway. */
	SMBRDMA_QUIRK_FALSE_INVALIDATION = BIT(2),
	/* It has no LOCAL_INV. Deregister an MR that the peer has left valid. */
	SMBRDMA_QUIRK_NO_LOCAL_INV = BIT(3),
	/* It may never flush a QP that did not connect. Do not drain one. */
	SMBRDMA_QUIRK_NO_EARLY_FLUSH = BIT(4),
	/* It waits a minute for a dead peer's half of an orderly close. Reset the TCP stream. */
	SMBRDMA_QUIRK_SLOW_CLOSE = BIT(5),
	/* It tells an iWARP connector its IRD and ORD the other way round from the rest. */
	SMBRDMA_QUIRK_REPLY_DEPTHS_SWAPPED = BIT(6),
	/* It tells an iWARP acceptor its own limits, not the peer's IRD and ORD. Ignore them. */
	SMBRDMA_QUIRK_NO_REQUEST_DEPTHS = BIT(7),
	/* A datagram that the link refuses stops the port's management QP. Wait for the link. */
	SMBRDMA_QUIRK_FRAGILE_DATAGRAMS = BIT(8),
	/* In some releases, which no probe tells apart, IB_SEND_INLINE sends the wrong bytes. */
	SMBRDMA_QUIRK_BROKEN_INLINE = BIT(9),
};

struct smbrdma_quirks {
	u32 flags; /* of enum smbrdma_quirk */
	u32 max_mr_entries; /* if set, the longest page list that works, whatever it claims */
};

struct smbrdma_quirks smbrdma_quirks_of(const struct ib_device *device);

#endif /* _SMBRDMA_HOST_QUIRKS_H */
