// SPDX-License-Identifier: GPL-2.0
/* Linux 6.1 lets no protocol but MPTCP see what is set at SOL_SOCKET. */
#include <linux/net.h>

#if !HAS
enum {
	SOCK_CUSTOM_SOCKOPT
};
#endif

static inline unsigned int probe(void)
{
	return SOCK_CUSTOM_SOCKOPT;
}
