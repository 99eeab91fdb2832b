// SPDX-License-Identifier: GPL-2.0
/*
 * The systemd drop-in for Samba's service. It only sets LD_PRELOAD, and leaves ExecStart alone, so
 * Samba still starts if the library is removed, and follows changes to its own unit.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>

#include "commands/preload.h"
#include "commands/system.h"
#include "lib/util.h"
#include "setup.h"

#define COMMENT "# Added by: smbdirectctl setup"
#define SECTION "[Service]"
#define VARIABLE "LD_PRELOAD="
#define SETTING "Environment=" VARIABLE

const char *drop_in_find_unit(void)
{
	static const char *const units[] = { "smbd.service", "smb.service" };
	static const char *const places[] = { SYSTEM_UNITS, "/usr/local/lib/systemd/system",
					      "/usr/lib/systemd/system", "/lib/systemd/system" };

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		for (size_t j = 0; j < ARRAY_SIZE(places); j++)
			if (path_exists("%s/%s", places[j], units[i]))
				return units[i];
	return NULL;
}

/* Whether @length bytes of @list name our library, from any prefix, and nothing else. */
static bool is_only_ours(const char *list, size_t length)
{
	size_t name = strlen("/" PRELOAD_LIBRARY);

	return length >= name && strcspn(list, ": \r\n") >= length &&
	       !strncmp(list + length - name, "/" PRELOAD_LIBRARY, name);
}

static bool is_our_setting(struct line line)
{
	return line_starts(line, SETTING) &&
	       is_only_ours(line.start + strlen(SETTING), line.length - strlen(SETTING));
}

/* Returns the user's own lines of @text, or NULL if there are none. */
static char *without_ours(const char *text)
{
	char *rest = checked(calloc(1, strlen(text) + 1)), *end = rest;
	bool has_more = false;

	for (struct line line = line_at(text); *line.start; line = line_at(line.next)) {
		if (line_is(line, COMMENT) || is_our_setting(line))
			continue;
		has_more |= line.length && !line_is(line, SECTION);
		end = mempcpy(end, line.start, line.next - line.start);
	}
	if (has_more)
		return rest;
	free(rest);
	return NULL;
}

static bool has_line(const char *text, const char *wanted)
{
	for (; *text; text = line_at(text).next)
		if (line_is(line_at(text), wanted))
			return true;
	return false;
}

/* Returns a property of @unit, for the caller to free; it is empty if systemd cannot say. */
static char *unit_property(const char *unit, const char *name)
{
	const char *const argv[] = { "systemctl", "show", "-P", name, "--", unit, NULL };
	char *output = NULL;

	if (sd_booted() > 0)
		capture(argv, &output);
	return output ?: checked(strdup(""));
}

enum smbd_state drop_in_unit_state(const char *unit)
{
	char *property = unit_property(unit, "MainPID"), process[32];
	long pid = strtol(property, NULL, 10);

	free(property);
	snprintf(process, sizeof(process), "/proc/%ld", pid);
	if (!pid)
		return SMBD_STOPPED;
	return preload_is_in(process) ? SMBD_PRELOADED : SMBD_PLAIN;
}

/* Returns the LD_PRELOAD of an Environment= that is not ours, for the caller to free; or NULL. */
static char *preload_of_environment(const char *unit)
{
	char *output = unit_property(unit, "Environment"), *other = NULL;

	for (const char *at = output; (at = strstr(at, VARIABLE)); at++) {
		const char *value = at + strlen(VARIABLE);
		bool quoted = at > output && at[-1] == '"';
		size_t length = strcspn(value, quoted ? "\"" : " \n");

		if (!other && (at == output || quoted || at[-1] == ' ') && length &&
		    !is_only_ours(value, length))
			other = checked(strndup(value, length));
	}
	free(output);
	return other;
}

/* The same for the unit's EnvironmentFile=, such as /etc/default/samba, which overrides that. */
static char *preload_of_files(const char *unit)
{
	char *files = unit_property(unit, "EnvironmentFiles"), *other = NULL;
	static char text[65536];

	/* Each line is a path, and then " (ignore_errors=...)". */
	for (struct line file = line_at(files); *file.start; file = line_at(file.next)) {
		const char *end = memrchr(file.start, ' ', file.length) ?: file.start;

		read_start(text, sizeof(text), "%.*s", (int)(end - file.start), file.start);
		for (const char *at = text; *at; at = line_at(at).next) {
			struct line line = line_at(at + strspn(at, " \t"));

			if (!line_starts(line, VARIABLE))
				continue;
			free(other);
			other = checked(strndup(line.start + strlen(VARIABLE),
						line.length - strlen(VARIABLE)));
		}
	}
	free(files);
	return other;
}

/* A variable has one value, so ours would hide the user's or be hidden by it. */
static int leave_to_user(struct edit *edit, const char *unit, const char *other,
			 const char *library, struct error *error)
{
	if (!strstr(other, PRELOAD_LIBRARY))
		return error_set(error, EEXIST,
				 "%s already has " VARIABLE
				 "%s; add %s to that, and run this again",
				 unit, other, library);
	error_set(&edit->summary, 0, "your own " VARIABLE " already has the library");
	return 0;
}

int drop_in_add(struct edit *edit, const char *unit, struct error *error)
{
	char library[PATH_MAX], *setting, *other, *rest;
	int err = preload_find(library, error);

	if (err)
		return err;
	if (strpbrk(library, " \t\n\"'\\%"))
		return error_set(
			error, EINVAL,
			"a service cannot preload %s; install it under a path without blanks, quotes, '\\' or '%%'",
			library);
	other = preload_of_files(unit) ?: preload_of_environment(unit);
	if (other) {
		err = leave_to_user(edit, unit, other, library, error);
		free(other);
		return err;
	}

	setting = text_format(SETTING "%s", library);
	if (has_line(edit->before ?: "", setting)) {
		error_set(&edit->summary, 0, "it already preloads the hand-off library");
	} else {
		rest = without_ours(edit->before ?: "");
		edit_set(edit, text_format(COMMENT "\n" SECTION "\n%s\n%s", setting, rest ?: ""));
		edit->added = text_format(SECTION "\n%s", setting);
		error_set(&edit->summary, 0, "preload the hand-off library");
		free(rest);
	}
	free(setting);
	return 0;
}

void drop_in_remove(struct edit *edit)
{
	if (edit->before)
		edit_set(edit, without_ours(edit->before));
	error_set(&edit->summary, 0,
		  edit_changes(edit) ? "stop preloading the hand-off library" :
				       "it does not preload the hand-off library");
}
