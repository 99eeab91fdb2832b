// SPDX-License-Identifier: GPL-2.0
#include <linux/errno.h>
#include <linux/export.h>

#include "reason.h"

#define REASON(id, name, error, meaning) { name, meaning, error },

static const struct {
	const char *name;
	const char *meaning;
	int error;
} reasons[] = { SMBRDMA_REASONS(REASON) };

const char *smbrdma_reason_name(enum smbrdma_reason reason)
{
	return reason < ARRAY_SIZE(reasons) ? reasons[reason].name : "unknown";
}
EXPORT_SYMBOL_GPL(smbrdma_reason_name);

const char *smbrdma_reason_meaning(enum smbrdma_reason reason)
{
	return reasons[reason].meaning;
}

/* A negative errno, or 0 for an orderly end */
int smbrdma_reason_errno(enum smbrdma_reason reason)
{
	return -reasons[reason].error;
}
