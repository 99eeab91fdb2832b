/* SPDX-License-Identifier: GPL-2.0 */
/* Where the preload library is, and who runs with it. */
#ifndef CTL_COMMANDS_PRELOAD_H
#define CTL_COMMANDS_PRELOAD_H

#include <limits.h>
#include <stdbool.h>

#include "lib/error.h"

#define PRELOAD_LIBRARY "libsmbdirect-handoff.so"
#define PRELOAD_DROP_IN "50-smbdirect.conf"
#define SYSTEM_UNITS "/etc/systemd/system"

enum smbd_state {
	SMBD_STOPPED,
	SMBD_PLAIN,
	SMBD_PRELOADED,
};

/* Finds the library that was built or installed with this program. Returns 0 or a negative errno. */
int preload_find(char path[PATH_MAX], struct error *error);
/* Whether the process that has this directory of /proc has loaded the library */
bool preload_is_in(const char *process);
/* Whether an smbd runs, and whether any has the library. Only root can tell. */
enum smbd_state preload_smbd_state(void);

#endif
