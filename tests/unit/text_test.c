// SPDX-License-Identifier: GPL-2.0
// sources: ctl/lib/*.c ctl/metrics/*.c
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "lib/address.h"
#include "lib/escape.h"
#include "lib/names.h"
#include "lib/settings.h"
#include "lib/units.h"
#include "lib/util.h"
#include "metrics/format.h"

#define REFUSED 0xbadbadbad

static uint64_t parsed(int (*parse)(const char *, uint64_t *, struct error *), const char *text)
{
	struct error error;
	uint64_t value;

	return parse(text, &value, &error) ? REFUSED : value;
}

static void numbers_parse_with_their_units(void **state __always_unused)
{
	assert_int_equal(parsed(count_parse, "010"), 10);
	assert_int_equal(parsed(count_parse, "0x68"), 104);
	assert_int_equal(parsed(count_parse, "18446744073709551615"), UINT64_MAX);
	assert_int_equal(parsed(bytes_parse, "8k"), 8192);
	assert_int_equal(parsed(bytes_parse, "1.5 MiB"), 1572864);
	assert_int_equal(parsed(bytes_parse, "1TB"), 1ULL << 40);
	assert_int_equal(parsed(msec_parse, "500"), 500);
	assert_int_equal(parsed(msec_parse, "0.25s"), 250);
	assert_int_equal(parsed(msec_parse, "2m"), 120000);
}

static void doubtful_numbers_are_refused(void **state __always_unused)
{
	static const char *const sizes[] = {
		"",   "-1",   "+1",  "K",  "1,024",	"1.024",
		"1.", "0.1K", "8Kx", "5s", "16777216T", "18446744073709551616",
	};

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		assert_int_equal(parsed(bytes_parse, sizes[i]), REFUSED);
	assert_int_equal(parsed(count_parse, "1K"), REFUSED);
	assert_int_equal(parsed(msec_parse, "0.0001s"), REFUSED);
}

static void quantities_are_rounded_for_people(void **state __always_unused)
{
	assert_string_equal(bytes_text(0), "0B");
	assert_string_equal(bytes_text(1023), "1023B");
	assert_string_equal(bytes_text(1536), "1.5KiB");
	assert_string_equal(bytes_text(1000 << 20), "1000MiB");
	assert_string_equal(nsec_text(12345), "12.3us");
	assert_string_equal(nsec_text(999900), "1000us");
	assert_string_equal(nsec_text(7500 * NSEC_PER_SEC), "2h05m");
}

static void settings_print_as_they_parse(void **state __always_unused)
{
	for (int id = 1; id < SMBRDMA_NR_SETTINGS; id++) {
		const struct setting_spec *spec = &setting_specs[id];
		const uint64_t values[] = { spec->minimum, spec->preset, spec->maximum - 1,
					    spec->maximum };
		struct error error;
		uint64_t value;

		assert_int_equal(setting_find(spec->name, &error), id);
		for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
			assert_int_equal(setting_parse(id, setting_text(id, values[i]), &value,
						       &error),
					 0);
			assert_int_equal(value, values[i]);
		}
	}
}

static void addresses_print_as_they_parse(void **state __always_unused)
{
	static const char *const good[] = {
		"192.0.2.1", "192.0.2.1:65535", "2001:db8::1", "[2001:db8::1]:1", "[fe80::1%7]:445",
	};
	static const char *const bad[] = {
		"",	"192.0.2",  "192.0.2.010", "192.0.2.1:", "192.0.2.1:0",
		"[::1", "[::1]445", "host",
	};
	struct smbrdma_address address, copy;
	struct sockaddr_storage storage;
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		assert_int_equal(address_parse(good[i], &address, &error), 0);
		address_to_sockaddr(&address, &storage);
		address_from_sockaddr(&copy, (struct sockaddr *)&storage);
		assert_string_equal(address_text(&copy), good[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_not_equal(address_parse(bad[i], &address, &error), 0);
}

static bool contains(const char *network_text, const char *address_text)
{
	struct smbrdma_network network;
	struct smbrdma_address address;
	struct error error;

	assert_int_equal(network_parse(network_text, &network, &error), 0);
	assert_int_equal(address_parse(address_text, &address, &error), 0);
	return network_contains(&network, &address);
}

static void networks_end_at_their_prefix(void **state __always_unused)
{
	assert_true(contains("192.0.2.0/25", "192.0.2.127"));
	assert_false(contains("192.0.2.0/25", "192.0.2.128"));
	assert_false(contains("192.0.2.1", "192.0.2.0"));
	assert_true(contains("0.0.0.0/0", "203.0.113.1"));
	assert_false(contains("::/0", "203.0.113.1"));
	assert_true(contains("2001:db8::/127", "2001:db8::1"));
}

static void hostile_names_become_text(void **state __always_unused)
{
	static const char *const cases[][2] = {
		{ "a \"b\" \\ \xc3\xa9 \xf0\x9f\x92\xbe", "a \"b\" \\ \xc3\xa9 \xf0\x9f\x92\xbe" },
		{ "\n\t\033[0m\x7f", "\\x0a\\x09\\x1b[0m\\x7f" },
		{ "\xc2\x9b", "\\xc2\\x9b" },
		{ "\xe2\x80\xae", "\\xe2\\x80\\xae" },
		{ "\xc0\xaf\xed\xa0\x80", "\\xc0\\xaf\\xed\\xa0\\x80" },
		{ "\xf4\x90\x80\x80\xe2\x82", "\\xf4\\x90\\x80\\x80\\xe2\\x82" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_string_equal(escaped(cases[i][0]), cases[i][1]);
		assert_string_equal(escaped(cases[i][1]), cases[i][1]);
	}
	assert_string_equal(escape("a\n", (char[5]){}, 5), "a");
	assert_string_equal(escape("a\xc3\xa9", (char[3]){}, 3), "a");
}

static void metric_labels_are_escaped(void **state __always_unused)
{
	char text[128] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	metrics_sample(out, "a-b", 7, "x", "\"\\\n", "y", "", NULL);
	fclose(out);
	assert_string_equal(text, "smbdirect_a_b{x=\"\\\"\\\\\\\\x0a\",y=\"\"} 7\n");
}

static void newer_numbers_are_unknown(void **state __always_unused)
{
	assert_string_equal(reason_name(SMBRDMA_REASON_KILLED), "killed");
	assert_string_equal(reason_name(SMBRDMA_NR_REASONS), "unknown");
	assert_string_equal(counter_name(SMBRDMA_COUNTER_STALLS), "stalls");
	assert_string_equal(counter_name(0), "unknown");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_parse_with_their_units),
		cmocka_unit_test(doubtful_numbers_are_refused),
		cmocka_unit_test(quantities_are_rounded_for_people),
		cmocka_unit_test(settings_print_as_they_parse),
		cmocka_unit_test(addresses_print_as_they_parse),
		cmocka_unit_test(networks_end_at_their_prefix),
		cmocka_unit_test(hostile_names_become_text),
		cmocka_unit_test(metric_labels_are_escaped),
		cmocka_unit_test(newer_numbers_are_unknown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
