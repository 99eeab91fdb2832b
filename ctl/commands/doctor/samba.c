// SPDX-License-Identifier: GPL-2.0
/* Checks of Samba's settings, as its own testparm resolves them. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/units.h"
#include "lib/util.h"
#include "doctor.h"
#include "interfaces.h"
#include "system.h"

/* What SMB2 puts around the data of its largest messages. */
#define SMB2_OVERHEAD 512
#define VALUE_SIZE 8192

/* Evaluates to the value in [global], which testparm prints first and in full. */
#define global(exam, name) copy_line(find_value((exam)->samba, name), (char[VALUE_SIZE]){})

static const char *find_value(const char *from, const char *name)
{
	char start[64];
	int length = snprintf(start, sizeof(start), "\n\t%s =", name);
	const char *at = strstr(from, start);

	return at ? at + length + strspn(at + length, " ") : NULL;
}

static const char *copy_line(const char *from, char *line)
{
	if (from)
		snprintf(line, VALUE_SIZE, "%.*s", (int)strcspn(from, "\n"), from);
	return line;
}

static bool has_only_kernel_listeners(const struct exam *exam)
{
	for (int i = 0; i < exam->listener_count; i++)
		if (exam->listeners[i].owner.is_process)
			return false;
	return exam->listener_count && !(exam->config && exam->config->listener_count);
}

void check_samba(struct exam *exam)
{
	const char *argv[] = { "testparm", "-s", "-v", "--", exam->samba_path, NULL };
	const char *path = exam->samba_path ?: "smb.conf";
	int result;

	if (!exam->samba_path &&
	    (has_only_kernel_listeners(exam) || !forwards_to_this_machine(exam))) {
		found(exam, VERDICT_SKIPPED,
		      "the listeners do not lead to a Samba on this machine");
		return;
	}
	result = capture(argv, &exam->samba);
	if (!result) {
		found(exam, VERDICT_OK, "testparm accepts %s", path);
	} else if (result < 0) {
		found(exam,
		      result == -ENOENT && !exam->samba_path ? VERDICT_SKIPPED : VERDICT_PROBLEM,
		      "cannot run Samba's testparm: %s", strerror(-result));
	} else {
		found(exam, VERDICT_PROBLEM, "testparm cannot load %s", path);
		cure(exam, "run 'testparm' to see why, or name the file with --samba-config");
	}
}

