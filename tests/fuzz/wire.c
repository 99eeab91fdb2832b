// SPDX-License-Identifier: GPL-2.0
/*
 * libFuzzer target: everything that a peer can say on one connection.
 *
 * An input is a role byte, then messages, each after a 16-bit length: private
 * data, the negotiate message, and data transfer messages. Payloads are also
 * taken as descriptor lists. Whatever the parser lets through must be safe to use.
 *
 * sources: kmod/proto/wire.c kmod/proto/credits.c
 */
#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "proto/credits.h"
#include "proto/wire.h"

#define RECEIVE_SIZE 1024
#define FRAGMENTED_SIZE 131072

struct connection {
	struct smbrdma_terms terms;
	struct smbrdma_credits credits;
	u32 missing;
	u8 *message; /* exactly as long as was announced */
	u32 filled;
};

static const struct smbrdma_terms offer = { 255, 1364, RECEIVE_SIZE, FRAGMENTED_SIZE, 1 << 20, 0,
					    0,	 0 };

static bool negotiate(struct connection *conn, bool acceptor, const u8 *in, u32 size)
{
	struct smbrdma_terms *terms = &conn->terms;

	if (acceptor ? smbrdma_parse_request(in, size, terms) :
		       smbrdma_parse_response(in, size, terms))
		return false;
	assert(terms->send_size >= 128 && terms->send_size <= offer.send_size);
	assert(terms->receive_size >= 128 && terms->receive_size <= offer.receive_size);
	assert(terms->max_send_message >= 131072 && terms->max_send_message <= SMBRDMA_MAX_MESSAGE);
	assert(terms->max_read_write_size <= offer.max_read_write_size);
	assert(terms->peer_credit_target && (acceptor || terms->credits_granted));

	smbrdma_credits_init(&conn->credits, 255, terms->peer_credit_target,
			     terms->credits_granted);
	smbrdma_credits_first_grant(&conn->credits);
	return true;
}

/* The message is an offset, a length, and a list in which to find them. */
static void locate(const u8 *message, u32 size)
{
	struct smbrdma_descriptor range, *list;
	u32 count = size / sizeof(range);
	struct smbrdma_span span;
	u64 covered = 0;

	if (count-- < 2)
		return;
	list = malloc(count * sizeof(range));
	memcpy(&range, message, sizeof(range));
	memcpy(list, message + sizeof(range), count * sizeof(range));
	if (range.length && smbrdma_locate(list, count, range.offset, range.length, &span)) {
		assert(span.count && span.skip < list[span.first].length);
		for (u32 i = span.first; i < span.first + span.count; i++) {
			assert(covered < (u64)span.skip + range.length);
			covered += list[i].length;
		}
		assert(covered - span.skip >= range.length);
	}
	free(list);
}

static void keep_payload(struct connection *conn, const u8 *in, const struct smbrdma_header *header)
{
	u64 announced = (u64)header->length + header->remaining;

	assert(announced <= FRAGMENTED_SIZE);
	if (!announced)
		return;
	if (!conn->message)
		conn->message = malloc(announced);
	memcpy(conn->message + conn->filled, in + header->offset, header->length);
	conn->filled += header->length;
	if (conn->missing)
		return;
	locate(conn->message, conn->filled);
	free(conn->message);
	conn->message = NULL;
	conn->filled = 0;
}

static bool receive(struct connection *conn, const u8 *in, u32 size)
{
	struct smbrdma_credits *credits = &conn->credits;
	struct smbrdma_header header;

	if (smbrdma_parse_header(in, size, &conn->terms, &header) ||
	    smbrdma_check_fragment(&conn->missing, &header) ||
	    !smbrdma_credits_receive(credits, header.credits_requested, header.credits_granted,
				     header.length))
		return false;
	keep_payload(conn, in, &header);

	smbrdma_credits_recycle(credits, 1);
	if (credits->pressed)
		smbrdma_credits_grow(credits, smbrdma_credits_shortfall(credits));
	if (smbrdma_credits_can_send(credits) &&
	    (header.response_requested || smbrdma_credits_grant_due(credits)))
		smbrdma_credits_spend(credits, header.response_requested);
	assert(credits->held <= credits->buffers && credits->buffers <= 256);
	assert(credits->held + credits->spare == credits->buffers);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct connection conn = { .terms = offer };
	struct smbrdma_depths depths;
	bool alive = true;

	for (size_t at = 1, index = 0; alive && at + 2 <= size; index++) {
		u32 length = min(data[at] | data[at + 1] << 8, size - at - 2);
		u8 *in = malloc(length);

		memcpy(in, data + at + 2, length);
		at += 2 + length;
		if (index == 0)
			smbrdma_parse_depths(in, length, &depths);
		else if (index == 1)
			alive = negotiate(&conn, data[0] & 1, in, length);
		else
			alive = receive(&conn, in, length);
		free(in);
	}
	free(conn.message);
	return 0;
}

static void write_message(FILE *file, const u8 *message, u32 length)
{
	fputc(length & 0xff, file);
	fputc(length >> 8, file);
	fwrite(message, 1, length, file);
}

static void write_sound_input(const char *directory, bool acceptor)
{
	const struct smbrdma_descriptor payload[] = { { 5, 0, 20 }, { 0, 1, 10 }, { 64, 2, 50 } };
	struct smbrdma_header header = { 255, 2, true, sizeof(payload), 0, sizeof(*payload) };
	char path[4096];
	u8 out[64];
	FILE *file;

	snprintf(path, sizeof(path), "%s/sound-%d", directory, acceptor);
	file = fopen(path, "w");
	assert(file);
	fputc(acceptor, file);
	write_message(file, out, smbrdma_build_depths(out, &(struct smbrdma_depths){ 1, 8 }));
	write_message(file, out,
		      acceptor ? smbrdma_build_request(out, &offer) :
				 smbrdma_build_response(out, &offer, 8));
	for (int i = 0; i < 12; i++) {
		header.remaining = (2 - i % 3) * sizeof(*payload);
		memcpy(out + smbrdma_build_header(out, &header), &payload[i % 3], sizeof(*payload));
		write_message(file, out, SMBRDMA_DATA_OFFSET + sizeof(*payload));
	}
	fclose(file);
}

/* Seeds the corpus, if the last argument is one, with a sound input for each role. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *corpus = (*argv)[*argc - 1];
	struct stat status;

	if (!stat(corpus, &status) && S_ISDIR(status.st_mode)) {
		write_sound_input(corpus, false);
		write_sound_input(corpus, true);
	}
	return 0;
}
