// SPDX-License-Identifier: GPL-2.0
/* "config show", "config set" and "config reset": the module's settings. */
#include <string.h>

#include "command.h"
#include "describe.h"

enum {
	OPTION_RANGES
};

/* Marks the settings that the arguments name, or all if there are none. */
static int choose(const struct call *call, struct settings *chosen)
{
	struct error error;

	memset(chosen->present, !call->arg_count, sizeof(chosen->present));
	for (int i = 0; i < call->arg_count; i++) {
		int id = setting_find(call->args[i], &error);

		if (id < 0)
			return fail_usage(call->command, "%s", error.text);
		chosen->present[id] = true;
	}
	return EXIT_SUCCESS;
}

static void print_values(const struct settings *values)
{
	struct view view[SMBRDMA_NR_SETTINGS] = {}, *item = view;

	for (int id = 1; id < SMBRDMA_NR_SETTINGS; id++)
		if (values->present[id])
			*item++ = (struct view){ setting_specs[id].name, setting_specs[id].name,
						 .style = STYLE_SETTING };
	print_record(view, describe_settings(json_new_object(), values));
}

static void print_ranges(const struct settings_record *now)
{
	static const char *const units[] = {
		[SMBRDMA_UNIT_COUNT] = "number",
		[SMBRDMA_UNIT_BYTES] = "bytes",
		[SMBRDMA_UNIT_MSEC] = "milliseconds",
		[SMBRDMA_UNIT_GROUP] = "group",
	};
	static const struct view view[] = {
		{ "SETTING", .path = "setting" },
		{ "VALUE", "value", .style = STYLE_SETTING },
		{ "DEFAULT", "default", .style = STYLE_SETTING },
		{ "MINIMUM", "minimum", .style = STYLE_SETTING },
		{ "MAXIMUM", "maximum", .style = STYLE_SETTING },
		{},
	};
	struct json_object *all = json_new_array(), *one;

	for (int id = 1; id < SMBRDMA_NR_SETTINGS; id++) {
		if (!now->values.present[id])
			continue;
		one = json_append(all, json_new_object());
		json_set_text(one, "setting", setting_specs[id].name);
		json_set_text(one, "unit", units[setting_specs[id].unit]);
		put_setting(one, "value", id, now->values.value[id]);
		put_setting(one, "default", id, now->defaults.value[id]);
		put_setting(one, "minimum", id, now->minimums.value[id]);
		put_setting(one, "maximum", id, now->maximums.value[id]);
	}
	print_table(view, all);
}

static int print_chosen(const struct call *call, const struct settings *chosen)
{
	struct settings_record now;

	if (netlink_get_settings(call->nl, &now))
		return fail_netlink(call);
	for (int id = 1; id < SMBRDMA_NR_SETTINGS; id++)
		now.values.present[id] &= chosen->present[id];
	if (call->options[OPTION_RANGES])
		print_ranges(&now);
	else
		print_values(&now.values);
	return EXIT_SUCCESS;
}

static int config_show(const struct call *call)
{
	struct settings chosen;

	return choose(call, &chosen) ?: print_chosen(call, &chosen);
}

static int config_set(const struct call *call)
{
	struct settings wanted = {};
	struct error error;

	for (char **arg = call->args; *arg; arg++) {
		char *value = strchr(*arg, '=');
		int id;

		if (value)
			*value++ = '\0';
		id = setting_find(*arg, &error);
		if (id < 0)
			return fail_usage(call->command, "%s", error.text);
		if (wanted.present[id])
			return fail_usage(call->command, "%s is given twice",
					  setting_specs[id].name);
		value = value ?: *++arg;
		if (!value)
			return fail_usage(call->command, "%s needs a value",
					  setting_specs[id].name);
		if (setting_parse(id, value, &wanted.value[id], &error))
			return fail_usage(call->command, "%s", error.text);
		if (!setting_check(id, wanted.value[id], &error) &&
		    setting_is_doubtful(id, value, wanted.value[id], &error))
			fprintf(stderr, PROGRAM ": warning: %s\n", error.text);
		wanted.present[id] = true;
	}
	if (netlink_change_settings(call->nl, &wanted, NULL))
		return fail_netlink(call);
	return print_chosen(call, &wanted);
}

static int config_reset(const struct call *call)
{
	struct settings chosen;
	int status = choose(call, &chosen);

	if (status)
		return status;
	if (call->arg_count ? netlink_change_settings(call->nl, NULL, &chosen) :
			      netlink_reset_all_settings(call->nl))
		return fail_netlink(call);
	return print_chosen(call, &chosen);
}

const struct command config_show_command = {
	.name = "config",
	.verb = "show",
	.args = "[KEY...]",
	.max_args = ANY_NUMBER,
	.summary = "Show the module's settings",
	.details = "JSON gives plain numbers, in bytes and milliseconds.\n",
	.options = { [OPTION_RANGES] = { "ranges", 'r', NULL,
					 "add each one's default and range" } },
	.examples = "  " PROGRAM " config show --ranges\n"
		    "  " PROGRAM " config show --json receive-credits\n",
	.run = config_show,
};

const struct command config_set_command = {
	.name = "config",
	.verb = "set",
	.args = "KEY VALUE [KEY VALUE...]",
	.min_args = 1,
	.max_args = ANY_NUMBER,
	.summary = "Change settings, for new connections",
	.details =
		"Either all of them change or none does. Sizes take K, M and G, in powers of 1024.\n"
		"Times take ms, s, min and h; a bare number is in milliseconds. A change lasts\n"
		"until the module is unloaded: to keep it, put it under [defaults] in the\n"
		"daemon's file.\n",
	.examples = "  " PROGRAM " config set receive-credits 512 max-read-write-size 1MiB\n"
		    "  " PROGRAM " config set keepalive-interval=90s\n",
	.run = config_set,
};

const struct command config_reset_command = {
	.name = "config",
	.verb = "reset",
	.args = "[KEY...]",
	.max_args = ANY_NUMBER,
	.summary = "Return these settings, or all, to the module's defaults",
	.examples = "  " PROGRAM " config reset receive-credits\n"
		    "  " PROGRAM " config reset\n",
	.run = config_reset,
};
