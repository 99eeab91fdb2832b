// SPDX-License-Identifier: GPL-2.0
#include "smb2_client.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <err.h>
#include <linux/if_alg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#define STATUS_PENDING 0x103
#define STATUS_MORE_PROCESSING_REQUIRED 0xc0000016
#define SIGNING_ENABLED 1
#define SIGNING_REQUIRED 2
#define CREDIT_UNIT 65536
#define CREDITS_REQUESTED 256
#define MAX_REPLY (2 << 20)

/* Unicode, a target, signing, NTLM, extended security and 128-bit keys. */
#define NTLM_FLAGS 0x20080215

/* Uses the kernel's hashes, so that the selftests need no cryptographic library. */
static void digest_parts(const char *algorithm, const uint8_t *key, const struct iovec parts[2],
			 uint8_t *out, size_t out_size)
{
	struct sockaddr_alg address = { .salg_family = AF_ALG, .salg_type = "hash" };
	int transform = socket(AF_ALG, SOCK_SEQPACKET, 0), operation;

	snprintf((char *)address.salg_name, sizeof(address.salg_name), "%s", algorithm);
	if (bind(transform, (struct sockaddr *)&address, sizeof(address)) ||
	    (key && setsockopt(transform, SOL_ALG, ALG_SET_KEY, key, SMBC_KEY_SIZE)))
		err(1, "%s", algorithm);
	operation = accept(transform, NULL, NULL);
	if (writev(operation, parts, 2) != (ssize_t)(parts[0].iov_len + parts[1].iov_len) ||
	    read(operation, out, out_size) != (ssize_t)out_size)
		err(1, "%s", algorithm);
	close(operation);
	close(transform);
}

static void digest(const char *algorithm, const uint8_t *key, const void *data, size_t size,
		   uint8_t *out, size_t out_size)
{
	digest_parts(algorithm, key, (struct iovec[2]){ { (void *)data, size } }, out, out_size);
}

void smbc_begin(struct smbc_request *request, enum smbc_command command, uint16_t structure_size)
{
	*request = (struct smbc_request){ .command = command };
	request->length = SMBC_HEADER + (structure_size & ~1);
	smbc_put(request, SMBC_HEADER, 2, structure_size);
}

void smbc_put(struct smbc_request *request, size_t offset, size_t size, uint64_t value)
{
	for (size_t i = 0; i < size; i++)
		request->bytes[offset + i] = value >> (8 * i);
}

const uint8_t *smbc_bytes(const struct smbc_reply *reply, size_t offset, size_t size)
{
	if (offset + size > reply->length)
		errx(1, "a reply of %zu bytes has no %zu at %zu", reply->length, size, offset);
	return reply->bytes + offset;
}

uint64_t smbc_get(const struct smbc_reply *reply, size_t offset, size_t size)
{
	const uint8_t *bytes = smbc_bytes(reply, offset, size);
	uint64_t value = 0;

	while (size--)
		value = value << 8 | bytes[size];
	return value;
}

void smbc_append(struct smbc_request *request, const void *bytes, size_t size)
{
	if (size > sizeof(request->bytes) - request->length)
		errx(1, "a request is too long");
	memcpy(request->bytes + request->length, bytes, size);
	request->length += size;
}

void smbc_append_utf16(struct smbc_request *request, const char *ascii)
{
	for (; *ascii; ascii++)
		smbc_append(request, (char[]){ *ascii, 0 }, 2);
}

uint64_t smbc_send(struct smbc_channel *channel, struct smbc_request *request)
{
	unsigned int charge = request->payload ? 1 + (request->payload - 1) / CREDIT_UNIT : 1;
	const struct smbc_session *session = channel->session;
	uint64_t message_id = channel->next_message_id;
	size_t data_size = request->data ? request->payload : 0;
	uint32_t prefix = htonl(request->length + data_size);
	struct iovec frame[] = {
		{ &prefix, sizeof(prefix) },
		{ request->bytes, request->length },
		{ (void *)request->data, data_size },
	};

	if (session->sign && request->command > SMBC_SESSION_SETUP)
		request->flags |= SMBC_SIGNED;
	memcpy(request->bytes, "\xfeSMB", 4);
	smbc_put(request, 4, 2, SMBC_HEADER);
	smbc_put(request, 6, 2, charge);
	smbc_put(request, 8, 2, session->channel_sequence);
	smbc_put(request, 12, 2, request->command);
	smbc_put(request, 14, 2, CREDITS_REQUESTED);
	smbc_put(request, 16, 4, request->flags);
	smbc_put(request, 24, 8, message_id);
	if (request->command > SMBC_SESSION_SETUP)
		smbc_put(request, 36, 4, session->tree);
	if (request->command > SMBC_NEGOTIATE)
		smbc_put(request, 40, 8, session->id);
	if (request->flags & SMBC_SIGNED)
		digest_parts("cmac(aes)", channel->signing_key, frame + 1, request->bytes + 48,
			     SMBC_KEY_SIZE);

	if (writev(channel->fd, frame, 3) != (ssize_t)(sizeof(prefix) + ntohl(prefix)))
		err(1, "sending command %d", request->command);
	channel->next_message_id += charge;
	return message_id;
}

