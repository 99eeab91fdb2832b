/* SPDX-License-Identifier: GPL-2.0 */
/* The lock file, which lets only one daemon use a runtime directory. */
#ifndef CTL_DAEMON_LOCK_H
#define CTL_DAEMON_LOCK_H

#include <stdbool.h>

#include "lib/error.h"

/* Creates the directory if need be, and tries @attempts times. Returns the file or a negative errno. */
int lock_take(int attempts, struct error *error);
/* Whether @fd is still the file that another daemon would try to lock */
bool lock_is_in_place(int fd);

#endif
