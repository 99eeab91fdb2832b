// SPDX-License-Identifier: GPL-2.0
/*
 * Checks whether Samba's "interfaces" list advertises an address as RDMA, and writes one that
 * does.
 */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "interfaces.h"
#include "lib/util.h"

#define ENTRY_SIZE 512

/* "HOST[/MASK][;OPTION,...]" */
struct entry {
	char text[ENTRY_SIZE];
	char host[ENTRY_SIZE];
	const char *mask, *options;
};

static bool next_entry(const char **list, struct entry *entry)
{
	const char *start = *list + strspn(*list, " \t");
	int length = strcspn(start, " \t");

	*list = start + length;
	snprintf(entry->text, sizeof(entry->text), "%.*s", length, start);
	entry->options = strchrnul(entry->text, ';');
	entry->mask = entry->text + strcspn(entry->text, "/;");
	snprintf(entry->host, sizeof(entry->host), "%.*s", (int)(entry->mask - entry->text),
		 entry->text);
	return length;
}

static bool names_address(const struct entry *entry, const struct advert *advert)
{
	struct smbrdma_address address;
	struct error ignored;

	return !address_parse(entry->host, &address, &ignored) &&
	       address_same_host(&address, &advert->address);
}

static int mask_length(const struct entry *entry)
{
	struct smbrdma_address mask;
	char text[ENTRY_SIZE];
	struct error ignored;
	int bits = 0;

	snprintf(text, sizeof(text), "%.*s", (int)(entry->options - entry->mask - 1),
		 entry->mask + 1);
	if (address_parse(text, &mask, &ignored))
		return strtol(text, NULL, 10);
	for (size_t i = 0; i < sizeof(mask.addr); i++)
		bits += __builtin_popcount(mask.addr[i]);
	return bits;
}

/*
 * Samba reads HOST/MASK as a network only if HOST is the network's own address. Any other HOST
 * declares a single address.
 */
static bool names_network(const struct entry *entry, const struct advert *advert)
{
	struct smbrdma_network network;
	struct smbrdma_address base;
	char text[ENTRY_SIZE + 16];
	struct error ignored;

	if (*entry->mask != '/' || address_parse(entry->host, &base, &ignored))
		return false;
	snprintf(text, sizeof(text), "%s/%d", entry->host, mask_length(entry));
	return !network_parse(text, &network, &ignored) &&
	       !memcmp(network.addr, base.addr, sizeof(base.addr)) &&
	       network_contains(&network, &advert->address);
}

static bool declares_rdma(const struct entry *entry)
{
	return strstr(entry->options, "capability=RDMA");
}

enum advert_state interfaces_check(const char *list, const struct advert *advert)
{
	bool covered = false;
	struct entry entry;

	while (next_entry(&list, &entry)) {
		bool exact = names_address(&entry, advert);

		if (exact && declares_rdma(&entry))
			return covered ? ADVERT_SHADOWED : ADVERT_EFFECTIVE;
		covered |= exact || !fnmatch(entry.text, advert->interface, 0) ||
			   names_network(&entry, advert);
	}
	return ADVERT_MISSING;
}

/* An entry that already declares RDMA is kept as it is, with its speed. */
static void write_advert(FILE *out, const char *list, const struct advert *advert)
{
	struct entry entry;

	while (next_entry(&list, &entry)) {
		if (names_address(&entry, advert) && declares_rdma(&entry)) {
			fprintf(out, " \"%s\"", entry.text);
			return;
		}
	}
	fprintf(out, " \"%s;capability=RDMA,capability=RSS", address_host_text(&advert->address));
	if (advert->bits_per_second)
		fprintf(out, ",speed=%" PRIu64, advert->bits_per_second);
	fputc('"', out);
}

char *interfaces_line(const char *list, const struct advert *adverts, int count)
{
	struct entry entry;
	size_t size;
	char *line;
	FILE *out = checked(open_memstream(&line, &size));

	fputs("interfaces =", out);
	for (int i = 0; i < count; i++)
		write_advert(out, list, &adverts[i]);
	while (next_entry(&list, &entry)) {
		/* Drop options that Samba split off an unquoted entry as entries of their own. */
		bool drop = strchr(entry.host, '=');

		for (int i = 0; i < count; i++)
			drop |= names_address(&entry, &adverts[i]);
		if (!drop)
			fprintf(out, *entry.options ? " \"%s\"" : " %s", entry.text);
	}
	if (fclose(out))
		checked(NULL);
	return line;
}
