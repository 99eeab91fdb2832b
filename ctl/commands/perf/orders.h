/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What "selftest" and the server say after a hello with the mode PERF_ORDERS and its welcome:
 *
 *	client					server
 *					<-	__le64, the server's ID of the connection
 *	struct perf_order, descriptors	->
 *					<->	the message that the order is about, if any
 *					<-	struct perf_answer, and its text or data
 *
 * Orders and answers alternate until the client closes, or until an order fails. Unless they carry
 * many descriptors they fit a packet of the smallest MTU, so they pass where the data does not.
 */
#ifndef CTL_COMMANDS_PERF_ORDERS_H
#define CTL_COMMANDS_PERF_ORDERS_H

#include "wire.h"

#define PERF_MAX_TEXT 200 /* in one answer */
#define PERF_MAX_DESCRIPTION 8192
#define PERF_FORGOTTEN UINT32_MAX

enum perf_verb {
	/*
	 * Answer with the part of the host's description, in JSON, that starts at byte @number.
	 * The value is its whole length.
	 */
	PERF_DO_DESCRIBE,
	/* Answer with the enum smbrdma_reason of this client's connection @number, or PERF_FORGOTTEN. */
	PERF_DO_RECALL,

	/* For these, @number is the seed of the pattern. */
	PERF_DO_SEND,
	PERF_DO_RECEIVE,
	/* Register the pattern or, with SMBRDMA_REMOTE_WRITE, room for it. Answer with descriptors. */
	PERF_DO_OFFER,
	/* Deregister the offer, and verify what the peer wrote. */
	PERF_DO_WITHDRAW,
	PERF_DO_READ,
	PERF_DO_WRITE,
	/* Write, then send a message of one byte that invalidates the first descriptor's token. */
	PERF_DO_WRITE_INVALIDATE,
	/* Receive that message, and verify that it invalidated the offer's token. */
	PERF_DO_AWAIT_INVALIDATION,
};

struct perf_order {
	__le32 verb;
	__le32 access; /* SMBRDMA_REMOTE_*, for PERF_DO_OFFER */
	__le32 size, offset, pieces, skip; /* struct layout */
	__le64 number;
};

/* With any but PERF_DONE, text follows the answer, and the server closes. */
enum perf_outcome {
	PERF_DONE,
	PERF_FAILED,
	PERF_WRONG_DATA,
	PERF_NO_MEMORY,
};

struct perf_answer {
	__le32 outcome;
	__le32 value;
};

#endif
