/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Just enough of an SMB 3.1.1 client to bind channels of different transports
 * to one session, which no client on Linux does. Any failure ends the program.
 */
#ifndef SELFTESTS_SMB2_CLIENT_H
#define SELFTESTS_SMB2_CLIENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SMBC_HEADER 64
#define SMBC_KEY_SIZE 16
#define SMBC_PREAUTH_SIZE 64

enum smbc_command {
	SMBC_NEGOTIATE = 0,
	SMBC_SESSION_SETUP = 1,
	SMBC_TREE_CONNECT = 3,
	SMBC_CREATE = 5,
	SMBC_READ = 8,
	SMBC_WRITE = 9,
	SMBC_IOCTL = 11,
	SMBC_BREAK = 18,
};

#define SMBC_SIGNED 0x8
#define SMBC_REPLAY 0x20000000

/* The caller fills in @user, @nt_hash and @client_guid. */
struct smbc_session {
	const char *user;
	uint8_t nt_hash[SMBC_KEY_SIZE];
	uint8_t client_guid[16];

	uint64_t id;
	uint32_t tree;
	uint16_t channel_sequence;
	uint8_t signing_key[SMBC_KEY_SIZE];
};

struct smbc_channel {
	int fd;
	struct smbc_session *session;
	uint64_t next_message_id;
	uint8_t preauth[SMBC_PREAUTH_SIZE];
};

/* Offsets count from the start of the header, as the specification's do. */
struct smbc_request {
	enum smbc_command command;
	uint32_t flags;
	/* Bytes read or written, which decide the credit charge. */
	size_t payload;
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
void smbc_tree_connect(struct smbc_channel *channel, const char *path);

#endif
