// SPDX-License-Identifier: GPL-2.0
// sources: ctl/config/*.c ctl/lib/*.c
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "config/config.h"
#include "lib/util.h"

#define LISTENER "[listener a]\nallow = any\n"
#define BOM "\xef\xbb\xbf"

static struct config *parse(const char *text)
{
	struct error error;
	struct config *config = config_parse("f", text, strlen(text), &error);

	if (!config)
		fail_msg("%s", error.text);
	return config;
}

static void expect_error(const char *text, size_t size, const char *start)
{
	struct error error = {};

	if (config_parse("f", text, size, &error) || strncmp(error.text, start, strlen(start)))
		fail_msg("for \"%.200s\": \"%s\" does not begin with \"%s\"", text, error.text,
			 start);
}

static void expect_sample(struct config *config)
{
	const struct listener_config *files = config->listeners;
	int present = 0;

	for (int id = 0; id < SMBRDMA_NR_SETTINGS; id++)
		present += config->defaults.present[id];
	assert_int_equal(present, 2);
	assert_int_equal(config->defaults.value[SMBRDMA_SETTING_MAX_SEND_SIZE], 4096);
	assert_int_equal(config->defaults.value[SMBRDMA_SETTING_KEEPALIVE_INTERVAL], 90000);
	assert_int_equal(config->listener_count, 1);
	assert_string_equal(files->name, "files");
	assert_int_equal(files->address_count, 2);
	assert_string_equal(address_text(&files->addresses[0]), "192.0.2.1");
	assert_string_equal(address_text(&files->addresses[1]), "2001:db8::a");
	assert_string_equal(files->interface, "Eth0");
	assert_string_equal(files->device, "mlx5_0");
	assert_int_equal(files->port, 4445);
	assert_int_equal(files->allow_count, 2);
	assert_string_equal(network_text(&files->allow[0]), "192.0.2.0/24");
	assert_string_equal(network_text(&files->allow[1]), "2001:db8::/32");
	assert_string_equal(address_text(&files->forward), "127.0.0.1:445");
	assert_false(files->preserve_address);
	assert_int_equal(config->connector_count, 1);
	assert_string_equal(address_text(&config->connectors->accept), "[::1]:4455");
	assert_string_equal(address_text(&config->connectors->server), "192.0.2.9");
	assert_string_equal(address_text(&config->metrics), "127.0.0.1:9445");
	config_free(config);
}

static const char clean[] = "[defaults]\n"
			    "max-send-size = 4096\n"
			    "keepalive-interval = 90s\n"
			    "[listener files]\n"
			    "address = 192.0.2.1, 2001:db8::a\n"
			    "interface = Eth0\n"
			    "device = mlx5_0\n"
			    "port = 4445\n"
			    "allow = 192.0.2.0/24, 2001:db8::/32\n"
			    "forward = 127.0.0.1:445\n"
			    "preserve-address = no\n"
			    "[connector nas]\n"
			    "accept = [::1]:4455\n"
			    "server = 192.0.2.9\n"
			    "[metrics]\n"
			    "listen = 127.0.0.1:9445\n";

static void line_ends_do_not_matter(void **state __always_unused)
{
	static const char *const ends[] = {
		"\n", "\r\n", "\r", "\n\n", " \t\n\t  ", " ; it's so\r\n", "# \"\n", ";c\n# c\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		char text[2048] = "", *at = text;

		for (const char *from = clean; *from; from++)
			at = *from == '\n' ? stpcpy(at, ends[i]) : mempcpy(at, from, 1);
		expect_sample(parse(text));
	}
}

static void spelling_does_not_matter(void **state __always_unused)
{
	expect_sample(parse("\xef\xbb\xbf  [ Defaults ]\n"
			    "\tMAX_SEND_SIZE=\"4 KiB\"\n"
			    "\tkeepalive interval : '1.5min' ; Latin-1: \xe9\n"
			    "[LISTENER  \"Files\"]\n"
			    "  Address = \"192.0.2.1\", \"[2001:DB8::A]\",\n"
			    "  interface = 'Eth0'\n"
			    "  device = \"mlx5_0\"# the first\n"
			    "\xc2\xa0port =\xc2\xa0 04445\n"
			    "  allow = \"192.0.2.7/24 2001:db8::/32\"\n"
			    "  forward = 127.0.0.1\n"
			    "  Preserve_Address = FALSE\n"
			    "[connector\tnas]\n"
			    "  server = ::ffff:192.0.2.9\n"
			    "  accept = \"[::1]:4455\"\n"
			    "[metrics]\n"
			    "  listen = 127.0.0.1:9445"));
}

