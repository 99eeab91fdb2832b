/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CTL_DAEMON_DAEMON_H
#define CTL_DAEMON_DAEMON_H

/* "smbdirectctl daemon": @argv[0] is "daemon". Returns the exit code. */
int daemon_main(int argc, char **argv);

#endif
