// SPDX-License-Identifier: GPL-2.0
/* Checks of the kernel and of the daemon's limits. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "doctor.h"
#include "lib/units.h"
#include "commands/system.h"

#define SECURE_BOOT_VARIABLE \
	"/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define MEMORY_LOCK_ROW "Max locked memory"
/* Enough for a few clients that each keep several of SMB2's largest transfers in flight. */
#define MIN_MEMORY_LOCK (256 << 20)

/* Tries /sbin too, which a user's PATH may lack. */
int module_field(const char *module, const char *field, char **value)
{
	const char *argv[] = { "modinfo", "-F", field, module, NULL };
	int result = capture(argv, value);

	argv[0] = "/sbin/modinfo";
	return result == -ENOENT ? capture(argv, value) : result;
}

void check_module(struct doctor *doctor)
{
	struct utsname system;
	char *path;

	if (doctor->module_loaded) {
		finding_add(doctor, SEVERITY_OK, "smbrdma %s is loaded", doctor->stats.version);
		return;
	}
	if (module_field("smbrdma", "filename", &path) > 0 && !uname(&system)) {
		finding_add(doctor, SEVERITY_PROBLEM, "smbrdma is not installed for Linux %s",
			    system.release);
		finding_set_cure(
			doctor,
			"install this kernel's headers, run 'dkms autoinstall' (or 'make install' in the source), then 'modprobe smbrdma'");
	} else {
		finding_add(doctor, SEVERITY_PROBLEM, "smbrdma is not loaded");
		finding_set_cure(doctor,
				 "run 'modprobe smbrdma' as root; if that fails, 'dmesg' says why");
	}
	free(path);
}

static const char *why_signatures_are_needed(void)
{
	char text[128];

	/* In efivarfs, four bytes of attributes come before the variable's value. */
	if (read_start(text, sizeof(text), SECURE_BOOT_VARIABLE) > 4 && text[4] == 1)
		return "Secure Boot is on";
	if (read_start(text, sizeof(text), "/sys/kernel/security/lockdown") &&
	    !strstr(text, "[none]"))
		return "the kernel is locked down";
	if (read_start(text, sizeof(text), "/sys/module/module/parameters/sig_enforce") &&
	    *text == 'Y')
		return "the kernel enforces module signatures";
	return NULL;
}

void check_secure_boot(struct doctor *doctor)
{
	const char *why = why_signatures_are_needed();
	char *signer;

	if (!why) {
		finding_add(doctor, SEVERITY_OK, "modules need no signature");
		return;
	}
	if (doctor->module_loaded) {
		finding_add(doctor, SEVERITY_OK, "%s, and the module was accepted", why);
		return;
	}
	if (!module_field("smbrdma", "signer", &signer) && *signer && *signer != '\n') {
		finding_add(doctor, SEVERITY_WARNING, "%s, and smbrdma is signed by \"%.*s\"", why,
			    (int)strcspn(signer, "\n"), signer);
		finding_set_cure(
			doctor,
			"if modprobe says that the key was rejected, enrol it with 'mokutil --import /var/lib/dkms/mok.pub' and reboot");
	} else {
		finding_add(doctor, SEVERITY_PROBLEM, "%s, and there is no signed smbrdma", why);
		finding_set_cure(
			doctor,
			"build it with DKMS, which signs it, enrol the key with 'mokutil --import /var/lib/dkms/mok.pub' and reboot");
	}
	free(signer);
}

void check_memory_lock(struct doctor *doctor)
{
	uint64_t pid = json_get_number(doctor->daemon, "pid"), limit;
	char table[4096], *row, *end;

	read_start(table, sizeof(table), "/proc/%" PRIu64 "/limits", pid);
	row = strstr(table, MEMORY_LOCK_ROW);
	if (!row) {
		finding_add(doctor, SEVERITY_SKIPPED,
			    pid ? "cannot read the daemon's limits" : "needs the daemon");
		return;
	}
	row += strlen(MEMORY_LOCK_ROW);
	limit = strtoull(row, &end, 10);
	if (end == row) {
		finding_add(doctor, SEVERITY_OK, "the daemon may pin any amount of memory");
	} else if (limit >= MIN_MEMORY_LOCK) {
		finding_add(doctor, SEVERITY_OK, "the daemon may pin %s", bytes_text(limit));
	} else {
		finding_add(doctor, SEVERITY_WARNING,
			    "the daemon may pin only %s for RDMA reads and writes",
			    bytes_text(limit));
		finding_set_cure(
			doctor,
			"set 'LimitMEMLOCK=infinity' in its unit, or run 'ulimit -l unlimited' first, and restart it");
	}
}
