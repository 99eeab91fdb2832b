// SPDX-License-Identifier: GPL-2.0
/* Checks that the daemon runs on what its files now say. */
#include "daemon/control.h"
#include "doctor.h"

#define PREVIEW "see what it changes with 'smbdirectctl reload --dry-run'"

/* Only root may ask for a dry run. For anyone else, any edit counts, even of a comment. */
static void judge_edit(struct doctor *doctor, const char *path)
{
	struct json_object *report, *first;

	control_reload(true, &report);
	if (json_length(json_get(report, "errors"))) {
		finding_add(
			doctor, SEVERITY_WARNING,
			"the daemon runs on an older configuration, and would refuse the edited one: %s",
			json_get_text(report, "error"));
		finding_set_cure(doctor, "correct that, then run 'smbdirectctl reload'");
	} else if (!report) {
		finding_add(doctor, SEVERITY_WARNING, "%s or a drop-in was edited and not reloaded",
			    path);
		finding_set_cure(doctor, "as root, " PREVIEW ", then run 'smbdirectctl reload'");
	} else if (json_length(json_get(report, "changes"))) {
		first = json_object_array_get_idx(json_get(report, "changes"), 0);
		finding_add(
			doctor, SEVERITY_WARNING,
			"%s or a drop-in was edited and not reloaded; the first change is to [%s]",
			path, json_get_text(first, "section"));
		finding_set_cure(doctor, PREVIEW ", then run 'smbdirectctl reload'");
	} else {
		finding_add(doctor, SEVERITY_OK, "edits since the daemon read %s change nothing",
			    path);
	}
	json_object_put(report);
}

void check_reloaded(struct doctor *doctor)
{
	const char *path = json_get_text(doctor->daemon, "config");
	struct json_object *changed = json_get(doctor->daemon, "config-changed");

	if (!doctor->daemon)
		finding_add(doctor, SEVERITY_SKIPPED, "needs the daemon");
	else if (!changed)
		finding_add(doctor, SEVERITY_SKIPPED, "the running daemon is too old to tell");
	else if (json_object_get_boolean(changed))
		judge_edit(doctor, path);
	else
		finding_add(doctor, SEVERITY_OK, "the daemon has read %s as it is now", path);
}
