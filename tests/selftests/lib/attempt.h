/* SPDX-License-Identifier: GPL-2.0 */
/* Work for tests that inject failures. */
#ifndef SELFTESTS_ATTEMPT_H
#define SELFTESTS_ATTEMPT_H

#include <stdbool.h>

/*
 * A connection's whole life: listening, connecting, messages and placement.
 * A call may fail or the connection end, and then it returns false. It dies if
 * a call hangs or a byte is wrong.
 */
bool attempt_connection(void);
/* The same with the server in SMB2 mode, for a WRITE and a READ. */
bool attempt_smb2_mode(void);

#endif