void check_multichannel(struct exam *exam)
{
	if (strncasecmp(global(exam, "server max protocol"), "SMB3", 4)) {
		found(exam, VERDICT_PROBLEM,
		      "SMB Direct needs SMB 3, but 'server max protocol' is %s",
		      global(exam, "server max protocol"));
		cure(exam, "put this in [global] of smb.conf, and restart Samba:");
		cure_line(exam, "server max protocol = SMB3");
	} else if (strcasecmp(global(exam, "server multi channel support"), "yes")) {
		found(exam, VERDICT_WARNING, "multichannel is off, so Windows stays on TCP");
		cure(exam, "put this in [global] of smb.conf, and restart Samba:");
		cure_line(exam, "server multi channel support = yes");
	} else {
		found(exam, VERDICT_OK, "multichannel is on");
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

/* Until something listens, every RDMA address is presumed to be meant. */
static bool is_served(const struct exam *exam, const struct rdma_address *one)
{
	for (int i = 0; i < exam->endpoint_count; i++)
		if (address_same_host(&exam->endpoints[i].address, &one->address))
			return true;
	return !exam->endpoint_count;
}

/* An empty list means every interface, and that must stay so once it has entries. */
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

static void prescribe_interfaces(struct exam *exam, const char *list, const struct advert *adverts,
				 int count)
{
	char *everything = *list ? NULL : every_interface();
	char *line = interfaces_line(everything ?: list, adverts, count);

	cure(exam,
	     "put this in [global] of smb.conf, in this order, and restart Samba. The cost: Linux clients that mount over TCP with 'multichannel' then open only one channel.");
	cure_line(exam, line);
	free(line);
	free(everything);
}

void check_interfaces(struct exam *exam)
{
	struct advert *adverts = checked(calloc(exam->address_count + 1, sizeof(*adverts)));
	const char *list = global(exam, "interfaces");
	const struct advert *wrong = NULL;
	int count = 0;

	for (int i = 0; i < exam->address_count; i++) {
		const struct rdma_address *one = &exam->addresses[i];

		if (!is_served(exam, one))
			continue;
		adverts[count] = (struct advert){ one->address, one->interface, link_speed(one) };
		if (!wrong && interfaces_judge(list, &adverts[count]) != ADVERT_EFFECTIVE)
			wrong = &adverts[count];
		count++;
	}
	if (!count) {
		found(exam, VERDICT_SKIPPED, "needs an address");
	} else if (!wrong) {
		found(exam, VERDICT_OK, "Samba advertises each served address as RDMA");
	} else {
		found(exam, VERDICT_WARNING,
		      "Samba does not advertise %s as RDMA%s, so Windows stays on TCP",
		      address_text(&wrong->address),
		      interfaces_judge(list, wrong) == ADVERT_SHADOWED ?
			      ": an earlier entry covers it and hides its own" :
			      "");
		prescribe_interfaces(exam, list, adverts, count);
	}
	free(adverts);
}

static bool judge_size(struct exam *exam, const char *name, int setting, uint64_t overhead)
{
	uint64_t size = strtoull(global(exam, name), NULL, 10);
	uint64_t limit = exam->settings.values.value[setting];
	char line[64];

	if (size + overhead <= limit)
		return true;
	found(exam, VERDICT_WARNING, "'%s' is %s, which does not fit %s (%s)", name,
	      exact_bytes_text(size), setting_specs[setting].name, exact_bytes_text(limit));
	if (size + overhead <= exam->settings.maximums.value[setting])
		cure(exam, "run 'smbdirectctl config set %s %s' or put this in smb.conf:",
		     setting_specs[setting].name, exact_bytes_text(size + overhead));
	else
		cure(exam, "put this in smb.conf:");
	snprintf(line, sizeof(line), "%s = %" PRIu64, name, (limit - overhead) / 65536 * 65536);
	cure_line(exam, line);
	return false;
}

void check_sizes(struct exam *exam)
{
	static const char *const placed[] = { "smb2 max read", "smb2 max write" };
	bool fit = true;

	for (size_t i = 0; i < ARRAY_SIZE(placed); i++) {
		fit &= judge_size(exam, placed[i], SMBRDMA_SETTING_MAX_READ_WRITE_SIZE, 0);
		fit &= judge_size(exam, placed[i], SMBRDMA_SETTING_MAX_FRAGMENTED_SIZE,
				  SMB2_OVERHEAD);
	}
	fit &= judge_size(exam, "smb2 max trans", SMBRDMA_SETTING_MAX_FRAGMENTED_SIZE,
			  SMB2_OVERHEAD);
	if (fit)
		found(exam, VERDICT_OK,
		      "Samba's largest read, write and transaction fit the transport");
}

void check_signing(struct exam *exam)
{
	const char *signing = global(exam, "server signing");

	if (strcasecmp(signing, "required") &&
	    (strcasecmp(signing, "default") ||
	     strcasecmp(global(exam, "server role"), "active directory domain controller"))) {
		found(exam, VERDICT_OK, "Samba does not require signing");
		return;
	}
	found(exam, VERDICT_WARNING,
	      "Samba requires signing, which turns off direct placement: file data travels in messages");
	cure(exam,
	     "if your policy needs signing, keep it and pass '--skip signing' here; if not, put this in smb.conf:");
	cure_line(exam, "server signing = auto");
}

void check_encryption(struct exam *exam)
{
	/* The second is what Samba called it before 4.14. */
	const char *name = find_value(exam->samba, "server smb encrypt") ? "server smb encrypt" :
									   "smb encrypt";
	bool encrypts = false;

	for (const char *at = exam->samba; (at = find_value(at, name));) {
		const char *value = copy_line(at, (char[VALUE_SIZE]){}), *section = at;

		if (strcasecmp(value, "required") && strcasecmp(value, "desired"))
			continue;
		while (section > exam->samba && (*section != '[' || section[-1] != '\n'))
			section--;
		found(exam, VERDICT_WARNING,
		      "%.*s has '%s = %s', which turns off direct placement; Linux clients must then mount with rsize=131072",
		      (int)strcspn(section, "\n"), section, name, value);
		cure(exam,
		     "if your policy needs encryption, keep it and pass '--skip encryption' here; if not, remove that line");
		encrypts = true;
	}
	if (!encrypts)
		found(exam, VERDICT_OK, "Samba does not ask for encryption");
}

void check_clustering(struct exam *exam)
{
	if (strcasecmp(global(exam, "clustering"), "yes")) {
		found(exam, VERDICT_OK, "Samba is not clustered");
		return;
	}
	found(exam, VERDICT_PROBLEM, "clustered Samba is not supported");
	cure(exam, "serve SMB Direct from a Samba that has 'clustering = no'");
}
