/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the gateway knows of one connection's SMB2 traffic, and the translation
 * of its messages. Nothing here does I/O: see message.h.
 */
#ifndef CTL_GATEWAY_DIALOGUE_H
#define CTL_GATEWAY_DIALOGUE_H

#include "gateway/smb2/lease_break.h"
#include "gateway/smb2/end.h"
#include "gateway/smb2/message.h"
#include "gateway/smb2/pending.h"
#include "gateway/smb2/smb2.h"

struct dialogue;

/* What differs between a listener and a connector. Each appends one element to @out. */
struct translator {
	/* A READ or WRITE; @channel points to its channel fields. */
	int (*request)(struct dialogue *dialogue, struct message *out,
		       const struct element *element, uint8_t *channel);
	/* The final reply to a request that was remembered. */
	int (*reply)(struct dialogue *dialogue, struct message *out, const struct element *element,
		     const struct request *request);
	size_t max_requests; /* remembered, before input pauses */
};

extern const struct translator listener_translator, connector_translator;

struct dialogue {
	/* Its owner sets these, and zeroes the rest. */
	const struct translator *translator;
	struct fault *fault;
	uint64_t *counters; /* by enum gateway_counter */
	uint32_t max_transfer; /* the transport's read/write size */
	uint32_t max_request, max_reply; /* the largest messages that can be sent on */
	uint32_t placement_threshold;

	/* From NEGOTIATE; 0 until then. */
	uint16_t dialect;
	uint32_t max_read, max_write;
	uint8_t client_guid[SMB2_GUID_SIZE];

	bool authenticated;
	bool opaque; /* some traffic was unreadable, so @unanswered is an estimate */
	size_t unanswered;
	struct requests requests;
	struct breaks breaks;
};

/* Both may edit @data, and return 0, or -1 if the connection must end. */
int dialogue_request(struct dialogue *dialogue, struct message *out, uint8_t *data,
		     uint32_t length);
int dialogue_reply(struct dialogue *dialogue, struct message *out, uint8_t *data, uint32_t length);

/* No more requests should be read until some are answered. */
bool dialogue_is_full(const struct dialogue *dialogue);
void dialogue_destroy(struct dialogue *dialogue);

/* For translators. */
struct request *dialogue_remember(struct dialogue *dialogue, const struct element *element,
				  uint32_t length, uint32_t descriptor_count);
/* The most data that this READ or WRITE may move by RDMA. */
uint32_t dialogue_placement_limit(const struct dialogue *dialogue, const struct element *element);
void dialogue_count_placement(struct dialogue *dialogue, uint16_t command, uint32_t length);

#endif
