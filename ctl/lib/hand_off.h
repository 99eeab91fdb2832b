/* SPDX-License-Identifier: GPL-2.0 */
/* Reaching a server that runs with the preload library, and labelling the daemon's connections. */
#ifndef CTL_LIB_HAND_OFF_H
#define CTL_LIB_HAND_OFF_H

#include <sys/types.h>

#include "address.h"

/* Part of the cause that the daemon reports, by which doctor picks a cure */
#define HAND_OFF_NOT_TAKEN "could not take the socket"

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
