/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the gateway knows of one connection's SMB2 traffic, and the translation
 * of its messages. Nothing here does I/O: see message.h.
 */
#ifndef CTL_GATEWAY_SMB2_TRANSLATE_H
#define CTL_GATEWAY_SMB2_TRANSLATE_H

#include "gateway/smb2/end.h"
#include "gateway/smb2/lease_break.h"
#include "gateway/smb2/message.h"
#include "gateway/smb2/pending.h"
#include "gateway/smb2/smb2.h"

struct translator;

/* What differs between a listener and a connector. Each appends one element to @out. */
struct translator_ops {
	/* A READ or WRITE; @channel points to its channel fields. */
	int (*request)(struct translator *translator, struct message *out,
		       const struct element *element, uint8_t *channel);
	/* The final reply to a request that was remembered. */
	int (*reply)(struct translator *translator, struct message *out,
		     const struct element *element, const struct pending_request *request);
	size_t max_pending; /* remembered, before input pauses */
};

extern const struct translator_ops listener_ops, connector_ops;

struct translator {
	/* Its owner sets these, and zeroes the rest. */
	const struct translator_ops *ops;
	struct gateway_end *end;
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
	struct pending_table pending;
	struct lease_breaks breaks;
};

/* Both may edit @data, and return 0, or -1 if the connection must end. */
int translate_request(struct translator *translator, struct message *out, uint8_t *data,
		      uint32_t length);
int translate_reply(struct translator *translator, struct message *out, uint8_t *data,
		    uint32_t length);

/* No more requests should be read until some are answered. */
bool translator_is_full(const struct translator *translator);
void translator_destroy(struct translator *translator);

/* For translators. */
struct pending_request *translator_add_pending(struct translator *translator,
					       const struct element *element, uint32_t length,
					       uint32_t descriptor_count);
/* The most data that this READ or WRITE may move by RDMA. */
uint32_t translator_placement_limit(const struct translator *translator,
				    const struct element *element);
void translator_count_placement(struct translator *translator, uint16_t command, uint32_t length);

#endif
