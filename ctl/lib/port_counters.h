/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What an RDMA port's driver has counted of trouble on the fabric, for all users of the port.
 * Reading needs no privilege.
 */
#ifndef CTL_LIB_PORT_COUNTERS_H
#define CTL_LIB_PORT_COUNTERS_H

#include <stdbool.h>
#include <stdint.h>

#include "records.h"

/* Congestion notices and pauses are flow control: they also grow on a healthy, busy fabric. */
enum port_counter {
	PORT_RETRIES,
	PORT_SEQUENCE_ERRORS,
	PORT_RNR,
	PORT_CONGESTION,
	PORT_PAUSES,
	NR_PORT_COUNTERS,
};

struct port_counters {
	uint64_t value[NR_PORT_COUNTERS]; /* 0 unless offered */
	bool offered[NR_PORT_COUNTERS];
};

/* A kind is not offered if the driver lacks it, or if a part of it cannot be read just now. */
void port_counters_read(const char *device, const struct port_record *port,
			struct port_counters *counters);
/* The same, from a device's @directory in sysfs. */
void port_counters_read_at(const char *directory, const struct port_record *port,
			   struct port_counters *counters);

/* As in JSON: "sequence-errors". */
const char *port_counter_name(enum port_counter kind);
const char *port_counter_meaning(enum port_counter kind);

#endif
