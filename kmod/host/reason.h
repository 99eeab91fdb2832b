/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_HOST_REASON_H
#define _SMBRDMA_HOST_REASON_H

#include <net/smbrdma.h>

int smbrdma_reason_errno(enum smbrdma_reason reason);
const char *smbrdma_reason_meaning(enum smbrdma_reason reason);

#endif /* _SMBRDMA_HOST_REASON_H */
