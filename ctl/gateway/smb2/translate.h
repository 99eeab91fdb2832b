/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A relayed connection's translator: the one in kmod/proto/, with what only a relay must track.
 * Nothing in this folder does I/O: it asks for that through message.h.
 */
#ifndef CTL_GATEWAY_SMB2_TRANSLATE_H
#define CTL_GATEWAY_SMB2_TRANSLATE_H

#include "gateway/smb2/end.h"
#include "gateway/smb2/lease_break.h"
#include "gateway/smb2/message.h"

/* What differs between a listener and a connector */
struct translator_ops {
	smb2_element_fn *request, *reply;
	uint32_t max_pending;
	bool server_is_rdma;
};

extern const struct translator_ops listener_ops, connector_ops;

struct translator {
	/* The owner sets the limits in @core, and the next two, before the first message. */
	struct smb2_translator core;
	/* A connector places smaller data only if it cannot travel inline. May change at any time. */
	uint32_t placement_threshold;
	uint32_t max_inline_reply; /* a connector's own fragmented size; 0 if unknown */
	const struct translator_ops *ops;
	struct gateway_end *end;
	uint64_t *counters; /* indexed by enum gateway_counter */

	const uint8_t *request; /* the start of the message that is being translated */
	uint8_t client_guid[SMB2_GUID_SIZE]; /* learnt from NEGOTIATE */
	bool opaque; /* some messages were encrypted or compressed, so @unanswered is an estimate */
	size_t unanswered;
	struct lease_breaks breaks;
};

void translator_init(struct translator *translator, const struct translator_ops *ops,
		     struct gateway_end *end, uint64_t *counters);
void translator_destroy(struct translator *translator);

/*
 * Both translate the message in @data into @out, and may edit @data. They return 0, or -1 if
 * the connection must end.
 */
int translate_request(struct translator *translator, struct smb2_message *out, uint8_t *data,
		      uint32_t length);
int translate_reply(struct translator *translator, struct smb2_message *out, uint8_t *data,
		    uint32_t length);

/*
 * The size of the buffer that a connector would ask of register_mr() for a READ, or else 0.
 * @offset is the element's in its message. It reads only the first SMB2_IO_SIZE bytes.
 */
uint32_t connector_read_size(const struct translator *translator,
			     const struct smb2_element *element, uint32_t offset);

void translator_count_placement(struct translator *translator, uint16_t command, uint32_t length);

static inline struct translator *translator_of(struct smb2_translator *core)
{
	return container_of(core, struct translator, core);
}

#endif