static void omitted_keys_have_defaults(void **state __always_unused)
{
	struct config *config = parse("[defaults]\n[metrics]\n" LISTENER "address = ANY\n");

	assert_int_equal(config->listeners->line, 3);
	assert_int_equal(config->listeners->address_count + config->listeners->allow_count, 0);
	assert_int_equal(config->listeners->forward.family + config->listeners->port, 0);
	assert_true(config->listeners->preserve_address);
	assert_int_equal(config->listeners->hand_off, HAND_OFF_AUTO);
	assert_int_equal(config->metrics.family, 0);
	config_free(config);

	config = parse("");
	assert_int_equal(config->listener_count + config->connector_count, 0);
	config_free(config);
}

static void quotes_protect_comment_marks(void **state __always_unused)
{
	struct config *config = parse(LISTENER "interface = \"a#b;c'\" # d\n");

	assert_string_equal(config->listeners->interface, "a#b;c'");
	config_free(config);
}

static void an_entry_splits_at_its_first_separator(void **state __always_unused)
{
	static const char *const cases[][2] = {
		{ LISTENER "device=a:b=c", "a:b=c" },
		{ LISTENER "device:a=b:c", "a=b:c" },
		{ LISTENER "device :=a", "=a" },
		{ LISTENER "\f\vdevice\t\f\v=\v\f\ta\t\v\f", "a" },
		/* Bytes that some character sets take for spaces, and a backslash, are plain. */
		{ LISTENER "device = \x85z\xa0", "\x85z\xa0" },
		{ LISTENER "device = a\\\n", "a\\" },
		{ LISTENER "device = [a]\r", "[a]" },
		{ LISTENER "device = 'a'b'c'", "'a'b'c'" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct config *config = parse(cases[i][0]);

		assert_string_equal(config->listeners->device, cases[i][1]);
		config_free(config);
	}
}

static void a_stray_mark_hides_the_first_title(void **state __always_unused)
{
	static const char *const texts[] = {
		BOM BOM "\n" LISTENER,
		BOM BOM " ; a comment\n" LISTENER,
		" " BOM "\n" LISTENER,
		BOM BOM "[listener b]\n" LISTENER,
		BOM "\t" BOM " [unknown] x = y\n" LISTENER,
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct config *config = parse(texts[i]);

		assert_int_equal(config->listener_count, 1);
		assert_int_equal(config->listeners->line, 2);
		config_free(config);
	}
}

static void long_lines_are_read_whole(void **state __always_unused)
{
	static char text[200000];
	char *at = text + sprintf(text, ";%100000s\n[listener a]\nallow =", "port = 1");
	struct config *config;

	for (int i = 0; i < SMBRDMA_MAX_NETWORKS; i++)
		at += sprintf(at, " 2001:db8:%x::/48,", i);
	config = parse(text);
	assert_int_equal(config->listeners->allow_count, SMBRDMA_MAX_NETWORKS);
	assert_string_equal(network_text(&config->listeners->allow[SMBRDMA_MAX_NETWORKS - 1]),
			    "2001:db8:3ff::/48");
	config_free(config);
	at += sprintf(at, "192.0.2.1");
	expect_error(text, at - text, "f:3: allow: there are more than 1024 networks");
}

static void errors_name_line_and_cause(void **state __always_unused)
{
	static const char *const cases[][2] = {
		{ "[defaults]\r\n\r\nrecieve-credits = 1",
		  "f:3: unknown setting 'recieve-credits'; did you mean 'receive-credits'?" },
		{ LISTENER "alow = any", "f:3: unknown key 'alow'; did you mean 'allow'?" },
		{ LISTENER "zzz = 1",
		  "f:3: unknown key 'zzz'; the choices are: address, interface," },
		{ LISTENER "max-memory = 1G", "f:3: 'max-memory' belongs under [defaults]" },
		{ LISTENER "tos = 256", "f:3: tos: 256 is outside the range 0 to 255" },
		{ "[connector a]\nfallback = yes",
		  "f:2: fallback: 'yes' is neither 'tcp' nor 'no'" },
		{ "[connector a]\nserver = any", "f:2: server: 'any' is a wildcard" },
		{ "[connector a]\nserver = ::", "f:2: server: '::' is a wildcard" },
		{ "[connector a]\nserver = 192.0.2", "f:2: server: '192.0.2' is not" },
		{ "[connector a]\nserver = 192.0.2.l", "f:2: server: '192.0.2.l' is not" },
		{ "[connector a]\nserver = nas:0", "f:2: server: '0' is not a port" },
		{ "[connector a]\nserver = //nas/share", "f:2: server: '//nas/share' is neither" },
		{ "[connector a]\nserver = nas1, nas2", "f:2: server: 'nas1, nas2' is neither" },
		{ "[connector a]\nserver = a..b", "f:2: server: 'a..b' is neither" },
		{ LISTENER "forward = nas", "f:3: forward: 'nas' is not" },
		{ "allow = any", "f:1: 'allow' belongs under [listener NAME]" },
		{ "x = 1", "f:1: 'x' comes before any [section]" },
		{ "[listner a]", "f:1: unknown section 'listner'; did you mean 'listener'?" },
		{ LISTENER "ALLOW = any", "f:3: 'allow' is already set on line 2; list all" },
		{ "[defaults]\ntos = 1\ntos = 1", "f:3: 'tos' is already set on line 2; remove" },
		{ "[defaults]\n[defaults]", "f:2: [defaults] already began on line 1" },
		{ LISTENER "[listener A]", "f:3: the name 'a' is already used on line 1" },
		{ LISTENER "[listener b]\nallow = any",
		  "f:3: [listener a] on line 1 has the same" },
		{ "[connector a]\naccept = ::1\nserver = ::2\n[connector b]\naccept = [::1]:445\nserver = ::3",
		  "f:4: [connector a] on line 1 already accepts on [::1]:445" },
		{ "\n[listener a]\n[defaults]", "f:2: this listener has no 'allow'" },
		{ "[connector a]\naccept = ::1", "f:1: this connector has no 'server'" },
		{ "[listener]", "f:1: a listener needs a name" },
		{ "[listener a b]", "f:1: 'a b' is not a name" },
		{ "[listener 123456789012345678901234567890123]", "f:1: '1234" },
		{ "[metrics a]", "f:1: [metrics] takes no name" },
		{ "[defaults", "f:1: a section's title must end with ']'" },
		{ "[defaults] tos = 1", "f:1: put what follows ']'" },
		{ "[defaults]\ntos 1\nport = 1", "f:2: expected 'key = value'" },
		{ "[defaults]\ntos", "f:2: expected 'key = value'" },
		{ "[defaults]\n\r\r\n= 1", "f:4: unknown setting ''" },
		{ "[defaults]\n\"tos\" = 1", "f:2: unknown setting '\"tos\"'" },
		{ BOM BOM "[defaults]\ntos = 1", "f:2: 'tos' belongs under [defaults]" },
		{ BOM BOM "[defaults", "f:1: expected 'key = value'" },
		{ BOM BOM BOM, "f:1: expected 'key = value'" },
		{ "\n" BOM "[defaults]", "f:2: expected 'key = value'" },
		{ "[defaults]\ntos = ; 1", "f:2: 'tos' has no value" },
		{ "[defaults]\ntos = \"1", "f:2: a quote is not closed" },
		{ "[defaults]\ntos = 256", "f:2: tos: 256 is outside the range 0 to 255" },
		{ "[defaults]\naccept-timeout = 5",
		  "f:2: accept-timeout: 5ms is outside the range 100ms" },
		{ "[defaults]\nmax-send-size = 8.192",
		  "f:2: max-send-size: '8.192' is not a size" },
		{ "[defaults]\nallowed-group = no-such-group",
		  "f:2: allowed-group: there is no group" },
		{ "[defaults]\ntos = \033[2J", "f:2: tos: '\\x1b[2J' is not" },
		{ "[listener a]\nallow = ,", "f:2: allow: the list is empty" },
		{ "[listener a]\nallow = \"\"", "f:2: 'allow' has no value" },
		{ "[listener a]\nallow = 192.0.2.0/24, any", "f:2: allow: 'any' cannot be part" },
		{ "[listener a]\nallow = 192.0.2.0/33", "f:2: allow: the prefix length" },
		{ "[listener a]\nallow = 192.0.2.0/", "f:2: allow: the prefix length" },
		{ "[listener a]\nallow = 192.0.2.", "f:2: allow: '192.0.2.' is not a network" },
		{ "[listener a]\nallow = 192.0.2.0/24; ::1", "f:2: ';' starts a comment" },
		{ "[listener a]\nallow = ::1,\n  192.0.2.0/24", "f:3: expected 'key = value'" },
		{ LISTENER "address = 192.0.2.1:445", "f:3: address: give the port" },
		{ LISTENER "address = 192.0.2.1/24", "f:3: address: give '192.0.2.1/24' without" },
		{ LISTENER "address = ::1 ::1", "f:3: address: ::1 is listed twice" },
		{ LISTENER "interface = eth0, eth1",
		  "f:3: interface: 'eth0, eth1' is not one name" },
		{ LISTENER "interface = 1234567890123456",
		  "f:3: interface: '1234567890123456' is longer" },
		{ LISTENER "port = 65536", "f:3: port: '65536' is not a port" },
		{ LISTENER "forward = 0.0.0.0", "f:3: forward: '0.0.0.0' is a wildcard" },
		{ LISTENER "preserve-address = maybe",
		  "f:3: preserve-address: 'maybe' is neither" },
		{ LISTENER "hand-off = maybe", "f:3: hand-off: 'maybe' is not 'auto', 'yes' or" },
		{ "[metrics]\nlisten = 127.0.0.1",
		  "f:2: listen: '127.0.0.1' is not an address and port" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		expect_error(cases[i][0], strlen(cases[i][0]), cases[i][1]);
	expect_error("\xff\xfe[\0d\0", 6, "f:1: there is a NUL byte; save the file as UTF-8");
	expect_error("[defaults]\n\0", 12, "f:2: there is a NUL byte");
}

static void a_server_may_be_a_name(void **state __always_unused)
{
	static const char *const cases[][3] = {
		{ "nas", "nas", "nas" },
		{ "NAS-1.Example.com.:5445", "nas-1.example.com.", "nas-1.example.com.:5445" },
		{ "3par", "3par", "3par" },
		{ "192.0.2.1.example", "192.0.2.1.example", "192.0.2.1.example" },
		{ "192.0.2.1:445", "", "192.0.2.1:445" },
		{ "2001:db8::1", "", "2001:db8::1" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *text = text_format("[connector a]\naccept = ::1\nserver = %s", cases[i][0]);
		struct config *config = parse(text);

		assert_string_equal(config->connectors->host, cases[i][1]);
		assert_string_equal(connector_server_text(config->connectors), cases[i][2]);
		assert_false(config->connectors->fallback);
		config_free(config);
		free(text);
	}
}

static void only_a_short_bare_time_draws_a_warning(void **state __always_unused)
{
	struct config *config = parse(
		"[defaults]\ncredit-timeout = 120\naccept-timeout = 120ms\n"
		"connect-timeout = 1000\nack-timeout = 0\nsend-credits = 120\n"
		"keepalive-timeout = '999'\nkeepalive-interval = 0.5s");

	assert_int_equal(config->defaults.value[SMBRDMA_SETTING_CREDIT_TIMEOUT], 120);
	assert_int_equal(config->warnings.count, 2);
	assert_string_equal(
		config->warnings.lines[0],
		"f:2: credit-timeout: a bare 120 means 120 milliseconds; write 120s for seconds, or 120ms if that is meant");
	assert_non_null(strstr(config->warnings.lines[1], "f:7: keepalive-timeout: a bare 999"));
	config_free(config);
}

static void unreadable_files_are_named(void **state __always_unused)
{
	static const char *const cases[][2] = {
		{ "/nonexistent", "/nonexistent: No such file or directory" },
		{ "/", "/: Is a directory" },
		{ "/dev/zero", "/dev/zero: the file is larger than 1 MiB" },
	};
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_null(config_load(cases[i][0], &error));
		assert_string_equal(error.text, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(line_ends_do_not_matter),
		cmocka_unit_test(spelling_does_not_matter),
		cmocka_unit_test(omitted_keys_have_defaults),
		cmocka_unit_test(quotes_protect_comment_marks),
		cmocka_unit_test(an_entry_splits_at_its_first_separator),
		cmocka_unit_test(a_stray_mark_hides_the_first_title),
		cmocka_unit_test(long_lines_are_read_whole),
		cmocka_unit_test(errors_name_line_and_cause),
		cmocka_unit_test(a_server_may_be_a_name),
		cmocka_unit_test(only_a_short_bare_time_draws_a_warning),
		cmocka_unit_test(unreadable_files_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
