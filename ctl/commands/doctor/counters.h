/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CTL_COMMANDS_DOCTOR_COUNTERS_H
#define CTL_COMMANDS_DOCTOR_COUNTERS_H

struct doctor;

void check_counters(struct doctor *doctor);

#endif
