/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parts of [MS-SMB2] that the module reads or rewrites. Section numbers are of that
 * document, and offsets count from the start of an SMB2 header.
 */
#ifndef _SMBRDMA_PROTO_SMB2_H
#define _SMBRDMA_PROTO_SMB2_H

#include "portable.h"

/* A NetBIOS negative session response, which smbd sends to a host that it does not allow. */
#define NETBIOS_REFUSAL 0x83

/* ProtocolId of the plain (2.2.1), transform (2.2.41) and compression (2.2.42) headers */
#define SMB2_PROTOCOL_PLAIN 0x424d53fe
#define SMB2_PROTOCOL_ENCRYPTED 0x424d53fd
#define SMB2_PROTOCOL_COMPRESSED 0x424d53fc

#define SMB2_DIALECT_300 0x0300
#define SMB2_DIALECT_302 0x0302
#define SMB2_DIALECT_311 0x0311

#define SMB2_FLAG_REPLY 0x1
#define SMB2_FLAG_ASYNC 0x2
#define SMB2_FLAG_SIGNED 0x8

#define SMB2_STATUS_PENDING 0x00000103
#define SMB2_STATUS_BUFFER_OVERFLOW 0x80000005
#define SMB2_STATUS_INVALID_PARAMETER 0xc000000d
#define SMB2_STATUS_MORE_PROCESSING 0xc0000016
#define SMB2_STATUS_CANCELLED 0xc0000120
#define SMB2_STATUS_SEVERITY_SHIFT 30
#define SMB2_SEVERITY_ERROR 3

#define SMB2_READ_FLAG_COMPRESS 0x2
#define SMB2_LOCK_UNLOCK 0x4
#define SMB2_LOCK_FAIL_IMMEDIATELY 0x10
#define SMB2_FSCTL_PIPE_WAIT 0x00110018
#define SMB2_FSCTL_PIPE_TRANSCEIVE 0x0011c017
#define SMB2_CONTEXT_RDMA_TRANSFORM 7
#define SMB2_RDMA_TRANSFORM_ENCRYPTION 1

#define SMB2_UNSOLICITED U64_MAX /* the MessageId of an oplock or lease break */
#define SMB2_ALIGNMENT 8
#define SMB2_GUID_SIZE 16

enum smb2_command {
	SMB2_NEGOTIATE = 0,
	SMB2_SESSION_SETUP = 1,
	SMB2_READ = 8,
	SMB2_WRITE = 9,
	SMB2_LOCK = 10,
	SMB2_IOCTL = 11,
	SMB2_CANCEL = 12,
	SMB2_CHANGE_NOTIFY = 15,
	SMB2_OPLOCK_BREAK = 18,
};

/* The Channel of a READ or WRITE: NONE, RDMA_V1 and RDMA_V1_INVALIDATE (2.2.19) */
enum smb2_channel {
	SMB2_CHANNEL_NONE,
	SMB2_CHANNEL_RDMA,
	SMB2_CHANNEL_RDMA_INVALIDATE,
};

enum {
	/* The packet header (2.2.1) */
	SMB2_HEADER_STATUS = 8,
	SMB2_HEADER_COMMAND = 12,
	SMB2_HEADER_FLAGS = 16,
	SMB2_HEADER_NEXT = 20,
	SMB2_HEADER_MESSAGE_ID = 24,
	SMB2_HEADER_SESSION = 40,
	SMB2_HEADER_SIZE = 64,
	SMB2_STRUCTURE_SIZE = 64, /* the offset of every body's StructureSize field */

	/* The transform header (2.2.41), which precedes an encrypted message */
	SMB2_ENCRYPTED_SESSION = 44,
	SMB2_ENCRYPTED_SIZE = 52,

	/* The ERROR response (2.2.2) with no data */
	SMB2_ERROR_SIZE = 73,

	/* NEGOTIATE: ClientGuid is in the request (2.2.3), the rest in the response (2.2.4) */
	SMB2_NEGOTIATE_CLIENT_GUID = 76,
	SMB2_NEGOTIATE_DIALECT = 68,
	SMB2_NEGOTIATE_CONTEXT_COUNT = 70,
	SMB2_NEGOTIATE_MAX_READ = 96,
	SMB2_NEGOTIATE_MAX_WRITE = 100,
	SMB2_NEGOTIATE_CONTEXT_OFFSET = 124,
	SMB2_NEGOTIATE_REPLY_SIZE = 128,

	/* A negotiate context (2.2.3.1), and that for RDMA transforms. These count from its start. */
	SMB2_CONTEXT_LENGTH = 2,
	SMB2_CONTEXT_SIZE = 8,
	SMB2_CONTEXT_TRANSFORM_IDS = 16,

	/* The READ request (2.2.19) and the WRITE request (2.2.21). SMB2_IO_* apply to both. */
	SMB2_IO_LENGTH = 68,
	SMB2_IO_SIZE = 112,
	SMB2_READ_FLAGS = 67,
	SMB2_READ_MINIMUM = 96,
	SMB2_READ_CHANNEL = 100,
	SMB2_WRITE_DATA_OFFSET = 66,
	SMB2_WRITE_CHANNEL = 96,

