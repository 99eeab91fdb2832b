// SPDX-License-Identifier: GPL-2.0
/* Checks of Samba's settings, as its own testparm resolves them. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cures.h"
#include "doctor.h"
#include "interfaces.h"
#include "lib/units.h"
#include "lib/util.h"
#include "commands/system.h"

/* Room for the SMB2 headers around the data of the largest messages. */
#define SMB2_OVERHEAD 512
#define VALUE_SIZE 8192

/*
 * In seconds. Settings in Samba's registry make testparm wait for locks that a stopped smbd may
 * hold. After a probe that had no answer, the short limit keeps the whole wait under 5 s.
 */
#define TESTPARM_LIMIT "30"
#define TESTPARM_SHORT_LIMIT "0.5"

/* Evaluates to the value in [global], which testparm prints first and in full. */
#define global(doctor, name) copy_line(find_value((doctor)->samba, name), (char[VALUE_SIZE]){})

static const char *find_value(const char *from, const char *name)
{
	char start[64];
	int length = snprintf(start, sizeof(start), "\n\t%s =", name);
	const char *at = strstr(from ?: "", start);

	return at ? at + length + strspn(at + length, " ") : NULL;
}

static const char *copy_line(const char *from, char *line)
{
	if (from)
		snprintf(line, VALUE_SIZE, "%.*s", (int)strcspn(from, "\n"), from);
	return line;
}

static bool has_only_kernel_listeners(const struct doctor *doctor)
{
	for (int i = 0; i < doctor->listener_count; i++)
		if (doctor->listeners[i].owner.is_process)
			return false;
	return doctor->listener_count && !(doctor->config && doctor->config->listener_count);
}

void check_samba(struct doctor *doctor)
{
	const char *limit = doctor->server_is_silent ? TESTPARM_SHORT_LIMIT : TESTPARM_LIMIT;
	const char *argv[] = { "testparm", "-s", "-v", "--", doctor->samba_path, NULL };
	const char *path = doctor->samba_path ?: "smb.conf";
	int result;

	if (!doctor->samba_path &&
	    (has_only_kernel_listeners(doctor) || !forwards_to_this_machine(doctor))) {
		finding_add(doctor, SEVERITY_SKIPPED,
			    "the listeners do not lead to a Samba on this machine");
		return;
	}
	result = capture_within(limit, argv, &doctor->samba);
	if (!result) {
		finding_add(doctor, SEVERITY_OK, "testparm accepts %s", path);
		if (!strcasecmp(global(doctor, "clustering"), "yes"))
			ask_cluster(doctor);
	} else if (result == -ETIMEDOUT && doctor->server_is_silent) {
		finding_add(doctor, SEVERITY_SKIPPED, "testparm may be waiting for the server");
	} else if (result == -ETIMEDOUT) {
		finding_add(doctor, SEVERITY_PROBLEM, "testparm has not finished in %s s", limit);
		finding_set_cure(doctor, CURE_FOR_SILENT_SERVER);
	} else if (result < 0) {
		finding_add(doctor,
			    result == -ENOENT && !doctor->samba_path ? SEVERITY_SKIPPED :
								       SEVERITY_PROBLEM,
			    "cannot run Samba's testparm: %s", strerror(-result));
	} else {
		finding_add(doctor, SEVERITY_PROBLEM, "testparm cannot load %s", path);
		finding_set_cure(doctor,
				 "run 'testparm' to see why, or name the file with --samba-config");
	}
}

void check_multichannel(struct doctor *doctor)
{
	if (strncasecmp(global(doctor, "server max protocol"), "SMB3", 4)) {
		finding_add(doctor, SEVERITY_PROBLEM,
			    "SMB Direct needs SMB 3, but 'server max protocol' is %s",
			    global(doctor, "server max protocol"));
		finding_set_cure(doctor, "put this in [global] of smb.conf, and restart Samba:");
		finding_set_line(doctor, "server max protocol = SMB3");
	} else if (strcasecmp(global(doctor, "server multi channel support"), "yes")) {
		finding_add(doctor, SEVERITY_WARNING,
			    "multichannel is off, so Windows stays on TCP");
		finding_set_cure(doctor, "put this in [global] of smb.conf, and restart Samba:");
		finding_set_line(doctor, "server multi channel support = yes");
	} else {
		finding_add(doctor, SEVERITY_OK, "multichannel is on");
	}
}

