// SPDX-License-Identifier: GPL-2.0
/* The BPF half of smbrdma-life, which needs only the connection events that every tool gets. */
#include "common/session.bpf.h"