	/* Channel is followed by the same fields in both requests. These offsets count from it. */
	SMB2_CHANNEL_REMAINING = 4,
	SMB2_CHANNEL_INFO_OFFSET = 8,
	SMB2_CHANNEL_INFO_LENGTH = 10,
	SMB2_CHANNEL_SIZE = 12,

	/* The READ response (2.2.20) */
	SMB2_READ_REPLY_DATA_OFFSET = 66,
	SMB2_READ_REPLY_LENGTH = 68,
	SMB2_READ_REPLY_REMAINING = 72,
	SMB2_READ_REPLY_SIZE = 80,

	/* The LOCK request (2.2.26) at its first range, and the IOCTL request (2.2.31) */
	SMB2_LOCK_FLAGS = 104,
	SMB2_IOCTL_CODE = 68,

	/* Oplock Break Notification (2.2.23.1) */
	SMB2_OPLOCK_BREAK_SIZE = 88,

	/* Lease Break Notification (2.2.23.2) and Acknowledgment (2.2.24.2) */
	SMB2_LEASE_KEY = 72,
	SMB2_LEASE_ACK_SIZE = 100,
	SMB2_LEASE_BREAK_SIZE = 108,
};

/*
 * One request or reply of a compound (3.2.4.1.4), with the padding after it. It is at least
 * SMB2_HEADER_SIZE long.
 */
struct smb2_element {
	u8 *data;
	u32 length;
};

static inline u16 get_le16(const u8 *at)
{
	__le16 value;

	memcpy(&value, at, sizeof(value));
	return le16_to_cpu(value);
}

static inline u32 get_le32(const u8 *at)
{
	__le32 value;

	memcpy(&value, at, sizeof(value));
	return le32_to_cpu(value);
}

static inline u64 get_le64(const u8 *at)
{
	__le64 value;

	memcpy(&value, at, sizeof(value));
	return le64_to_cpu(value);
}

static inline void put_le16(u8 *at, u16 value)
{
	__le16 bytes = cpu_to_le16(value);

	memcpy(at, &bytes, sizeof(bytes));
}

static inline void put_le32(u8 *at, u32 value)
{
	__le32 bytes = cpu_to_le32(value);

	memcpy(at, &bytes, sizeof(bytes));
}

/* Returns the ProtocolId of a message, or 0 if it is too short to have one. */
static inline u32 smb2_protocol(const u8 *data, u32 length)
{
	return length < sizeof(u32) ? 0 : get_le32(data);
}

/* Whether a message is encrypted or compressed, so that its commands cannot be seen. */
static inline bool smb2_is_opaque(const u8 *data, u32 length)
{
	return smb2_protocol(data, length) == SMB2_PROTOCOL_ENCRYPTED ||
	       smb2_protocol(data, length) == SMB2_PROTOCOL_COMPRESSED;
}

static inline u16 element_command(const struct smb2_element *element)
{
	return get_le16(element->data + SMB2_HEADER_COMMAND);
}

static inline u32 element_status(const struct smb2_element *element)
{
	return get_le32(element->data + SMB2_HEADER_STATUS);
}

static inline u64 element_id(const struct smb2_element *element)
{
	return get_le64(element->data + SMB2_HEADER_MESSAGE_ID);
}

static inline bool element_has_flag(const struct smb2_element *element, u32 flag)
{
	return get_le32(element->data + SMB2_HEADER_FLAGS) & flag;
}

/* An interim response (3.3.4.2) says only that the final one will follow. */
static inline bool element_is_interim(const struct smb2_element *reply)
{
	return element_status(reply) == SMB2_STATUS_PENDING &&
	       element_has_flag(reply, SMB2_FLAG_ASYNC);
}

/* Whether the range lies within the element, after its first @fixed bytes. */
static inline bool element_holds(const struct smb2_element *element, u32 fixed, u32 offset,
				 u32 length)
{
	return offset >= fixed && (u64)offset + length <= element->length;
}

/* Points to the Channel field of a READ or WRITE request; NULL for a short or other request. */
static inline u8 *element_channel(const struct smb2_element *request)
{
	if (request->length < SMB2_IO_SIZE)
		return NULL;
	if (element_command(request) == SMB2_READ)
		return request->data + SMB2_READ_CHANNEL;
	if (element_command(request) == SMB2_WRITE)
		return request->data + SMB2_WRITE_CHANNEL;
	return NULL;
}

/*
 * Whether the body is a READ response (2.2.20) and not an ERROR response (2.2.2). A pipe's
 * STATUS_BUFFER_OVERFLOW is only a warning, and comes with data (3.3.4.4).
 */
static inline bool element_is_read_result(const struct smb2_element *reply)
{
	u32 status = element_status(reply);

	return (!status || status == SMB2_STATUS_BUFFER_OVERFLOW) &&
	       reply->length >= SMB2_READ_REPLY_SIZE;
}

#endif /* _SMBRDMA_PROTO_SMB2_H */
