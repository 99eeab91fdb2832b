/* SPDX-License-Identifier: GPL-2.0 */
/* The names of the module's enum values. A value from a newer module is "unknown". */
#ifndef CTL_LIB_NAMES_H
#define CTL_LIB_NAMES_H

#include <linux/smbrdma_names.h>

const char *state_name(unsigned int number);
const char *role_name(unsigned int number);
const char *transport_name(unsigned int number);
const char *reason_name(unsigned int number);
const char *reason_meaning(unsigned int number);
const char *stall_name(unsigned int number);
const char *op_name(unsigned int number);
const char *command_name(unsigned int number);
const char *keepalive_name(unsigned int number);
const char *counter_name(unsigned int number);
const char *counter_meaning(unsigned int number);
/* What the end with this enum smbrdma_role is in SMB: "server" or "client". */
const char *smb_role_name(unsigned int role);

#endif
