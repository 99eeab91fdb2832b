/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a listening TCP socket ignore some clients, while it keeps its port and serves the others. */
#ifndef CTL_DAEMON_SYN_FILTER_H
#define CTL_DAEMON_SYN_FILTER_H

#include "lib/address.h"

#define SYN_FILTER_MAX 64

/* The @clients, which replace any earlier ones, are of the socket's IP version. */
void syn_filter_set(int fd, const struct smbrdma_address *clients, size_t count);

#endif
