// SPDX-License-Identifier: GPL-2.0
/*
 * Writes the [defaults] section to the module. The keys written are listed in the runtime
 * directory, so that a key removed from the file while no daemon ran is reset too.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "daemon/child.h"
#include "daemon/defaults.h"
#include "lib/netlink.h"
#include "lib/runtime.h"

static FILE *open_list(const char *mode)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/defaults", runtime_directory());
	return fopen(path, mode);
}

static void find_removed(const struct settings *defaults, struct settings *removed)
{
	FILE *list = open_list("re");
	struct error ignored;
	char name[64];

	if (!list)
		return;
	while (fscanf(list, "%63s", name) == 1) {
		int id = setting_find(name, &ignored);

		if (id > 0 && !defaults->present[id])
			removed->present[id] = true;
	}
	fclose(list);
}

static bool record(const struct settings *defaults, const char *mode)
{
	FILE *list = open_list(mode);

	if (!list)
		return false;
	for (int id = 1; id < SMBRDMA_NR_SETTINGS; id++) {
		if (defaults->present[id])
			fprintf(list, "%s\n", setting_specs[id].name);
	}
	return !fclose(list);
}

bool defaults_restore_list(const struct settings *defaults)
{
	return record(defaults, "wxe");
}

int defaults_foresee(struct daemon *daemon, const struct settings *defaults, struct error *error)
{
	struct settings written = *defaults;
	struct settings_record host;

	if (has_net_admin() || netlink_get_settings(daemon->netlink, &host))
		return 0;
	find_removed(defaults, &written);
	for (int id = 1; id < SMBRDMA_NR_SETTINGS; id++)
		if (written.present[id])
			return error_set(error, EPERM,
					 "%s: [defaults]: the daemon lacks CAP_NET_ADMIN",
					 daemon->config_path);
	return 0;
}

int defaults_apply(struct daemon *daemon, const struct settings *defaults, struct error *error)
{
	struct settings removed = {};
	int err;

	find_removed(defaults, &removed);
	err = netlink_change_settings(daemon->netlink, defaults, &removed);
	if (err && err != -ENOPROTOOPT)
		return error_set(error, -err, "%s: [defaults]: %s", daemon->config_path,
				 netlink_error(daemon->netlink));
	daemon->defaults_pending = err;
	record(defaults, "we");
	return 0;
}
