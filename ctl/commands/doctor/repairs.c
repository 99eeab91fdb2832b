// SPDX-License-Identifier: GPL-2.0
/* Reports what the daemon has had to put back, or cannot. */
#include <inttypes.h>

#include "doctor.h"

static void report_repair(struct doctor *doctor, struct json_object *repair)
{
	const char *noun = json_get_text(repair, "what"), *error = json_get_text(repair, "error");

	if (*error) {
		finding_add(doctor, SEVERITY_PROBLEM, "the daemon cannot put back %s: %s", noun,
			    error);
		finding_set_cure(doctor, "remove that cause, or run 'systemctl restart smbdirect'");
	} else if (json_get_number(repair, "count")) {
		finding_add(doctor, SEVERITY_NOTE,
			    "the daemon has had to put back %s (%" PRIu64
			    " in all, the latest %" PRIu64 " s ago)",
			    noun, json_get_number(repair, "count"),
			    json_get_number(repair, "age") / 1000);
		finding_set_cure(doctor, "%s", json_get_text(repair, "cure"));
	}
}

void check_repairs(struct doctor *doctor)
{
	size_t before = json_length(doctor->findings);
	struct json_object *repair;

	if (!json_get(doctor->daemon, "repairs")) {
		finding_add(doctor, SEVERITY_SKIPPED, "needs the daemon");
		return;
	}
	json_for_each(repair, json_get(doctor->daemon, "repairs"))
		report_repair(doctor, repair);
	if (json_length(doctor->findings) == before)
		finding_add(doctor, SEVERITY_OK, "nothing that the daemon set up has gone missing");
}
