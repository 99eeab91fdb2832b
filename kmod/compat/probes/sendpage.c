// SPDX-License-Identifier: GPL-2.0
/* Linux 6.5 replaced the sendpage operation with MSG_SPLICE_PAGES. */
#include <linux/net.h>

static inline bool probe(const struct proto_ops *ops)
{
#if HAS
	return ops->sendpage;
#else
	return MSG_SPLICE_PAGES;
#endif
}
