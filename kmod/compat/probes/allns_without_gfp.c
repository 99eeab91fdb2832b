// SPDX-License-Identifier: GPL-2.0
/* Since Linux 6.12, and in stable series, genlmsg_multicast_allns() takes the RCU lock itself. */
#include <net/genetlink.h>

static inline int probe(const struct genl_family *family, struct sk_buff *skb)
{
#if HAS
	return genlmsg_multicast_allns(family, skb, 0, 0);
#else
	return genlmsg_multicast_allns(family, skb, 0, 0, GFP_ATOMIC);
#endif
}