static uint64_t link_speed(const struct rdma_address *one)
{
	char text[64];

	if (read_start(text, sizeof(text), "/sys/class/net/%s/speed", one->interface) &&
	    strtol(text, NULL, 10) > 0)
		return strtoull(text, NULL, 10) * 1000000;
	read_start(text, sizeof(text), "/sys/class/infiniband/%s/ports/%u/rate", one->device->name,
		   one->port->number);
	return strtod(text, NULL) * 1e9;
}

/* Whether a listener has this address. While nothing listens, assume that all will be served. */
static bool is_served(const struct doctor *doctor, const struct rdma_address *one)
{
	for (int i = 0; i < doctor->endpoint_count; i++)
		if (address_same_host(&doctor->endpoints[i].address, &one->address))
			return true;
	return !doctor->endpoint_count;
}

/*
 * Lists every interface. An empty "interfaces" means all of them, so they must be spelt out when
 * RDMA entries are added.
 */
static char *every_interface(void)
{
	struct if_nameindex *all = checked(if_nameindex());
	size_t size;
	char *list;
	FILE *out = checked(open_memstream(&list, &size));

	for (const struct if_nameindex *one = all; one->if_index; one++)
		if (!strpbrk(one->if_name, "\";,=\\%"))
			fprintf(out, " %s", one->if_name);
	if_freenameindex(all);
	if (fclose(out))
		checked(NULL);
	return list;
}

/*
 * Returns the served addresses, for the caller to free, and sets *@count: a cluster's @public ones,
 * or the fixed ones. All channels of a client must reach one node, so Samba 4.17 offers it only
 * fixed ones; 4.22 adds the public one that the client is on.
 */
static struct advert *list_adverts(const struct doctor *doctor, bool public, int *count)
{
	struct advert *adverts = checked(calloc(doctor->address_count + 1, sizeof(*adverts)));

	*count = 0;
	for (int i = 0; i < doctor->address_count; i++) {
		const struct rdma_address *one = &doctor->addresses[i];

		if (is_served(doctor, one) && is_public_address(doctor, &one->address) == public)
			adverts[(*count)++] = (struct advert){ one->address, one->interface,
							       link_speed(one) };
	}
	return adverts;
}

char *suggest_interfaces(const struct doctor *doctor)
{
	const char *list = global(doctor, "interfaces");
	char *everything = *list ? NULL : every_interface();
	int count;
	struct advert *adverts = list_adverts(doctor, false, &count);
	char *line = count ? interfaces_line(everything ?: list, adverts, count) : NULL;

	free(adverts);
	free(everything);
	return line;
}

static void check_without_fixed_address(struct doctor *doctor, const char *list)
{
	int count;
	struct advert *adverts = list_adverts(doctor, true, &count);
	bool declared = true;

	for (int i = 0; i < count; i++)
		declared &= interfaces_check(list, &adverts[i]) == ADVERT_EFFECTIVE;
	free(adverts);
	if (!count) {
		finding_add(doctor, SEVERITY_SKIPPED, "needs an address");
		return;
	}
	finding_add(doctor, declared ? SEVERITY_NOTE : SEVERITY_WARNING,
		    "only public addresses are served, %s",
		    declared ?
			    "which Samba 4.22 advertises but 4.17 does not" :
			    "and Samba does not advertise them as RDMA, so Windows stays on TCP");
	finding_set_cure(
		doctor,
		"give this node a fixed address on an RDMA device, and let a listener serve it");
}

