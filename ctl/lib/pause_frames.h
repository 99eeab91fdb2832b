/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CTL_LIB_PAUSE_FRAMES_H
#define CTL_LIB_PAUSE_FRAMES_H

#include <stdint.h>

/*
 * Sets *@frames to the pause frames that an Ethernet interface has sent and received, for the
 * link (802.3x) and for each priority (PFC). Returns -EOPNOTSUPP if its driver counts neither.
 */
int pause_frames_read(unsigned int ifindex, uint64_t *frames);

struct nlmsghdr;

/* Each adds the frames in the kernel's @reply to *@frames, or returns -EOPNOTSUPP. */
int pause_frames_add_link(struct nlmsghdr *reply, uint64_t *frames);
int pause_frames_add_priorities(struct nlmsghdr *reply, uint64_t *frames);

#endif