static void receive_all(int fd, void *buffer, size_t size)
{
	while (size) {
		ssize_t received = recv(fd, buffer, size, MSG_WAITALL);

		if (received < 0)
			err(1, "receiving");
		if (!received)
			errx(1, "the server closed a channel");
		buffer = (char *)buffer + received;
		size -= received;
	}
}

static void check_signature(const struct smbc_channel *channel, uint8_t *message, size_t size)
{
	uint8_t seen[SMBC_KEY_SIZE];

	memcpy(seen, message + 48, sizeof(seen));
	memset(message + 48, 0, sizeof(seen));
	digest("cmac(aes)", channel->signing_key, message, size, message + 48, sizeof(seen));
	if (memcmp(seen, message + 48, sizeof(seen)))
		errx(1, "a reply of %zu bytes has the wrong signature", size);
}

struct smbc_reply smbc_receive(struct smbc_channel *channel)
{
	static uint8_t bytes[MAX_REPLY];
	struct smbc_reply reply = { .bytes = bytes };
	uint32_t prefix;

	do {
		receive_all(channel->fd, &prefix, sizeof(prefix));
		reply.length = ntohl(prefix);
		if (reply.length > sizeof(bytes))
			errx(1, "a reply has %zu bytes", reply.length);
		receive_all(channel->fd, bytes, reply.length);
		reply.status = smbc_get(&reply, 8, 4);
		channel->granted += smbc_get(&reply, 14, 2);
	} while (reply.status == STATUS_PENDING);

	reply.command = smbc_get(&reply, 12, 2);
	reply.message_id = smbc_get(&reply, 24, 8);
	/* ksmbd does not sign the reply to an ECHO. */
	if (channel->session->sign && reply.command > SMBC_SESSION_SETUP &&
	    reply.command != SMBC_ECHO)
		check_signature(channel, bytes, reply.length);
	return reply;
}

static struct smbc_reply call_expecting(struct smbc_channel *channel, struct smbc_request *request,
					uint32_t status)
{
	uint64_t message_id = smbc_send(channel, request);
	struct smbc_reply reply = smbc_receive(channel);

	if (reply.message_id != message_id || reply.status != status)
		errx(1, "command %d was answered by command %d with status %#x", request->command,
		     reply.command, reply.status);
	return reply;
}

struct smbc_reply smbc_call(struct smbc_channel *channel, struct smbc_request *request)
{
	return call_expecting(channel, request, 0);
}

static void extend_preauth(struct smbc_channel *channel, const uint8_t *message, size_t size)
{
	struct smbc_request input = {};

	smbc_append(&input, channel->preauth, SMBC_PREAUTH_SIZE);
	smbc_append(&input, message, size);
	digest("sha512", NULL, input.bytes, input.length, channel->preauth, SMBC_PREAUTH_SIZE);
}

static unsigned int security_mode(const struct smbc_session *session)
{
	return SIGNING_ENABLED | (session->sign ? SIGNING_REQUIRED : 0);
}

static void negotiate(struct smbc_channel *channel)
{
	struct smbc_request request;
	struct smbc_reply reply;

	smbc_begin(&request, SMBC_NEGOTIATE, 36);
	smbc_put(&request, 66, 2, 1); /* one dialect */
	smbc_put(&request, 68, 2, security_mode(channel->session));
	smbc_put(&request, 72, 4, 0xe); /* leases, large I/O and multichannel */
	memcpy(request.bytes + 76, channel->session->client_guid, 16);
	smbc_put(&request, 92, 4, 104); /* where the contexts are */
	smbc_put(&request, 96, 2, 1);
	smbc_put(&request, 100, 2, 0x311);
	smbc_put(&request, 104, 2, 1); /* pre-authentication integrity */
	smbc_put(&request, 106, 2, 38);
	smbc_put(&request, 112, 2, 1);
	smbc_put(&request, 114, 2, 32); /* the salt's length */
	smbc_put(&request, 116, 2, 1); /* SHA-512 */
	request.length = 150;

	reply = smbc_call(channel, &request);
	extend_preauth(channel, request.bytes, request.length);
	extend_preauth(channel, reply.bytes, reply.length);
}