void check_interfaces(struct doctor *doctor)
{
	const char *list = global(doctor, "interfaces");
	const struct advert *wrong = NULL;
	int count;
	struct advert *adverts = list_adverts(doctor, false, &count);
	char *line;

	for (int i = 0; i < count && !wrong; i++)
		if (interfaces_check(list, &adverts[i]) != ADVERT_EFFECTIVE)
			wrong = &adverts[i];
	if (doctor->cluster.failure) {
		finding_add(doctor, SEVERITY_SKIPPED, "needs CTDB's list of public addresses");
	} else if (!count) {
		check_without_fixed_address(doctor, list);
	} else if (!wrong) {
		finding_add(doctor, SEVERITY_OK, "Samba advertises each %s address as RDMA",
			    doctor->cluster.exists ? "fixed" : "served");
	} else {
		finding_add(doctor, SEVERITY_WARNING,
			    "Samba does not advertise %s as RDMA%s, so Windows stays on TCP",
			    address_text(&wrong->address),
			    interfaces_check(list, wrong) == ADVERT_SHADOWED ?
				    ": an earlier entry covers it and hides its own" :
				    "");
		finding_set_cure(
			doctor,
			"put this in [global] of smb.conf, in this order, and restart Samba. The cost: Linux clients that mount over TCP with 'multichannel' then open only one channel.");
		line = suggest_interfaces(doctor);
		finding_set_line(doctor, line);
		free(line);
	}
	free(adverts);
}

/* Whether @name is @wanted in the section that starts at @section, or else in [global]. */
static bool share_has(const struct doctor *doctor, const char *section, const char *name,
		      const char *wanted)
{
	const char *value = find_value(section, name), *next = strstr(section + 1, "\n[");

	if (!value || (next && value > next))
		value = find_value(doctor->samba, name);
	return !strcasecmp(copy_line(value, (char[VALUE_SIZE]){}), wanted);
}

#define SENDFILE_COST \
	"smbd then waits for each read, so a share on slow disks, or with a cold cache, gets slower"

void check_sendfile(struct doctor *doctor)
{
	const char *at = strstr(doctor->samba, "[global]") ?: doctor->samba;
	bool any = false;

	while ((at = strstr(at + 1, "\n["))) {
		if (!share_has(doctor, at, "use sendfile", "yes") ||
		    !share_has(doctor, at, "aio read size", "0"))
			continue;
		finding_add(doctor, SEVERITY_OK,
			    "%.*s is read without a copy when handed over; " SENDFILE_COST,
			    (int)strcspn(at + 1, "\n"), at + 1);
		any = true;
	}
	if (any)
		return;
	finding_add(doctor, SEVERITY_NOTE, "Samba copies the data of each read");
	finding_set_cure(
		doctor,
		"for zero-copy reads of a share that is mostly in memory, give it both 'use sendfile = yes' and 'aio read size = 0'; " SENDFILE_COST);
}

static bool check_size(struct doctor *doctor, const char *name, int setting, uint64_t overhead)
{
	uint64_t size = strtoull(global(doctor, name), NULL, 10);
	uint64_t limit = doctor->settings.values.value[setting];
	char line[64];

	if (size + overhead <= limit)
		return true;
	finding_add(doctor, SEVERITY_WARNING, "'%s' is %s, which does not fit %s (%s)", name,
		    exact_bytes_text(size), setting_specs[setting].name, exact_bytes_text(limit));
	if (size + overhead <= doctor->settings.maximums.value[setting])
		finding_set_cure(doctor,
				 "run 'smbdirectctl config set %s %s' or put this in smb.conf:",
				 setting_specs[setting].name, exact_bytes_text(size + overhead));
	else
		finding_set_cure(doctor, "put this in smb.conf:");
	snprintf(line, sizeof(line), "%s = %" PRIu64, name, (limit - overhead) / 65536 * 65536);
	finding_set_line(doctor, line);
	return false;
}

