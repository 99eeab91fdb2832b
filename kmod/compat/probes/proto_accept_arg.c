// SPDX-License-Identifier: GPL-2.0
/* Linux 6.10 gathered the last arguments of accept() in a structure. */
#include <linux/net.h>

#if HAS
typedef int operation(struct socket *sock, struct socket *child, struct proto_accept_arg *arg);
#else
typedef int operation(struct socket *sock, struct socket *child, int flags, bool kern);
#endif

static inline operation *probe(const struct proto_ops *ops)
{
	return ops->accept;
}
