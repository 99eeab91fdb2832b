// SPDX-License-Identifier: GPL-2.0
/* Looks up names and meanings in the lists of <linux/smbrdma_names.h>. */
#include "names.h"
#include "util.h"

#define NAME(id, name, ...) name,
#define REASON_MEANING(id, name, error, meaning) meaning,
#define COUNTER_MEANING(id, name, meaning) meaning,

#define DEFINE_LOOKUP(function, list, column, first)                                           \
	const char *function(unsigned int number)                                              \
	{                                                                                      \
		static const char *const texts[] = { list(column) };                           \
                                                                                               \
		return number - first < ARRAY_SIZE(texts) ? texts[number - first] : "unknown"; \
	}

DEFINE_LOOKUP(state_name, SMBRDMA_STATES, NAME, 0)
DEFINE_LOOKUP(role_name, SMBRDMA_ROLES, NAME, 0)
DEFINE_LOOKUP(transport_name, SMBRDMA_TRANSPORTS, NAME, 0)
DEFINE_LOOKUP(reason_name, SMBRDMA_REASONS, NAME, 0)
DEFINE_LOOKUP(reason_meaning, SMBRDMA_REASONS, REASON_MEANING, 0)
DEFINE_LOOKUP(stall_name, SMBRDMA_STALLS, NAME, 0)
DEFINE_LOOKUP(op_name, SMBRDMA_OPS, NAME, 0)
DEFINE_LOOKUP(command_name, SMBRDMA_COMMANDS, NAME, 0)
DEFINE_LOOKUP(keepalive_name, SMBRDMA_KEEPALIVES, NAME, 0)
DEFINE_LOOKUP(counter_name, SMBRDMA_COUNTERS, NAME, 1)
DEFINE_LOOKUP(counter_meaning, SMBRDMA_COUNTERS, COUNTER_MEANING, 1)

const char *smb_role_name(unsigned int role)
{
	return role == SMBRDMA_ROLE_ACCEPTOR ? "server" : "client";
}
