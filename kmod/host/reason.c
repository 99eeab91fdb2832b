// SPDX-License-Identifier: GPL-2.0
/* The name, meaning and errno of each reason for which a connection ends. */
#include <linux/errno.h>
#include <linux/export.h>

#include "reason.h"

#define REASON(id, name, error, meaning) { name, meaning, error },

static const struct {
	const char *name;
	const char *meaning;
	int error;
} reasons[] = { SMBRDMA_REASONS(REASON) };

/**
 * smbrdma_reason_name() - name the reason that a connection ended
 * @reason: from &struct smbrdma_info
 *
 * Context: Any context.
 * Return: A static string such as "peer-close", or "unknown".
 */
const char *smbrdma_reason_name(enum smbrdma_reason reason)
{
	return reason < ARRAY_SIZE(reasons) ? reasons[reason].name : "unknown";
}
EXPORT_SYMBOL_GPL(smbrdma_reason_name);

const char *smbrdma_reason_meaning(enum smbrdma_reason reason)
{
	return reasons[reason].meaning;
}

/* Returns the negative errno that the owner sees, or 0 for end of file. */
int smbrdma_reason_errno(enum smbrdma_reason reason)
{
	return -reasons[reason].error;
}
