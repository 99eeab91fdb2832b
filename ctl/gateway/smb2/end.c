// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>

#include "gateway/smb2/end.h"

#define REASON(id, name, cure) { name, cure },

static const struct {
	const char *name, *cure;
} reasons[] = { GATEWAY_REASONS(REASON) };

int fault_set(struct fault *fault, enum gateway_reason reason, const char *format, ...)
{
	va_list arguments;

	if (fault->set)
		return -1;
	fault->set = 1;
	fault->reason = reason;
	va_start(arguments, format);
	vsnprintf(fault->detail, sizeof(fault->detail), format, arguments);
	va_end(arguments);
	return -1;
}

int fault_no_memory(struct fault *fault)
{
	return fault_set(fault, GATEWAY_REASON_NO_RESOURCES, "out of memory");
}

const char *gateway_reason_name(enum gateway_reason reason)
{
	return reasons[reason].name;
}

const char *gateway_reason_cure(enum gateway_reason reason)
{
	return reasons[reason].cure;
}
