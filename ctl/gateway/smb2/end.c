// SPDX-License-Identifier: GPL-2.0
/* Records why a relayed connection ends, and looks up each reason's name and cure. */
#include <linux/smbrdma.h>
#include <stdarg.h>
#include <stdio.h>

#include "gateway/smb2/end.h"

#define REASON(id, name, cure) { name, cure },

static const struct {
	const char *name, *cure;
} reasons[] = { GATEWAY_REASONS(REASON) };

int gateway_end_set(struct gateway_end *end, enum gateway_reason reason, const char *format, ...)
{
	va_list arguments;

	if (end->set)
		return -1;
	end->set = 1;
	end->reason = reason;
	va_start(arguments, format);
	vsnprintf(end->detail, sizeof(end->detail), format, arguments);
	va_end(arguments);
	return -1;
}

int gateway_end_no_memory(struct gateway_end *end)
{
	return gateway_end_set(end, GATEWAY_REASON_NO_RESOURCES, "out of memory");
}

enum gateway_reason gateway_reason_of(unsigned int reason)
{
	switch (reason) {
	case SMBRDMA_REASON_PEER_CLOSE:
		return GATEWAY_REASON_CLIENT_CLOSED;
	case SMBRDMA_REASON_LOCAL_CLOSE:
	case SMBRDMA_REASON_ABORTED:
	case SMBRDMA_REASON_ADDRESS_RELEASED:
		return GATEWAY_REASON_SERVER_CLOSED;
	case SMBRDMA_REASON_NO_RESOURCES:
		return GATEWAY_REASON_NO_RESOURCES;
	case SMBRDMA_REASON_BAD_REQUEST:
		return GATEWAY_REASON_BAD_REQUEST;
	case SMBRDMA_REASON_BAD_REPLY:
		return GATEWAY_REASON_BAD_REPLY;
	case SMBRDMA_REASON_SIGNED_PLACEMENT:
		return GATEWAY_REASON_SIGNED_PLACEMENT;
	case SMBRDMA_REASON_REQUEST_TOO_LARGE:
		return GATEWAY_REASON_REQUEST_TOO_LARGE;
	case SMBRDMA_REASON_REPLY_TOO_LARGE:
		return GATEWAY_REASON_REPLY_TOO_LARGE;
	case SMBRDMA_REASON_SERVER_REFUSED:
		return GATEWAY_REASON_SERVER_REFUSED;
	default:
		return GATEWAY_REASON_TRANSPORT_FAILED;
	}
}

const char *gateway_reason_name(enum gateway_reason reason)
{
	return reasons[reason].name;
}

const char *gateway_reason_cure(enum gateway_reason reason)
{
	return reasons[reason].cure;
}
