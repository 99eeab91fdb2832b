// SPDX-License-Identifier: GPL-2.0
/* The control, which has one side: what Linux 6.1 has and the module cannot do without. */
#include <linux/netlink.h>

#ifndef NL_REQ_ATTR_CHECK
#error "smbrdma needs Linux 6.1 or later"
#endif
