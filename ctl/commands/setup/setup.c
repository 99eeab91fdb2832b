// SPDX-License-Identifier: GPL-2.0
/* "setup": edits the two files that a Samba server needs, applies them, and says what is left. */
#include <errno.h>
#include <string.h>
#include <systemd/sd-daemon.h>

#include "commands/command.h"
#include "commands/doctor/doctor.h"
#include "commands/preload.h"
#include "commands/print/print.h"
#include "commands/system.h"
#include "daemon/control.h"
#include "setup.h"

#define UNIT_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.@:"

enum {
	OPTION_ALLOW,
	OPTION_RESTART,
	OPTION_DRY_RUN,
	OPTION_UNDO,
	OPTION_SERVICE,
	OPTION_CONFIG,
	OPTION_SAMBA_CONFIG
};

struct setup {
	const struct call *call;
	bool undo, dry_run;
	char *unit; /* Samba's, or NULL if it has none */
	struct edit config, drop_in;
	struct json_object *steps;
	bool failed;
};

/* Takes over @text. @lines, which may be NULL, are for copying. */
static void add_step(struct setup *setup, const char *status, char *text, const char *lines)
{
	struct json_object *step = json_append(setup->steps, json_new_object());
	struct json_object *array;

	json_set_text(step, "status", status);
	json_set_text(step, "step", text);
	array = json_set(step, "lines", json_new_array());
	for (; lines && *lines; lines = line_at(lines).next) {
		char *line = checked(strndup(lines, line_at(lines).length));

		json_append(array, json_new_text(line));
		free(line);
	}
	setup->failed |= !strcmp(status, "failed");
	free(text);
}

static void write_steps(struct json_object *steps)
{
	struct json_object *step, *line;

	json_for_each(step, steps) {
		printf("%-11s%s\n", json_get_text(step, "status"), json_get_text(step, "step"));
		json_for_each(line, json_get(step, "lines"))
			printf("%15s%s\n", "", json_object_get_string(line));
	}
}

static const char *done(const struct setup *setup)
{
	return setup->dry_run ? "planned" : "done";
}

static void apply(struct setup *setup, const struct edit *edit)
{
	struct error error;

	if (!setup->dry_run && edit_apply(edit, &error))
		add_step(setup, "failed", text_format("%s", error.text), NULL);
	else
		add_step(setup, edit_changes(edit) ? done(setup) : "unchanged",
			 text_format("%s: %s", edit->path, edit->summary.text), edit->added);
}

/* @option and @unit may be NULL. */
static void systemctl(struct setup *setup, const char *verb, const char *option, const char *unit)
{
	const char *const argv[] = { "systemctl", verb, option ?: unit, option ? unit : NULL,
				     NULL };
	char *words = text_format("systemctl %s%s%s%s%s", verb, option ? " " : "", option ?: "",
				  unit ? " " : "", unit ?: "");
	char *output = NULL;

	if (!setup->dry_run && capture(argv, &output))
		add_step(setup, "failed", text_format("%s; 'journalctl -e' says why", words), NULL);
	else
		add_step(setup, done(setup), text_format("%s", words), NULL);
	free(output);
	free(words);
}

static void reload_daemon(struct setup *setup)
{
	struct json_object *report = NULL;
	int err = setup->dry_run ? 0 : control_reload(false, &report);

	if (err)
		add_step(setup, "failed",
			 text_format(PROGRAM " reload: %s",
				     report ? json_get_text(report, "error") : strerror(-err)),
			 NULL);
	else
		add_step(setup, done(setup), text_format(PROGRAM " reload"), NULL);
	json_object_put(report);
}

static bool is_same_file(const char *one, const char *other)
{
	char first[PATH_MAX], second[PATH_MAX];

	return !strcmp(realpath(one, first) ?: one, realpath(other, second) ?: other);
}

static void update_daemon(struct setup *setup)
{
	const char *path = setup->config.path;
	struct json_object *status;
	bool runs = !control_status(&status) && is_same_file(json_get_text(status, "config"), path);

	/* The user may have edited the file, as an earlier run asked. */
	if (runs && (edit_changes(&setup->config) ||
		     (!setup->undo && json_object_get_boolean(json_get(status, "config-changed")))))
		reload_daemon(setup);
	json_object_put(status);
	if (runs || setup->undo)
		return;
	if (sd_booted() > 0 && is_same_file(path, CONFIG_DEFAULT_PATH))
		systemctl(setup, "enable", "--now", "smbdirect.service");
	else
		add_step(setup, "to do",
			 text_format("start the daemon: " PROGRAM " daemon -c %s", path), NULL);
}

/* Going by what the running smbd has loaded, a second run restarts nothing. */
static void update_samba(struct setup *setup)
{
	bool managed = setup->unit && sd_booted() > 0;
	bool changed = managed && edit_changes(&setup->drop_in);
	enum smbd_state state = managed ? drop_in_unit_state(setup->unit) : preload_smbd_state();

	if (changed)
		systemctl(setup, "daemon-reload", NULL, NULL);
	if (setup->undo ? state != SMBD_PRELOADED : state == SMBD_PRELOADED && !changed)
		return;

	if (managed && setup->call->options[OPTION_RESTART] && !setup->failed)
		systemctl(setup, "restart", NULL, setup->unit);
	else if (managed)
		add_step(setup, "to do",
			 text_format("restart Samba, which drops its clients: systemctl restart %s",
				     setup->unit),
			 NULL);
	else
		add_step(setup, "to do",
			 text_format(setup->undo ? "restart Samba without '" PROGRAM " run'" :
						   "restart Samba as: " PROGRAM " run -- smbd"),
			 NULL);
}

