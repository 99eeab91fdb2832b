// SPDX-License-Identifier: GPL-2.0
/* Since Linux 6.6, a protocol says where its IPv6 state is. Before, that came last. */
#include <net/sock.h>

static inline unsigned int probe(const struct proto *proto)
{
#if HAS
	return proto->ipv6_pinfo_offset;
#else
	return proto->obj_size;
#endif
}
