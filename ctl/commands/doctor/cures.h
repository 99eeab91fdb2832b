/* SPDX-License-Identifier: GPL-2.0 */
/* What to do about each way in which a connection can fail. No cure sends the reader to doctor. */
#ifndef CTL_COMMANDS_DOCTOR_CURES_H
#define CTL_COMMANDS_DOCTOR_CURES_H

#include <stdbool.h>

#define CURE_FOR_SILENT_SERVER \
	"look for a server process that is stopped (T) or waits for a disk (D), with 'ps -o pid,stat,wchan -C smbd'; 'kill -CONT PID' resumes a stopped one"

/* Whether the module gives @reason to a request that it refuses */
bool reason_is_refusal(unsigned int reason);
/* For a @reason of the module's that is a fault */
const char *cure_for_reason(unsigned int reason);
/* For a fault in the daemon's status, which names its @reason and comes with a @cure */
const char *cure_for_gateway_fault(const char *reason, const char *cure);

#endif