/* The NTLM messages are put together in request buffers too. */
static void ntlm_begin(struct smbc_request *token, uint32_t type, size_t flags_offset, size_t size)
{
	*token = (struct smbc_request){ .length = size };
	memcpy(token->bytes, "NTLMSSP", 8);
	smbc_put(token, 8, 4, type);
	smbc_put(token, flags_offset, 4, NTLM_FLAGS);
}

/* Describes, at @offset, the payload from @start to the end. */
static void ntlm_field(struct smbc_request *token, size_t offset, size_t start)
{
	smbc_put(token, offset, 2, token->length - start);
	smbc_put(token, offset + 2, 2, token->length - start);
	smbc_put(token, offset + 4, 4, start);
}

/* NTLMv2 with an empty domain and no key exchange. */
static void ntlm_authenticate(const struct smbc_session *session, const struct smbc_reply *reply,
			      struct smbc_request *token, uint8_t *session_key)
{
	static const uint8_t blob_head[28] = { 1, 1 };
	size_t challenge = smbc_get(reply, 68, 2), start;
	size_t info_size = smbc_get(reply, challenge + 40, 2);
	size_t info = challenge + smbc_get(reply, challenge + 44, 4);
	uint8_t key[SMBC_KEY_SIZE], proof[SMBC_KEY_SIZE];
	struct smbc_request name = {}, blob = {};

	for (const char *letter = session->user; *letter; letter++)
		smbc_append(&name, (char[]){ toupper(*letter), 0 }, 2);
	digest("hmac(md5)", session->nt_hash, name.bytes, name.length, key, sizeof(key));

	smbc_append(&blob, smbc_bytes(reply, challenge + 24, 8), 8);
	smbc_append(&blob, blob_head, sizeof(blob_head));
	smbc_append(&blob, smbc_bytes(reply, info, info_size), info_size);
	digest("hmac(md5)", key, blob.bytes, blob.length, proof, sizeof(proof));
	digest("hmac(md5)", key, proof, sizeof(proof), session_key, SMBC_KEY_SIZE);

	ntlm_begin(token, 3, 60, 64);
	smbc_append(token, proof, sizeof(proof));
	smbc_append(token, blob.bytes + 8, blob.length - 8);
	ntlm_field(token, 20, 64);
	start = token->length;
	smbc_append_utf16(token, session->user);
	ntlm_field(token, 36, start);
}

static struct smbc_reply session_setup(struct smbc_channel *channel, bool binding,
				       const struct smbc_request *token, uint32_t status)
{
	struct smbc_request request;
	struct smbc_reply reply;

	smbc_begin(&request, SMBC_SESSION_SETUP, 25);
	request.flags = binding ? SMBC_SIGNED : 0;
	smbc_put(&request, 66, 1, binding);
	smbc_put(&request, 67, 1, security_mode(channel->session));
	smbc_put(&request, 76, 2, request.length);
	smbc_put(&request, 78, 2, token->length);
	smbc_put(&request, 80, 8, binding ? 0 : channel->session->previous_id);
	smbc_append(&request, token->bytes, token->length);

	reply = call_expecting(channel, &request, status);
	extend_preauth(channel, request.bytes, request.length);
	if (status)
		extend_preauth(channel, reply.bytes, reply.length);
	return reply;
}

/* SP 800-108 in counter mode, for one block of 128 bits. */
static void derive_signing_key(struct smbc_channel *channel, const uint8_t *session_key)
{
	static const char head[] = "\0\0\0\1SMBSigningKey\0";
	struct smbc_request input = {};

	smbc_append(&input, head, sizeof(head));
	smbc_append(&input, channel->preauth, SMBC_PREAUTH_SIZE);
	smbc_append(&input, "\0\0\0\x80", 4);
	digest("hmac(sha256)", session_key, input.bytes, input.length, channel->signing_key,
	       SMBC_KEY_SIZE);
}

void smbc_join(struct smbc_channel *channel, struct smbc_session *session, int fd)
{
	uint8_t session_key[SMBC_KEY_SIZE];
	bool binding = session->id;
	struct smbc_request token;
	struct smbc_reply reply;

	*channel = (struct smbc_channel){ .fd = fd, .session = session };
	/* The session's key signs a binding, which then gives the channel a key of its own. */
	memcpy(channel->signing_key, session->signing_key, SMBC_KEY_SIZE);
	negotiate(channel);

	ntlm_begin(&token, 1, 12, 32);
	reply = session_setup(channel, binding, &token, STATUS_MORE_PROCESSING_REQUIRED);
	session->id = smbc_get(&reply, 40, 8);
	ntlm_authenticate(session, &reply, &token, session_key);
	session_setup(channel, binding, &token, 0);
	derive_signing_key(channel, session_key);
	if (!binding)
		memcpy(session->signing_key, channel->signing_key, SMBC_KEY_SIZE);
}