static void advise_for_windows(struct setup *setup)
{
	bool read_samba = false;
	char *interfaces = doctor_interfaces_line(setup->call->nl, setup->config.path,
						  setup->call->options[OPTION_SAMBA_CONFIG],
						  &read_samba);
	char *lines = text_format("server multi channel support = yes\n%s", interfaces ?: "");

	add_step(
		setup, "optional",
		text_format(
			"for Windows clients, have this in [global] of smb.conf, and restart Samba"),
		lines);
	if (!interfaces)
		add_step(setup, "to do",
			 text_format("no fixed address is on an RDMA device yet; '" PROGRAM
				     " doctor' says why, and then prints the 'interfaces' line"),
			 NULL);
	else if (!read_samba)
		add_step(
			setup, "to do",
			text_format(
				"smb.conf could not be read; if it has an 'interfaces' line, merge the two"),
			NULL);
	free(lines);
	free(interfaces);
}

static int plan_listener(struct setup *setup, struct error *error)
{
	struct settings_record module;

	if (netlink_get_settings(setup->call->nl, &module))
		module = (struct settings_record){};
	return listener_add(&setup->config, setup->call->options[OPTION_ALLOW], &module.values,
			    error);
}

static int plan(struct setup *setup, struct error *error)
{
	const char *const *options = setup->call->options;
	int err = edit_begin(&setup->config,
			     text_format("%s", options[OPTION_CONFIG] ?: CONFIG_DEFAULT_PATH),
			     error);

	if (!err && setup->undo)
		err = listener_remove(&setup->config, error);
	else if (!err)
		err = plan_listener(setup, error);
	if (err || !setup->unit)
		return err;

	err = edit_begin(&setup->drop_in,
			 text_format(SYSTEM_UNITS "/%s.d/" PRELOAD_DROP_IN, setup->unit), error);
	/* A drop-in that is masked by a link to /dev/null has nothing to undo. */
	if (err == -EOPNOTSUPP && setup->undo)
		err = 0;
	if (!err && setup->undo)
		drop_in_remove(&setup->drop_in);
	else if (!err)
		err = drop_in_add(&setup->drop_in, setup->unit, error);
	return err;
}

static int carry_out(struct setup *setup)
{
	struct error error;

	if (plan(setup, &error) ||
	    (!setup->dry_run && (edit_check_writable(&setup->config, &error) ||
				 edit_check_writable(&setup->drop_in, &error))))
		return fail("%s", error.text);

	setup->steps = json_new_array();
	apply(setup, &setup->config);
	if (setup->unit && !setup->failed)
		apply(setup, &setup->drop_in);
	if (!setup->failed) {
		update_daemon(setup);
		update_samba(setup);
	}
	if (!setup->failed && !setup->undo)
		advise_for_windows(setup);
	print_prose(write_steps, setup->steps);
	return setup->failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int check_usage(const struct call *call)
{
	const char *allow = call->options[OPTION_ALLOW], *unit = call->options[OPTION_SERVICE];
	struct error error;

	if (!allow && !call->options[OPTION_UNDO])
		return fail_usage(call->command,
				  "RDMA bypasses the firewall, so name the clients with --allow");
	if (allow && listener_check_networks(allow, &error))
		return fail_option(call, OPTION_ALLOW, &error);
	if (unit && (strchr("-.", *unit) || unit[strspn(unit, UNIT_CHARACTERS)]))
		return fail_usage(call->command, "--service: '%.64s' is not a unit's name", unit);
	return EXIT_SUCCESS;
}

static int run_setup(const struct call *call)
{
	const char *unit = call->options[OPTION_SERVICE] ?: drop_in_find_unit();
	struct setup setup = {
		.call = call,
		.undo = call->options[OPTION_UNDO],
		.dry_run = call->options[OPTION_DRY_RUN],
	};
	int status = check_usage(call);

	if (status)
		return status;
	if (unit)
		setup.unit = text_format("%s%s", unit,
					 strcmp(strrchr(unit, '.') ?: "", ".service") ? ".service" :
											"");
	status = carry_out(&setup);
	edit_free(&setup.config);
	edit_free(&setup.drop_in);
	free(setup.unit);
	return status;
}

const struct command setup_command = {
	.name = "setup",
	.summary = "Set this machine's Samba up to serve SMB Direct",
	.details = "It adds a listener to the configuration file and applies it, and gives Samba's\n"
		   "service a drop-in for the hand-off. It prints the lines that Windows clients need\n"
		   "in smb.conf, which it does not edit. Your own lines stay, and a second run with\n"
		   "other networks adds them.\n",
	.options = {
		[OPTION_ALLOW] = { "allow", 'a', "NETWORK,...", "the clients that may connect, or 'any'" },
		[OPTION_RESTART] = { "restart", 0, NULL, "restart Samba if need be, which drops its clients" },
		[OPTION_DRY_RUN] = { "dry-run", 'n', NULL, "only print what it would do" },
		[OPTION_UNDO] = { "undo", 0, NULL, "remove what it added" },
		[OPTION_SERVICE] = { "service", 0, "UNIT", "in place of smbd.service or smb.service" },
		[OPTION_CONFIG] = { "config", 'c', "FILE", "in place of " CONFIG_DEFAULT_PATH },
		[OPTION_SAMBA_CONFIG] = { "samba-config", 's', "FILE", "in place of Samba's default smb.conf" },
	},
	.examples = "  " PROGRAM " setup --allow 192.0.2.0/24 --restart\n"
		    "  " PROGRAM " setup --undo --dry-run\n",
	.run = run_setup,
};
