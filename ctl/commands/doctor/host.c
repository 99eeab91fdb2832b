// SPDX-License-Identifier: GPL-2.0
/* Checks of the kernel and of the daemon's limits. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "lib/units.h"
#include "doctor.h"
#include "system.h"

#define SECURE_BOOT_VARIABLE \
	"/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define MEMORY_LOCK_ROW "Max locked memory"
/* A few clients that each keep several of SMB2's largest transfers in flight. */
#define LEAST_MEMORY_LOCK (256 << 20)

/* Returns modinfo's exit code or a negative errno. An ordinary user's PATH may lack it. */
static int module_field(const char *field, char **value)
{
	const char *argv[] = { "modinfo", "-F", field, "smbrdma", NULL };
	int result = capture(argv, value);

	argv[0] = "/sbin/modinfo";
	return result == -ENOENT ? capture(argv, value) : result;
}

void check_module(struct exam *exam)
{
	struct utsname system;
	char *path;

	if (exam->module_loaded) {
		found(exam, VERDICT_OK, "smbrdma %s is loaded", exam->stats.version);
		return;
	}
	if (module_field("filename", &path) > 0 && !uname(&system)) {
		found(exam, VERDICT_PROBLEM, "smbrdma is not installed for Linux %s",
		      system.release);
		cure(exam,
		     "install this kernel's headers, run 'dkms autoinstall' (or 'make install' in the source), then 'modprobe smbrdma'");
	} else {
		found(exam, VERDICT_PROBLEM, "smbrdma is not loaded");
		cure(exam, "run 'modprobe smbrdma' as root; if that fails, 'dmesg' says why");
	}
	free(path);
}

static const char *why_signatures_are_needed(void)
{
	char text[128];

	/* Four bytes of attributes come before the variable's value. */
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

void check_secure_boot(struct exam *exam)
{
	const char *why = why_signatures_are_needed();
	char *signer;

	if (!why) {
		found(exam, VERDICT_OK, "modules need no signature");
		return;
	}
	if (exam->module_loaded) {
		found(exam, VERDICT_OK, "%s, and the module was accepted", why);
		return;
	}
	if (!module_field("signer", &signer) && *signer && *signer != '\n') {
		found(exam, VERDICT_WARNING, "%s, and smbrdma is signed by \"%.*s\"", why,
		      (int)strcspn(signer, "\n"), signer);
		cure(exam,
		     "if modprobe says that the key was rejected, enrol it with 'mokutil --import /var/lib/dkms/mok.pub' and reboot");
	} else {
		found(exam, VERDICT_PROBLEM, "%s, and there is no signed smbrdma", why);
		cure(exam,
		     "build it with DKMS, which signs it, enrol the key with 'mokutil --import /var/lib/dkms/mok.pub' and reboot");
	}
	free(signer);
}

void check_memory_lock(struct exam *exam)
{
	uint64_t pid = data_get_number(exam->daemon, "pid"), limit;
	char table[4096], *row, *end;

	read_start(table, sizeof(table), "/proc/%" PRIu64 "/limits", pid);
	row = strstr(table, MEMORY_LOCK_ROW);
	if (!row) {
		found(exam, VERDICT_SKIPPED,
		      pid ? "cannot read the daemon's limits" : "needs the daemon");
		return;
	}
	row += strlen(MEMORY_LOCK_ROW);
	limit = strtoull(row, &end, 10);
	if (end == row) {
		found(exam, VERDICT_OK, "the daemon may pin any amount of memory");
	} else if (limit >= LEAST_MEMORY_LOCK) {
		found(exam, VERDICT_OK, "the daemon may pin %s", bytes_text(limit));
	} else {
		found(exam, VERDICT_WARNING, "the daemon may pin only %s for RDMA reads and writes",
		      bytes_text(limit));
		cure(exam,
		     "set 'LimitMEMLOCK=infinity' in its unit, or run 'ulimit -l unlimited' first, and restart it");
	}
}
