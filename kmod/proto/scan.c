// SPDX-License-Identifier: GPL-2.0
/*
 * The scanner of scan.h. The bytes may change while it reads them, since the peer or the
 * sender still has the memory, so every bound comes from one reading of NextCommand.
 */
#include "scan.h"
#include "smb2.h"

/* Older kernels' min() wants both arguments of one type. */
#define HEADER_SIZE ((u32)SMB2_HEADER_SIZE)

/* Returns whether scan->head now holds @wanted bytes. */
static bool gather(struct smbrdma_scan *scan, struct smbrdma_piece *piece, u32 wanted)
{
	u32 size = min(wanted - min(wanted, scan->have), piece->size);

	memcpy(scan->head + scan->have, piece->data, size);
	scan->have += size;
	piece->data += size;
	piece->size -= size;
	return scan->have >= wanted;
}

/* An element whose NextCommand leads nowhere is taken as the last. */
static u32 element_length(const u8 *header, u32 left)
{
	u32 next = get_le32(header + SMB2_HEADER_NEXT);

	/* The compiler must not read the field again after it was checked. */
	barrier();
	return next >= SMB2_HEADER_SIZE && next < left ? next : left;
}

static bool waits_for_pipe(u32 code)
{
	return code == SMB2_FSCTL_PIPE_WAIT || code == SMB2_FSCTL_PIPE_TRANSCEIVE;
}

static bool waits_by_design(const u8 *request, u32 length, u16 command)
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
		       waits_for_pipe(get_le32(request + SMB2_IOCTL_CODE));
	default:
		return false;
	}
}

/* A WRITE with an RDMA channel has no data of its own, and gives the size in RemainingBytes. */
static u32 io_size(const u8 *request, u32 length, u16 command)
{
	u32 field = SMB2_IO_LENGTH;

	if (command == SMB2_WRITE && length >= SMB2_IO_SIZE &&
	    get_le32(request + SMB2_WRITE_CHANNEL))
		field = SMB2_WRITE_CHANNEL + SMB2_CHANNEL_REMAINING;
	return length >= field + sizeof(u32) ? get_le32(request + field) : 0;
}

static void describe(const u8 *head, u32 length, struct smbrdma_sight *sight)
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
	sight->waits = waits_by_design(head, length, sight->command);
	if (sight->command == SMB2_READ || sight->command == SMB2_WRITE)
		sight->bytes = io_size(head, length, sight->command);
}

static enum smbrdma_sight_kind opaque_kind(u32 protocol)
{
	if (protocol == SMB2_PROTOCOL_ENCRYPTED)
		return SMBRDMA_SIGHT_ENCRYPTED;
	return protocol == SMB2_PROTOCOL_COMPRESSED ? SMBRDMA_SIGHT_COMPRESSED :
						      SMBRDMA_SIGHT_FOREIGN;
}

static bool is_plain(const u8 *head, u32 left)
{
	return left >= SMB2_HEADER_SIZE && get_le32(head) == SMB2_PROTOCOL_PLAIN;
}

/* @head is the start of an element, and @left counts from there to the end of its message. */
static bool look(struct smbrdma_scan *scan, const u8 *head, u32 left, struct smbrdma_sight *sight)
{
	u32 length = left;

	*sight = (struct smbrdma_sight){};
	if (is_plain(head, left)) {
		length = element_length(head, left);
		describe(head, length, sight);
	} else if (!scan->in_compound) {
		sight->kind = opaque_kind(smb2_protocol(head, left));
	}
	scan->skip = length - scan->have;
	scan->have = 0;
	scan->in_compound = true;
	return true;
}

/* Out of line, so that the usual case needs no stack frame. */
static noinline bool scan_straddling(struct smbrdma_scan *scan, struct smbrdma_piece *piece,
				     struct smbrdma_sight *sight)
{
	u32 left = scan->have + piece->size + piece->rest;

	/* The header comes first, since it says where the element ends. */
	if (!gather(scan, piece, min(left, HEADER_SIZE)))
		return false;
	if (is_plain(scan->head, left) &&
	    !gather(scan, piece, min(element_length(scan->head, left), SMBRDMA_SCAN_HEAD)))
		return false;
	return look(scan, scan->head, left, sight);
}

/* For smbrdma_scan_next(): @piece starts within the head of an element. */
bool smbrdma_scan_element(struct smbrdma_scan *scan, struct smbrdma_piece *piece,
			  struct smbrdma_sight *sight)
{
	if (scan->have || (piece->size < SMBRDMA_SCAN_HEAD && piece->rest))
		return scan_straddling(scan, piece, sight);
	return look(scan, piece->data, piece->size + piece->rest, sight);
}

/* Every login takes more than one step, and a request is cancelled only at the client's wish. */
bool smbrdma_status_is_error(u32 status)
{
	return status >> SMB2_STATUS_SEVERITY_SHIFT == SMB2_SEVERITY_ERROR &&
	       status != SMB2_STATUS_MORE_PROCESSING && status != SMB2_STATUS_CANCELLED;
}
