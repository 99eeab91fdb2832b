/* SPDX-License-Identifier: GPL-2.0 */
/* Why a relayed connection ends. The first cause is kept. */
#ifndef CTL_GATEWAY_FAULT_H
#define CTL_GATEWAY_FAULT_H

#include <stdint.h>

#include "gateway/smb2/names.h"

struct fault {
	uint32_t set;
	uint32_t reason; /* enum gateway_reason */
	char detail[200];
};

/* Returns -1. */
int fault_set(struct fault *fault, enum gateway_reason reason, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
int fault_no_memory(struct fault *fault);

const char *gateway_reason_name(enum gateway_reason reason);
/* NULL for a routine end */
const char *gateway_reason_cure(enum gateway_reason reason);

#endif
