/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the SMB2 requests and replies in messages that pass by in pieces. It changes
 * nothing and refuses nothing: what it does not understand is foreign, and is skipped.
 *
 * The bytes may change while it reads them, since the peer or the sender still has the
 * memory, so every bound comes from one reading of NextCommand. Every message passes through
 * here, so the usual case is inline.
 */
#ifndef _SMBRDMA_PROTO_SCAN_H
#define _SMBRDMA_PROTO_SCAN_H

#include "smb2.h"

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
bool smbrdma_scan_gather(struct smbrdma_scan *scan, const u8 *data, u32 size, u32 left);

static inline bool scan_is_plain(const u8 *head, u32 left)
{
	return left >= SMB2_HEADER_SIZE && get_le32(head) == SMB2_PROTOCOL_PLAIN;
}

/* An element whose NextCommand leads nowhere is taken as the last. */
static inline u32 scan_element_length(const u8 *header, u32 left)
{
	u32 next = get_le32(header + SMB2_HEADER_NEXT);

	/* The compiler must not read the field again after it was checked. */
	barrier();
	return next >= SMB2_HEADER_SIZE && next < left ? next : left;
}

static inline bool scan_waits_for_pipe(u32 code)
{
	return code == SMB2_FSCTL_PIPE_WAIT || code == SMB2_FSCTL_PIPE_TRANSCEIVE;
}

static inline bool scan_waits_by_design(const u8 *request, u32 length, u16 command)
{
	switch (command) {
	case SMB2_CHANGE_NOTIFY:
		return true;
	case SMB2_LOCK:
		return length >= SMB2_LOCK_FLAGS + sizeof(u32) &&
		       !(get_le32(request + SMB2_LOCK_FLAGS) &
			 (SMB2_LOCK_UNLOCK | SMB2_LOCK_FAIL_IMMEDIATELY));
	case SMB2_IOCTL:
		return length >= SMB2_IOCTL_CODE + sizeof(u32) &&
		       scan_waits_for_pipe(get_le32(request + SMB2_IOCTL_CODE));
	default:
		return false;
	}
}

/* A WRITE with an RDMA channel has no data of its own, and gives the size in RemainingBytes. */
static inline u32 scan_io_size(const u8 *request, u32 length, u16 command)
{
	u32 field = SMB2_IO_LENGTH;

	if (command == SMB2_WRITE && length >= SMB2_IO_SIZE &&
	    get_le32(request + SMB2_WRITE_CHANNEL))
		field = SMB2_WRITE_CHANNEL + SMB2_CHANNEL_REMAINING;
	return length >= field + sizeof(u32) ? get_le32(request + field) : 0;
}

static __always_inline void scan_describe(const u8 *head, u32 length, struct smbrdma_sight *sight)
{
	u32 flags = get_le32(head + SMB2_HEADER_FLAGS);

	sight->id = get_le64(head + SMB2_HEADER_MESSAGE_ID);
	sight->command = get_le16(head + SMB2_HEADER_COMMAND);
	if (flags & SMB2_FLAG_REPLY) {
		sight->status = get_le32(head + SMB2_HEADER_STATUS);
		sight->kind = sight->status == SMB2_STATUS_PENDING && flags & SMB2_FLAG_ASYNC ?
				      SMBRDMA_SIGHT_INTERIM :
				      SMBRDMA_SIGHT_REPLY;
		return;
	}

	sight->kind = SMBRDMA_SIGHT_REQUEST;
	sight->waits = scan_waits_by_design(head, length, sight->command);
	if (sight->command == SMB2_READ || sight->command == SMB2_WRITE)
		sight->bytes = scan_io_size(head, length, sight->command);
}

static inline enum smbrdma_sight_kind scan_opaque_kind(u32 protocol)
{
	if (protocol == SMB2_PROTOCOL_ENCRYPTED)
		return SMBRDMA_SIGHT_ENCRYPTED;
	return protocol == SMB2_PROTOCOL_COMPRESSED ? SMBRDMA_SIGHT_COMPRESSED :
						      SMBRDMA_SIGHT_FOREIGN;
}

/* Skips the rest of the last element, and returns whether @piece has more. */
static inline bool scan_pass_over(struct smbrdma_scan *scan, struct smbrdma_piece *piece)
{
	if (piece->size > scan->skip) {
		piece->data += scan->skip;
		piece->size -= scan->skip;
		return true;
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

/* Consumes a piece of @size bytes, if that lies within the last element and ends no message. */
static inline bool smbrdma_scan_skips(struct smbrdma_scan *scan, u32 size, u32 rest)
{
	if (!rest || size > scan->skip)
		return false;
	scan->skip -= size;
	return true;
}

/* Consumes @piece up to the next element. Call it until it returns false. */
static __always_inline bool smbrdma_scan_next(struct smbrdma_scan *scan,
					      struct smbrdma_piece *piece,
					      struct smbrdma_sight *sight)
{
	u32 had = scan->have, length;
	const u8 *head;

	if (!scan_pass_over(scan, piece))
		return false;

	head = piece->data;
	length = had + piece->size + piece->rest;
	if (had || (piece->size < SMBRDMA_SCAN_HEAD && piece->rest)) {
		scan->skip = 0;
		if (!smbrdma_scan_gather(scan, piece->data, piece->size, length)) {
			piece->size = 0;
			return false;
		}
		head = scan->head;
	}

	*sight = (struct smbrdma_sight){};
	if (scan_is_plain(head, length)) {
		length = scan_element_length(head, length);
		scan_describe(head, length, sight);
	} else if (!scan->in_compound) {
		sight->kind = scan_opaque_kind(smb2_protocol(head, length));
	}
	scan->skip = length - had;
	scan->have = 0;
	scan->in_compound = true;
	return true;
}

#endif /* _SMBRDMA_PROTO_SCAN_H */
