// SPDX-License-Identifier: GPL-2.0
// Every fault has a cure, and no cure names the command that prints it.
// sources: ctl/commands/doctor/cures.c ctl/gateway/smb2/end.c ctl/lib/*.c
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "commands/doctor/cures.h"
#include "daemon/repairs.h"
#include "gateway/smb2/end.h"
#include "lib/names.h"
#include "lib/util.h"

#define REPAIR_CURE(id, name, noun, cure) cure,

static void expect_no_mention(const char *text, const char *command)
{
	assert_non_null(text);
	if (strstr(text, command))
		fail_msg("%s prints \"%s\"", command, text);
}

static void faults_of_the_transport(void **state __always_unused)
{
	/* The last is a reason from a newer module. */
	for (unsigned int reason = 0; reason <= SMBRDMA_NR_REASONS; reason++) {
		if (smbrdma_reason_is_fault(reason))
			expect_no_mention(cure_for_reason(reason), "doctor");
		/* ping, status, conn show and doctor all print a reason's meaning. */
		expect_no_mention(reason_meaning(reason), "smbdirectctl");
	}
}

static void faults_of_the_gateway(void **state __always_unused)
{
	for (int reason = 0; reason < GATEWAY_NR_REASONS; reason++) {
		const char *cure = gateway_reason_cure(reason);

		if (!cure)
			continue;
		expect_no_mention(cure, "smbdirectctl status");
		expect_no_mention(cure_for_gateway_fault(gateway_reason_name(reason), cure),
				  "doctor");
	}
}

static void repairs(void **state __always_unused)
{
	static const char *const cures[] = { REPAIRS(REPAIR_CURE) };

	for (size_t i = 0; i < ARRAY_SIZE(cures); i++) {
		expect_no_mention(cures[i], "smbdirectctl status");
		expect_no_mention(cures[i], "doctor");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(faults_of_the_transport),
		cmocka_unit_test(faults_of_the_gateway),
		cmocka_unit_test(repairs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
