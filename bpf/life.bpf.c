// SPDX-License-Identifier: GPL-2.0
/* The news of connections that every tool gets is all that this one needs. */
#include "common/session.bpf.h"
