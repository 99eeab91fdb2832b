/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_NETLINK_NETLINK_H
#define _SMBRDMA_NETLINK_NETLINK_H

int smbrdma_netlink_init(void);
void smbrdma_netlink_exit(void);

#endif /* _SMBRDMA_NETLINK_NETLINK_H */
