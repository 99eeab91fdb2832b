// SPDX-License-Identifier: GPL-2.0
/* The rare parts of the scanner in scan.h. */
#include "scan.h"

/* Returns whether scan->head now holds @wanted bytes. */
static bool fill(struct smbrdma_scan *scan, struct smbrdma_piece *piece, u32 wanted)
{
	u32 size = min(wanted - min(wanted, scan->have), piece->size);

	memcpy(scan->head + scan->have, piece->data, size);
	scan->have += size;
	piece->data += size;
	piece->size -= size;
	return scan->have >= wanted;
}

/*
 * Collects the head of an element that straddles pieces, and returns whether it is complete.
 * @left counts from the element's start to the end of its message.
 */
bool smbrdma_scan_gather(struct smbrdma_scan *scan, const u8 *data, u32 size, u32 left)
{
	struct smbrdma_piece piece = { .data = data, .size = size };
	u32 header = SMB2_HEADER_SIZE;

	/* The header comes first, since it says where the element ends. */
	return fill(scan, &piece, min(left, header)) &&
	       (!scan_is_plain(scan->head, left) ||
		fill(scan, &piece, min(scan_element_length(scan->head, left), SMBRDMA_SCAN_HEAD)));
}

/* Every login takes more than one step, and a request is cancelled only at the client's wish. */
bool smbrdma_status_is_error(u32 status)
{
	return status >> SMB2_STATUS_SEVERITY_SHIFT == SMB2_SEVERITY_ERROR &&
	       status != SMB2_STATUS_MORE_PROCESSING && status != SMB2_STATUS_CANCELLED;
}
