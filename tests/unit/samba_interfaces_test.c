// SPDX-License-Identifier: GPL-2.0
// sources: ctl/commands/doctor/interfaces.c ctl/lib/*.c
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "commands/doctor/interfaces.h"
#include "lib/util.h"

#define DECLARED "192.0.2.1;capability=RDMA,speed=5"

static const struct advert advert = { { .family = AF_INET, .addr = { 192, 0, 2, 1 } },
				      "eth0",
				      100 };

static void the_first_covering_entry_decides(void **state __always_unused)
{
	static const struct {
		const char *list;
		enum advert_state state;
	} cases[] = {
		{ "", ADVERT_MISSING },
		{ "192.0.2.1;capability=RSS", ADVERT_MISSING },
		{ "192.0.2.10;capability=RDMA", ADVERT_MISSING },
		{ "192.0.2.1 capability=RDMA", ADVERT_MISSING },
		{ DECLARED " eth0", ADVERT_EFFECTIVE },
		{ "192.0.2.1/24;capability=RDMA", ADVERT_EFFECTIVE },
		{ "lo eth1 198.51.100.0/24 192.0.2.2/24 " DECLARED, ADVERT_EFFECTIVE },
		{ "eth0 " DECLARED, ADVERT_SHADOWED },
		{ "eth* " DECLARED, ADVERT_SHADOWED },
		{ "192.0.2.1 " DECLARED, ADVERT_SHADOWED },
		{ "192.0.2.0/24 " DECLARED, ADVERT_SHADOWED },
		{ "192.0.2.0/255.255.255.0 " DECLARED, ADVERT_SHADOWED },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		if (interfaces_check(cases[i].list, &advert) != cases[i].state)
			fail_msg("wrong for \"%s\"", cases[i].list);
}

static void the_line_keeps_other_entries(void **state __always_unused)
{
	static const char *const cases[][2] = {
		{ "lo 192.0.2.1 capability=RDMA ::1;speed=1",
		  "interfaces = \"192.0.2.1;capability=RDMA,capability=RSS,speed=100\" lo \"::1;speed=1\"" },
		{ "eth0 " DECLARED, "interfaces = \"" DECLARED "\" eth0" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *line = interfaces_line(cases[i][0], &advert, 1);

		assert_string_equal(line, cases[i][1]);
		free(line);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_covering_entry_decides),
		cmocka_unit_test(the_line_keeps_other_entries),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
