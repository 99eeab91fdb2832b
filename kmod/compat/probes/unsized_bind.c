// SPDX-License-Identifier: GPL-2.0
/* Linux 6.19 changed the type of the address that bind() takes. */
#include <linux/net.h>

#if HAS
typedef int operation(struct socket *sock, struct sockaddr_unsized *address, int length);
#else
typedef int operation(struct socket *sock, struct sockaddr *address, int length);
#endif

static inline operation *probe(const struct proto_ops *ops)
{
	return ops->bind;
}
