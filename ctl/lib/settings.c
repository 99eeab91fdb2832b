// SPDX-License-Identifier: GPL-2.0
/* Finds, parses, checks and formats the module's settings, by the list SMBRDMA_SETTINGS. */
#include <errno.h>
#include <grp.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "settings.h"
#include "spelling.h"
#include "units.h"

#define SPEC(id, name, unit, per_socket, minimum, maximum, preset) \
	[SMBRDMA_SETTING_##id] = { name, SMBRDMA_UNIT_##unit, minimum, maximum, preset },

const struct setting_spec setting_specs[SMBRDMA_NR_SETTINGS] = { SMBRDMA_SETTINGS(SPEC) };

int setting_find(const char *name, struct error *error)
{
	return table_find(name, "setting", setting_specs, error);
}

static int group_parse(const char *text, uint64_t *value, struct error *error)
{
	const struct group *group;

	if (same_word(text, "none")) {
		*value = SMBRDMA_NO_GROUP;
		return 0;
	}
	if (!count_parse(text, value, error))
		return 0;
	group = getgrnam(text);
	if (!group)
		return error_set(error, EINVAL,
				 "there is no group '%.64s'; give a name, an ID or 'none'", text);
	*value = group->gr_gid;
	return 0;
}

int setting_parse(int id, const char *text, uint64_t *value, struct error *error)
{
	static int (*const parsers[])(const char *, uint64_t *, struct error *) = {
		[SMBRDMA_UNIT_COUNT] = count_parse,
		[SMBRDMA_UNIT_BYTES] = bytes_parse,
		[SMBRDMA_UNIT_MSEC] = msec_parse,
		[SMBRDMA_UNIT_GROUP] = group_parse,
	};

	if (parsers[setting_specs[id].unit](text, value, error))
		return error_set(error, EINVAL, "%s: %s", setting_specs[id].name, error->text);
	return 0;
}

int setting_check(int id, uint64_t value, struct error *error)
{
	const struct setting_spec *spec = &setting_specs[id];

	if (value >= spec->minimum && value <= spec->maximum)
		return 0;
	if (spec->unit == SMBRDMA_UNIT_GROUP)
		return error_set(error, EINVAL, "%s: %" PRIu64 " is not a group ID", spec->name,
				 value);
	return error_set(error, EINVAL, "%s: %s is outside the range %s to %s", spec->name,
			 setting_text(id, value), setting_text(id, spec->minimum),
			 setting_text(id, spec->maximum));
}

bool setting_is_doubtful(int id, const char *text, uint64_t value, struct error *warning)
{
	uint64_t bare;

	if (setting_specs[id].unit != SMBRDMA_UNIT_MSEC || !value || value >= 1000 ||
	    count_parse(text, &bare, warning))
		return false;
	error_set(warning, 0,
		  "%s: a bare %" PRIu64 " means %" PRIu64 " milliseconds; write %" PRIu64
		  "s for seconds, or %" PRIu64 "ms if that is meant",
		  setting_specs[id].name, value, value, value, value);
	return true;
}

static const char *group_name(uint64_t id)
{
	const struct group *group;

	if (id == SMBRDMA_NO_GROUP)
		return "none";
	group = getgrgid(id);
	return group && strlen(group->gr_name) < SETTING_TEXT_SIZE ? group->gr_name : NULL;
}

char *setting_format(int id, uint64_t value, char *text)
{
	enum smbrdma_unit unit = setting_specs[id].unit;
	const char *name = unit == SMBRDMA_UNIT_GROUP ? group_name(value) : NULL;

	if (unit == SMBRDMA_UNIT_BYTES)
		return bytes_format_exact(value, text);
	if (unit == SMBRDMA_UNIT_MSEC)
		return msec_format_exact(value, text);
	if (name)
		snprintf(text, SETTING_TEXT_SIZE, "%s", name);
	else
		snprintf(text, SETTING_TEXT_SIZE, "%" PRIu64, value);
	return text;
}