static void tree_connect(struct smbc_channel *channel, const char *path)
{
	struct smbc_request request;
	struct smbc_reply reply;

	smbc_begin(&request, SMBC_TREE_CONNECT, 9);
	request.flags = SMBC_SIGNED;
	smbc_put(&request, 68, 2, request.length);
	smbc_put(&request, 70, 2, 2 * strlen(path));
	smbc_append_utf16(&request, path);
	reply = smbc_call(channel, &request);
	channel->session->tree = smbc_get(&reply, 36, 4);
}

void smbc_log_in(struct smbc_channel *channel, struct smbc_session *session, int fd)
{
	if (getrandom(session->client_guid, sizeof(session->client_guid), 0) < 0)
		err(1, "getrandom");
	smbc_join(channel, session, fd);
	tree_connect(channel, "\\\\server\\share");
}

void smbc_parse_arguments(char **words, struct sockaddr_in *server, struct smbc_session *session)
{
	*server = (struct sockaddr_in){ AF_INET, htons(strtoul(words[1], NULL, 10)), {}, {} };
	*session = (struct smbc_session){ .user = words[2] };
	if (!inet_aton(words[0], &server->sin_addr) || strlen(words[3]) != 2 * SMBC_KEY_SIZE)
		errx(2, "expected an IPv4 address, a port, a user and an NT hash");
	for (size_t i = 0; i < SMBC_KEY_SIZE; i++) {
		char digits[] = { words[3][2 * i], words[3][2 * i + 1], 0 };

		session->nt_hash[i] = strtoul(digits, NULL, 16);
	}
}

int smbc_dial(struct sockaddr_in address, int protocol)
{
	struct timeval patience = { .tv_sec = SMBC_PATIENCE_SECONDS };
	int fd = socket(AF_INET, SOCK_STREAM, protocol), on = 1;

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) ||
	    (protocol && setsockopt(fd, SOL_SMBRDMA, SMBRDMA_SO_STANDARD_PORT, &on, sizeof(on))) ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)))
		err(1, "connecting to %s, protocol %d", inet_ntoa(address.sin_addr), protocol);
	return fd;
}

void smbc_cut(struct smbc_channel *channel)
{
	struct linger at_once = { .l_onoff = 1 };

	if (setsockopt(channel->fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once)))
		err(1, "SO_LINGER");
	close(channel->fd);
	channel->session->channel_sequence++;
}

void smbc_begin_create(struct smbc_request *request, const char *name)
{
	smbc_begin(request, SMBC_CREATE, 57);
	smbc_put(request, 68, 4, 2); /* impersonation */
	smbc_put(request, 88, 4, 0xc0000000); /* DesiredAccess */
	smbc_put(request, 96, 4, 7); /* ShareAccess */
	smbc_put(request, 100, 4, 3); /* CreateDisposition */
	smbc_put(request, 108, 2, request->length);
	smbc_put(request, 110, 2, 2 * strlen(name));
	smbc_append_utf16(request, name);
}

/* READ and WRITE agree in where these fields are. */
void smbc_begin_io(struct smbc_request *request, enum smbc_command command, const uint8_t *file_id,
		   uint64_t offset, uint32_t length)
{
	smbc_begin(request, command, 49);
	request->payload = length;
	smbc_put(request, 72, 8, offset);
	memcpy(request->bytes + 80, file_id, SMBC_FILE_ID_SIZE);
	if (command == SMBC_READ)
		smbc_put(request, 68, 4, length);
}

void smbc_add_channel(struct smbc_request *request, uint32_t channel,
		      const struct smbrdma_descriptor *descriptors, uint32_t count)
{
	bool reading = request->command == SMBC_READ;
	size_t fields = reading ? 100 : 96;

	smbc_put(request, fields, 4, channel);
	smbc_put(request, fields + 4, 4, reading ? 0 : request->payload);
	smbc_put(request, fields + 8, 2, request->length);
	smbc_put(request, fields + 10, 2, count * sizeof(*descriptors));
	smbc_append(request, descriptors, count * sizeof(*descriptors));
}

void smbc_add_data(struct smbc_request *request, const void *data)
{
	smbc_put(request, 66, 2, request->length);
	smbc_put(request, 68, 4, request->payload);
	request->data = data;
}
