/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Translates one connection's SMB2 messages between RDMA channels and inline data. Nothing in
 * this folder does I/O: it asks for that through message.h.
 */
#ifndef CTL_GATEWAY_SMB2_TRANSLATE_H
#define CTL_GATEWAY_SMB2_TRANSLATE_H

#include "gateway/smb2/end.h"
#include "gateway/smb2/lease_break.h"
#include "gateway/smb2/message.h"
#include "gateway/smb2/pending.h"
#include "gateway/smb2/smb2.h"

struct translator;

/* What differs between a listener and a connector. Each callback appends one element to @out. */
struct translator_ops {
	/* Translates a READ or WRITE request; @channel points to its Channel field. */
	int (*request)(struct translator *translator, struct message *out,
		       const struct element *element, uint8_t *channel);
	/* Translates the final reply to a pending request. */
	int (*reply)(struct translator *translator, struct message *out,
		     const struct element *element, const struct pending_request *request);
	size_t max_pending; /* input pauses at this many pending requests */
};

extern const struct translator_ops listener_ops, connector_ops;

struct translator {
	/* Set by the owner, who zeroes all other members. */
	const struct translator_ops *ops;
	struct gateway_end *end;
	uint64_t *counters; /* indexed by enum gateway_counter */
	uint32_t max_transfer; /* the transport's negotiated MaxReadWriteSize */
	/* The largest messages that the server and the client accept. */
	uint32_t max_request, max_reply;
	uint32_t placement_threshold;

	/* Learnt from NEGOTIATE; 0 until then. */
	uint16_t dialect;
	uint32_t max_read, max_write;
	uint8_t client_guid[SMB2_GUID_SIZE];

	bool authenticated;
	bool opaque; /* some messages were encrypted or compressed, so @unanswered is an estimate */
	size_t unanswered;
	struct pending_table pending;
	struct lease_breaks breaks;
};

/*
 * Both translate the message in @data into @out, and may edit @data. They return 0, or -1 if
 * the connection must end.
 */
int translate_request(struct translator *translator, struct message *out, uint8_t *data,
		      uint32_t length);
int translate_reply(struct translator *translator, struct message *out, uint8_t *data,
		    uint32_t length);

/* Whether to stop reading requests until some pending ones are answered. */
bool translator_is_full(const struct translator *translator);
void translator_destroy(struct translator *translator);

/* Adds @element to the pending requests. On failure, ends the connection and returns NULL. */
struct pending_request *translator_add_pending(struct translator *translator,
					       const struct element *element, uint32_t length,
					       uint32_t descriptor_count);
/* The most data that this READ or WRITE may move by RDMA. */
uint32_t translator_placement_limit(const struct translator *translator,
				    const struct element *element);
void translator_count_placement(struct translator *translator, uint16_t command, uint32_t length);

#endif
