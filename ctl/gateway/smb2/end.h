/* SPDX-License-Identifier: GPL-2.0 */
/* Why a relayed connection ends, whether routinely or by a fault. */
#ifndef CTL_GATEWAY_SMB2_END_H
#define CTL_GATEWAY_SMB2_END_H

#include <stdint.h>

#include "gateway/smb2/names.h"

struct gateway_end {
	uint32_t set;
	uint32_t reason; /* enum gateway_reason */
	uint32_t logged_on; /* the server had accepted a logon */
	char detail[200];
};

/* Records the reason, unless one is already set. Always returns -1, for the caller to pass on. */
int gateway_end_set(struct gateway_end *end, enum gateway_reason reason, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
int gateway_end_no_memory(struct gateway_end *end);

/* The gateway's reason for a connection that the module, or the translator, ended for @reason. */
enum gateway_reason gateway_reason_of(unsigned int reason);
const char *gateway_reason_name(enum gateway_reason reason);
/* Returns NULL for a routine end. The reasons that have a cure are the gateway's faults. */
const char *gateway_reason_cure(enum gateway_reason reason);

#endif
