// SPDX-License-Identifier: GPL-2.0
/* Counts and logs what had to be put back. */
#include <string.h>

#include "daemon/log.h"
#include "daemon/repairs.h"
#include "lib/util.h"

#define REPAIR_SPEC(id, name, noun, cure) { name, noun, cure },

const struct repair_spec repair_specs[NR_REPAIRS] = { REPAIRS(REPAIR_SPEC) };

void repair_count(struct repair *repairs, enum repair_kind kind, unsigned int count)
{
	repairs[kind].count += count;
	repairs[kind].time_nsec = monotonic_nsec();
}

void repair_report(struct repair *repairs, enum repair_kind kind, unsigned int restored,
		   const struct error *error)
{
	const struct repair_spec *spec = &repair_specs[kind];

	if (restored)
		repair_count(repairs, kind, restored);
	if (restored && log_ratelimit())
		log_line(LOG_WARNING, "put back %s, which had gone; %s", spec->noun, spec->cure);
	if (error && strcmp(error->text, repairs[kind].error.text))
		log_line(LOG_ERR, "cannot put back %s: %s", spec->noun, error->text);
	repairs[kind].error = error ? *error : (struct error){};
}
