/* SPDX-License-Identifier: GPL-2.0 */
/* Reaching a server that runs with the preload library, and labelling the daemon's connections. */
#ifndef CTL_LIB_HAND_OFF_H
#define CTL_LIB_HAND_OFF_H

#include <sys/types.h>

#include "address.h"

/* Why a connection was not handed over */
enum hand_off_cause {
	HAND_OFF_CAUSE_NONE,
	HAND_OFF_CAUSE_NO_LIBRARY,
	HAND_OFF_CAUSE_NOT_ROOT,
	HAND_OFF_CAUSE_SERVER_BUSY,
	HAND_OFF_CAUSE_SERVER_STOPPED,
	HAND_OFF_CAUSE_NOT_TAKEN,
	HAND_OFF_CAUSE_OLD_MODULE,
	HAND_OFF_CAUSE_OTHER,
};

/* The names in the daemon's status, which are a released interface; NULL for the first. */
extern const char *const hand_off_cause_names[];
/* The cause for which hand_off_connect() has returned @err */
enum hand_off_cause hand_off_cause_of(int err);

/*
 * Connects to the Unix socket of the server that listens for TCP at @server, and checks that it is
 * root's. Returns a non-blocking socket and sets *@pid; or a negative errno, which is -ENOENT if
 * no such server takes hand-offs.
 */
int hand_off_connect(const struct smbrdma_address *server, pid_t *pid, struct error *error);

/* Writes the SMBRDMA_SO_LABEL for a @section of the daemon whose runtime_tag() is @tag. */
void label_format(char label[SMBRDMA_LABEL_SIZE], uint32_t tag, const char *section);
/* Returns the section's name in @label, or NULL if no daemon wrote that. */
const char *label_section(const char *label);

#endif
