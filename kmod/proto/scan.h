/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the SMB2 requests and replies in messages that pass by in pieces. It changes
 * nothing and refuses nothing: what it does not understand is foreign, and is skipped.
 */
#ifndef _SMBRDMA_PROTO_SCAN_H
#define _SMBRDMA_PROTO_SCAN_H

#include "portable.h"

/* The most that is read of an element: a LOCK request, up to the flags of its first range */
#define SMBRDMA_SCAN_HEAD 108U

/* One direction of a connection. It starts zeroed. */
struct smbrdma_scan {
	u32 skip; /* bytes before the next element */
	u32 have; /* bytes in head */
	bool in_compound; /* the message's first element has passed */
	u8 head[SMBRDMA_SCAN_HEAD]; /* the start of an element that straddles pieces */
};

struct smbrdma_piece {
	const u8 *data;
	u32 size;
	u32 rest; /* bytes of the message that follow this piece */
};

enum smbrdma_sight_kind {
	SMBRDMA_SIGHT_FOREIGN,
	SMBRDMA_SIGHT_ENCRYPTED,
	SMBRDMA_SIGHT_COMPRESSED,
	SMBRDMA_SIGHT_REQUEST,
	SMBRDMA_SIGHT_INTERIM,
	SMBRDMA_SIGHT_REPLY,
};

/* An element of a compound; or a whole message, of which only the kind is known */
struct smbrdma_sight {
	enum smbrdma_sight_kind kind;
	u64 id;
	u32 status;
	u32 bytes; /* how many a READ or WRITE request asks to move */
	u16 command;
	bool waits; /* a request that the server holds until something happens */
};

static inline bool smbrdma_sight_is_opaque(const struct smbrdma_sight *sight)
{
	return sight->kind == SMBRDMA_SIGHT_ENCRYPTED || sight->kind == SMBRDMA_SIGHT_COMPRESSED;
}

bool smbrdma_status_is_error(u32 status);
bool smbrdma_scan_element(struct smbrdma_scan *scan, struct smbrdma_piece *piece,
			  struct smbrdma_sight *sight);

/* Consumes @piece up to the next element. Call it until it returns false. */
static inline bool smbrdma_scan_next(struct smbrdma_scan *scan, struct smbrdma_piece *piece,
				     struct smbrdma_sight *sight)
{
	if (piece->size > scan->skip) {
		piece->data += scan->skip;
		piece->size -= scan->skip;
		scan->skip = 0;
		return smbrdma_scan_element(scan, piece, sight);
	}

	scan->skip -= piece->size;
	piece->size = 0;
	if (!piece->rest) {
		scan->skip = 0;
		scan->have = 0;
		scan->in_compound = false;
	}
	return false;
}

#endif /* _SMBRDMA_PROTO_SCAN_H */
