// SPDX-License-Identifier: GPL-2.0
/* Says which SMB Direct transport Linux's cifs and ksmbd are on, or would be once loaded. */
#include <stdlib.h>
#include <string.h>

#include "commands/system.h"
#include "doctor.h"
#include "lib/util.h"

enum transport {
	TRANSPORT_ABSENT,
	TRANSPORT_BROKEN,
	TRANSPORT_NONE,
	TRANSPORT_BUILT_IN,
	TRANSPORT_LINUX,
	TRANSPORT_ADAPTER,
	TRANSPORT_DROP_IN,
};

static const char *const descriptions[] = {
	[TRANSPORT_NONE] = "has no SMB Direct",
	[TRANSPORT_BUILT_IN] = "is built into the kernel, and so cannot use smbrdma",
	[TRANSPORT_LINUX] = "is on Linux's own transport",
	[TRANSPORT_ADAPTER] = "is on smbrdma, through its adapter",
	[TRANSPORT_DROP_IN] = "is on smbrdma, through the drop-in",
};

static bool installed_needs(const char *module, const char *needed)
{
	char *list, *rest, *name;
	bool found = false;

	if (module_field(module, "depends", &list))
		return false;
	for (rest = list; !found && (name = strsep(&rest, ",\n"));)
		found = !strcmp(name, needed);
	free(list);
	return found;
}

/* Goes by the loaded module if there is one, since the installed one may be another. */
static bool needs(const char *module, const char *needed)
{
	if (path_exists("/sys/module/%s", module))
		return path_exists("/sys/module/%s/holders/%s", needed, module);
	return installed_needs(module, needed);
}

static bool is_available(const char *module)
{
	char *text;

	if (path_exists("/sys/module/%s", module))
		return true;
	if (module_field(module, "vermagic", &text))
		return false;
	free(text);
	return true;
}

static enum transport transport_of(const char *module)
{
	if (!is_available(module))
		return TRANSPORT_ABSENT;
	if (path_exists("/sys/module/%s", module) &&
	    !path_exists("/sys/module/%s/initstate", module))
		return TRANSPORT_BUILT_IN;

	if (needs(module, "smbdirect") && !is_available("smbdirect"))
		return TRANSPORT_BROKEN;
	if (needs(module, "smbdirect"))
		return needs("smbdirect", "smbrdma") ? TRANSPORT_DROP_IN : TRANSPORT_LINUX;
	if (needs(module, "smbrdma"))
		return TRANSPORT_ADAPTER;
	return needs(module, "rdma_cm") ? TRANSPORT_LINUX : TRANSPORT_NONE;
}

/* Explains why @module is not on the drop-in, which is installed. */
static void report_bypass(struct doctor *doctor, const char *module, enum transport transport)
{
	if (installed_needs(module, "smbdirect")) {
		finding_add(doctor, SEVERITY_WARNING,
			    "%s %s: it was loaded before the drop-in was installed", module,
			    descriptions[transport]);
		finding_set_cure(doctor, "unmount every SMB share, stop ksmbd, and unload them:");
		finding_set_line(doctor, "modprobe -r cifs ksmbd smbdirect");
		return;
	}
	finding_add(doctor, SEVERITY_NOTE, "%s %s, so the drop-in cannot carry it", module,
		    descriptions[transport]);
	finding_set_cure(doctor, "rebuild it with 'make install-adapters' in smbrdma's source");
}

static void report_broken(struct doctor *doctor, const char *module)
{
	finding_add(doctor, SEVERITY_PROBLEM,
		    "%s cannot load, even for TCP: it needs smbdirect.ko, which is not installed",
		    module);
	finding_set_cure(
		doctor,
		"run 'make install-drop-in' or 'make uninstall-adapters' in smbrdma's source");
}

void check_transports(struct doctor *doctor)
{
	static const char *const modules[] = { "cifs", "ksmbd" };
	bool drop_in = installed_needs("smbdirect", "smbrdma");

	for (size_t i = 0; i < ARRAY_SIZE(modules); i++) {
		enum transport transport = transport_of(modules[i]);

		if (transport == TRANSPORT_ABSENT)
			continue;
		if (transport == TRANSPORT_BROKEN)
			report_broken(doctor, modules[i]);
		else if (drop_in && (transport == TRANSPORT_NONE || transport == TRANSPORT_LINUX))
			report_bypass(doctor, modules[i], transport);
		else
			finding_add(doctor, SEVERITY_OK, "%s %s", modules[i],
				    descriptions[transport]);
	}
}
