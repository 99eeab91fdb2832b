/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Just enough of an SMB 3.1.1 client to bind channels of different transports
 * to one session, which no client on Linux does. Any failure ends the program.
 */
#ifndef SELFTESTS_SMB2_CLIENT_H
#define SELFTESTS_SMB2_CLIENT_H

#include <linux/smbrdma.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SMBC_HEADER 64
#define SMBC_KEY_SIZE 16
#define SMBC_PREAUTH_SIZE 64
#define SMBC_FILE_ID_SIZE 16
/* Below the 35 s after which smbd gives up on a lease's holder. */
#define SMBC_PATIENCE_SECONDS 30

enum smbc_command {
	SMBC_NEGOTIATE = 0,
	SMBC_SESSION_SETUP = 1,
	SMBC_TREE_CONNECT = 3,
	SMBC_CREATE = 5,
	SMBC_READ = 8,
	SMBC_WRITE = 9,
	SMBC_IOCTL = 11,
	SMBC_ECHO = 13,
	SMBC_BREAK = 18,
};

#define SMBC_SIGNED 0x8
#define SMBC_REPLAY 0x20000000

/* The caller fills in the members before @id. */
struct smbc_session {
	const char *user;
	uint8_t nt_hash[SMBC_KEY_SIZE];
	uint8_t client_guid[16];
	bool sign; /* every message after the login, in both directions */
	uint64_t previous_id; /* a session that this one replaces, or 0 */

	uint64_t id;
	uint32_t tree;
	uint16_t channel_sequence;
	uint8_t signing_key[SMBC_KEY_SIZE];
};

struct smbc_channel {
	int fd;
	struct smbc_session *session;
	uint64_t next_message_id;
	uint64_t granted; /* the last MessageId that the server has allowed */
	uint8_t signing_key[SMBC_KEY_SIZE];
	uint8_t preauth[SMBC_PREAUTH_SIZE];
};

/* Offsets count from the start of the header, as the specification's do. */
struct smbc_request {
	enum smbc_command command;
	uint32_t flags;
	/* Bytes read or written, which decide the credit charge. */
	size_t payload;
	const void *data; /* of an inline WRITE: the payload, which follows @bytes */
	size_t length;
	uint8_t bytes[2048];
};

/* A reply is valid until the next one is received, on any channel. */
struct smbc_reply {
	enum smbc_command command;
	uint32_t status;
	uint64_t message_id;
	size_t length;
	const uint8_t *bytes;
};

/* Starts a request whose fixed part has this StructureSize. */
void smbc_begin(struct smbc_request *request, enum smbc_command command, uint16_t structure_size);
/* Little-endian fields of @size bytes. */
void smbc_put(struct smbc_request *request, size_t offset, size_t size, uint64_t value);
uint64_t smbc_get(const struct smbc_reply *reply, size_t offset, size_t size);
const uint8_t *smbc_bytes(const struct smbc_reply *reply, size_t offset, size_t size);
void smbc_append(struct smbc_request *request, const void *bytes, size_t size);
void smbc_append_utf16(struct smbc_request *request, const char *ascii);

/* Returns the MessageId. */
uint64_t smbc_send(struct smbc_channel *channel, struct smbc_request *request);
/* Skips interim replies. */
struct smbc_reply smbc_receive(struct smbc_channel *channel);
/* Sends, and receives a reply that must be a success. */
struct smbc_reply smbc_call(struct smbc_channel *channel, struct smbc_request *request);

/* Logs in on the connected socket @fd, or binds it if @session exists already. */
void smbc_join(struct smbc_channel *channel, struct smbc_session *session, int fd);
/* Starts a session under a new client GUID on @fd, and connects to the tree "share". */
void smbc_log_in(struct smbc_channel *channel, struct smbc_session *session, int fd);

/* Reads ADDRESS PORT USER NT_HASH. */
void smbc_parse_arguments(char **words, struct sockaddr_in *server, struct smbc_session *session);
/* @protocol is 0 for TCP, or IPPROTO_SMBRDMA, which uses the standard port. */
int smbc_dial(struct sockaddr_in address, int protocol);
/* Disconnects at once. */
void smbc_cut(struct smbc_channel *channel);

/* Opens or creates @name, to read and write, sharing everything. */
void smbc_begin_create(struct smbc_request *request, const char *name);
/* A READ or WRITE of @length bytes; the latter still needs a channel or data. */
void smbc_begin_io(struct smbc_request *request, enum smbc_command command, const uint8_t *file_id,
		   uint64_t offset, uint32_t length);
void smbc_add_channel(struct smbc_request *request, uint32_t channel,
		      const struct smbrdma_descriptor *descriptors, uint32_t count);
void smbc_add_data(struct smbc_request *request, const void *data);

#endif
