// SPDX-License-Identifier: GPL-2.0
// Which ends of a connection are faults. The module, doctor, status and smbrdma-life all ask.
// sources: ctl/lib/names.c
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/names.h"
#include "lib/util.h"

enum {
	UNDECIDED,
	ROUTINE,
	FAULT
};

static const int expected[SMBRDMA_NR_REASONS] = {
	[SMBRDMA_REASON_NONE] = ROUTINE,
	[SMBRDMA_REASON_LOCAL_CLOSE] = ROUTINE,
	[SMBRDMA_REASON_PEER_CLOSE] = ROUTINE,
	[SMBRDMA_REASON_ABORTED] = ROUTINE,
	[SMBRDMA_REASON_KILLED] = ROUTINE,
	[SMBRDMA_REASON_LISTENER_CLOSED] = ROUTINE,
	[SMBRDMA_REASON_DEVICE_REMOVED] = FAULT,
	[SMBRDMA_REASON_ADDRESS_CHANGED] = FAULT,
	[SMBRDMA_REASON_NO_ROUTE] = FAULT,
	[SMBRDMA_REASON_UNREACHABLE] = FAULT,
	[SMBRDMA_REASON_REJECTED] = FAULT,
	[SMBRDMA_REASON_CONNECT_FAILED] = FAULT,
	[SMBRDMA_REASON_NO_RESOURCES] = FAULT,
	[SMBRDMA_REASON_UNSUPPORTED_DEVICE] = FAULT,
	[SMBRDMA_REASON_NOT_ALLOWED] = FAULT,
	[SMBRDMA_REASON_ADDRESS_MISMATCH] = FAULT,
	[SMBRDMA_REASON_BACKLOG_FULL] = FAULT,
	[SMBRDMA_REASON_CONNECTION_LIMIT] = FAULT,
	[SMBRDMA_REASON_PEER_LIMIT] = FAULT,
	[SMBRDMA_REASON_HANDSHAKE_LIMIT] = FAULT,
	[SMBRDMA_REASON_MEMORY_LIMIT] = FAULT,
	[SMBRDMA_REASON_NEGOTIATE_TIMEOUT] = FAULT,
	[SMBRDMA_REASON_KEEPALIVE_TIMEOUT] = FAULT,
	[SMBRDMA_REASON_CREDIT_TIMEOUT] = FAULT,
	[SMBRDMA_REASON_CLOSE_TIMEOUT] = FAULT,
	[SMBRDMA_REASON_SHORT_MESSAGE] = FAULT,
	[SMBRDMA_REASON_LONG_MESSAGE] = FAULT,
	[SMBRDMA_REASON_BAD_VERSION] = FAULT,
	[SMBRDMA_REASON_NEGOTIATE_REFUSED] = FAULT,
	[SMBRDMA_REASON_NO_CREDITS_REQUESTED] = FAULT,
	[SMBRDMA_REASON_NO_CREDITS_GRANTED] = FAULT,
	[SMBRDMA_REASON_BAD_RECEIVE_SIZE] = FAULT,
	[SMBRDMA_REASON_BAD_SEND_SIZE] = FAULT,
	[SMBRDMA_REASON_BAD_FRAGMENTED_SIZE] = FAULT,
	[SMBRDMA_REASON_BAD_DATA_OFFSET] = FAULT,
	[SMBRDMA_REASON_BAD_DATA_LENGTH] = FAULT,
	[SMBRDMA_REASON_MESSAGE_TOO_LARGE] = FAULT,
	[SMBRDMA_REASON_BAD_FRAGMENT] = FAULT,
	[SMBRDMA_REASON_CREDIT_OVERRUN] = FAULT,
	[SMBRDMA_REASON_BAD_OPERATION] = FAULT,
	[SMBRDMA_REASON_PEER_NOT_READY] = FAULT,
	[SMBRDMA_REASON_PEER_LOST] = FAULT,
	[SMBRDMA_REASON_REMOTE_ERROR] = FAULT,
	[SMBRDMA_REASON_QUEUE_ERROR] = FAULT,
	[SMBRDMA_REASON_BAD_REQUEST] = FAULT,
	[SMBRDMA_REASON_BAD_REPLY] = FAULT,
	[SMBRDMA_REASON_SIGNED_PLACEMENT] = FAULT,
	[SMBRDMA_REASON_REQUEST_TOO_LARGE] = FAULT,
	[SMBRDMA_REASON_REPLY_TOO_LARGE] = FAULT,
	[SMBRDMA_REASON_SERVER_REFUSED] = FAULT,
	[SMBRDMA_REASON_MTU_MISMATCH] = FAULT,
	[SMBRDMA_REASON_ADDRESS_RELEASED] = ROUTINE,
};

/* A new reason fails here until someone decides which kind it is. */
static void every_reason_is_classified(void **state __always_unused)
{
	for (unsigned int reason = 0; reason < SMBRDMA_NR_REASONS; reason++) {
		if ((smbrdma_reason_is_fault(reason) ? FAULT : ROUTINE) != expected[reason])
			fail_msg("%s is not classified as expected", reason_name(reason));
		/* Callers use the answer as an index. */
		assert_in_range(smbrdma_reason_is_fault(reason), 0, 1);
	}
}

static void unknown_reasons_are_faults(void **state __always_unused)
{
	assert_int_equal(smbrdma_reason_is_fault(SMBRDMA_NR_REASONS), 1);
	assert_int_equal(smbrdma_reason_is_fault(UINT32_MAX), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_reason_is_classified),
		cmocka_unit_test(unknown_reasons_are_faults),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
