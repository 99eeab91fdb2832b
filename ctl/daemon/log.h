/* SPDX-License-Identifier: GPL-2.0 */
/* The daemon's log: standard error, with priorities when that is the journal. */
#ifndef CTL_DAEMON_LOG_H
#define CTL_DAEMON_LOG_H

#include <stdbool.h>
#include <syslog.h>

void log_init(bool verbose);
/* The line is escaped as a whole, so arguments may hold any bytes. */
void log_line(int priority, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Returns whether one more line may be logged. Use it for lines that a remote peer can cause. */
bool log_ratelimit(void);

#endif