void check_sizes(struct doctor *doctor)
{
	static const char *const placed[] = { "smb2 max read", "smb2 max write" };
	bool fit = true;

	for (size_t i = 0; i < ARRAY_SIZE(placed); i++) {
		fit &= check_size(doctor, placed[i], SMBRDMA_SETTING_MAX_READ_WRITE_SIZE, 0);
		fit &= check_size(doctor, placed[i], SMBRDMA_SETTING_MAX_FRAGMENTED_SIZE,
				  SMB2_OVERHEAD);
	}
	fit &= check_size(doctor, "smb2 max trans", SMBRDMA_SETTING_MAX_FRAGMENTED_SIZE,
			  SMB2_OVERHEAD);
	if (fit)
		finding_add(doctor, SEVERITY_OK,
			    "Samba's largest read, write and transaction fit the transport");
}

void check_signing(struct doctor *doctor)
{
	const char *signing = global(doctor, "server signing");

	if (strcasecmp(signing, "required") &&
	    (strcasecmp(signing, "default") ||
	     strcasecmp(global(doctor, "server role"), "active directory domain controller"))) {
		finding_add(doctor, SEVERITY_OK, "Samba does not require signing");
		finding_add(
			doctor, SEVERITY_NOTE,
			"Windows 11 24H2 and Server 2025 sign by default, and then get no direct placement");
		finding_set_cure(
			doctor, "if your policy allows it, run this in PowerShell on each client:");
		finding_set_line(doctor,
				 "Set-SmbClientConfiguration -RequireSecuritySignature $false");
		return;
	}
	finding_add(
		doctor, SEVERITY_WARNING,
		"Samba requires signing, which turns off direct placement: file data travels in messages");
	finding_set_cure(
		doctor,
		"if your policy needs signing, keep it and pass '--skip signing' here; if not, put this in smb.conf:");
	finding_set_line(doctor, "server signing = auto");
}

/* Linux's own transport reassembles little more than this, but asks for more when it encrypts. */
#define LINUX_SEALED_READ "131072"

static bool sealed_reads_fit(const struct doctor *doctor)
{
	return strtoull(global(doctor, "smb2 max read"), NULL, 10) <=
	       strtoull(LINUX_SEALED_READ, NULL, 10);
}

/* @mounts says which of Linux's mounts are encrypted. */
static void warn_of_sealed_reads(struct doctor *doctor, enum severity severity, const char *mounts)
{
	if (sealed_reads_fit(doctor))
		return;
	finding_add(doctor, severity, "large reads fail on Linux clients that mount %s", mounts);
	finding_set_cure(
		doctor,
		"add 'rsize=" LINUX_SEALED_READ
		"' to those mounts; or put this in [global] of smb.conf, which slows the reads of every share:");
	finding_set_line(doctor, "smb2 max read = " LINUX_SEALED_READ);
}

void check_encryption(struct doctor *doctor)
{
	/* Before 4.14, Samba called the setting "smb encrypt". */
	const char *name = find_value(doctor->samba, "server smb encrypt") ? "server smb encrypt" :
									     "smb encrypt";
	bool encrypts = false;

	for (const char *at = doctor->samba; (at = find_value(at, name));) {
		const char *value = copy_line(at, (char[VALUE_SIZE]){}), *section = at;
		char *mounts;
		int length;

		if (strcasecmp(value, "required") && strcasecmp(value, "desired"))
			continue;
		while (section > doctor->samba && (*section != '[' || section[-1] != '\n'))
			section--;
		length = strcspn(section, "\n");
		finding_add(doctor, SEVERITY_WARNING,
			    "%.*s has '%s = %s', which turns off direct placement", length, section,
			    name, value);
		finding_set_cure(
			doctor,
			"if your policy needs encryption, keep it and pass '--skip encryption' here; if not, remove that line");
		mounts = strncmp(section, "[global]", length) ?
				 text_format("%.*s with 'rdma'", length, section) :
				 text_format("any share with 'rdma'");
		warn_of_sealed_reads(doctor, SEVERITY_WARNING, mounts);
		free(mounts);
		encrypts = true;
	}
	if (!encrypts)
		finding_add(doctor, SEVERITY_OK, "Samba does not ask for encryption");
	if (!encrypts && strcasecmp(global(doctor, name), "no") &&
	    strcasecmp(global(doctor, name), "off"))
		warn_of_sealed_reads(doctor, SEVERITY_NOTE, "with 'rdma,seal'");
}
