/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stands in for the relay and the module: a translated message is copied out flat, and a
 * descriptor is an offset into one array. It aborts if translation asks for
 * anything that the transport would refuse, or that lies outside the input.
 */
#ifndef TESTS_GATEWAY_FLAT_H
#define TESTS_GATEWAY_FLAT_H

#include "gateway/smb2/translate.h"

#define FLAT_MEMORY_SIZE (1U << 20)
#define FLAT_RKEY 0x77

struct flat_message {
	struct smb2_message base;
	uint8_t *data;
	uint32_t length;
	int64_t rkey; /* -1 if it invalidates none */
	unsigned int placements;
	bool never_pads; /* as for the replies of SMB2 mode */

	/* Bytes that were kept are copied last, since translation may still edit them. */
	uint8_t *source; /* what translation is given: the first @visible bytes of @whole */
	uint8_t *whole;
	uint32_t source_length, visible;
	struct kept *kept;
	size_t kept_count;
};

/* The RDMA peer's memory. Addresses wrap around. */
extern uint8_t flat_memory[FLAT_MEMORY_SIZE];
/* Payloads not yet released. Every MR is at address 0 of flat_memory, and so is its data. */
extern unsigned int flat_held_payloads;

/* Translates a private copy of @data, of exactly its size. @out->data must be freed. */
int flat_translate(struct translator *translator, bool is_request, const uint8_t *data,
		   uint32_t length, struct flat_message *out);
/* The same, as the socket's SMB2 mode does it: translation sees only what it has asked for. */
int flat_translate_as_module(struct smb2_translator *translator, bool is_request,
			     const uint8_t *data, uint32_t length, struct flat_message *out);

#endif
