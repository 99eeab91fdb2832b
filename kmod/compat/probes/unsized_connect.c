// SPDX-License-Identifier: GPL-2.0
/* Linux 6.19 changed the type of the address that connect() takes. */
#include <linux/net.h>

#if HAS
typedef int operation(struct socket *sock, struct sockaddr_unsized *address, int length, int flags);
#else
typedef int operation(struct socket *sock, struct sockaddr *address, int length, int flags);
#endif

static inline operation *probe(const struct proto_ops *ops)
{
	return ops->connect;
}
