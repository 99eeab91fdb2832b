// SPDX-License-Identifier: GPL-2.0
/*
 * inih splits entries. It gets each line from here, since by itself it would take an indented line
 * for a continuation, pass over an empty section, and see comments inside quotes.
 */
#include <errno.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>

#include "common/address.h"
#include "common/util.h"
#include "syntax.h"

#define BLANKS " \t\f\v"
#define QUOTES "\"'"
#define ITEM_SEPARATORS BLANKS QUOTES ","
#define UTF8_BOM "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0" /* comes with text pasted from a web page */

struct reader {
	struct syntax *syntax;
	const char *at, *end;
	int result;
};

char *syntax_unquote(char *text)
{
	size_t length;

	text += strspn(text, BLANKS);
	length = strlen(text);
	while (length && strchr(BLANKS, text[length - 1]))
		length--;
	if (length >= 2 && strchr(QUOTES, *text) && strchr(text + 1, *text) == text + length - 1) {
		text++;
		length -= 2;
	}
	text[length] = '\0';
	return text;
}

char *syntax_next_item(char **rest)
{
	return strtok_r(NULL, ITEM_SEPARATORS, rest);
}

/* In "allow = 192.0.2.0/24; 198.51.100.0/24", a comment would swallow the second network. */
static bool continues_list(const char *line, const char *marker)
{
	const char *next = marker + 1 + strspn(marker + 1, BLANKS);
	struct smbrdma_network network;
	char word[ADDRESS_TEXT_SIZE];
	struct error ignored;

	if (*marker != ';' || marker == line || strchr(BLANKS, marker[-1]))
		return false;
	snprintf(word, sizeof(word), "%.*s", (int)strcspn(next, ITEM_SEPARATORS ";"), next);
	return !network_parse(word, &network, &ignored);
}

static int cut_comment(char *line, struct error *error)
{
	for (char *at = line; *at; at++) {
		if (strchr(QUOTES, *at)) {
			at = strchr(at + 1, *at);
			if (!at)
				return error_set(error, EINVAL, "a quote is not closed");
		} else if (*at == ';' || *at == '#') {
			if (continues_list(line, at))
				return error_set(
					error, EINVAL,
					"';' starts a comment; separate addresses with ','");
			*at = '\0';
			break;
		}
	}
	return 0;
}

static int read_header(struct syntax *syntax, char *line)
{
	char *close = strchr(line, ']');

	if (!close)
		return error_set(syntax->error, EINVAL, "a section's title must end with ']'");
	if (close[1 + strspn(close + 1, BLANKS)])
		return error_set(syntax->error, EINVAL,
				 "put what follows ']' on a line of its own");
	*close = '\0';
	return syntax->section(syntax, syntax_unquote(line + 1));
}

static int take_line(struct reader *reader, char *line, size_t room)
{
	const char *start = reader->at + strspn(reader->at, BLANKS);
	const char *stop = start + strcspn(start, "\r\n");
	struct syntax *syntax = reader->syntax;

	syntax->line++;
	if (stop < reader->end && !*stop)
		return error_set(syntax->error, EINVAL,
				 "there is a NUL byte; save the file as UTF-8");
	if ((size_t)(stop - start) >= room)
		return error_set(syntax->error, EINVAL, "the line is too long");
	snprintf(line, room, "%.*s", (int)(stop - start), start);
	reader->at = stop + (stop[0] == '\r' && stop[1] == '\n' ? 2 : stop < reader->end);
	return cut_comment(line, syntax->error);
}

static char *next_line(char *line, int room, void *context)
{
	struct reader *reader = context;

	if (reader->result || reader->at == reader->end)
		return NULL;
	reader->result = take_line(reader, line, room);
	if (!reader->result && *line == '[') {
		reader->result = read_header(reader->syntax, line);
		*line = '\0';
	}
	return reader->result ? NULL : line;
}

static int on_entry(void *context, const char *section __always_unused, const char *key,
		    const char *value)
{
	struct reader *reader = context;
	char *copy = strdup(value);

	if (copy)
		reader->result = reader->syntax->entry(reader->syntax, key, syntax_unquote(copy));
	else
		reader->result = error_set(reader->syntax->error, ENOMEM, "out of memory");
	free(copy);
	return !reader->result;
}

int syntax_read(struct syntax *syntax, const char *text, size_t size)
{
	struct reader reader = { .syntax = syntax };
	char *terminated = calloc(1, size + 1);
	int status;

	if (!terminated)
		return error_set(syntax->error, ENOMEM, "out of memory");
	reader.at = terminated;
	reader.end = mempcpy(terminated, text, size);
	if (!strncmp(terminated, UTF8_BOM, strlen(UTF8_BOM)))
		reader.at += strlen(UTF8_BOM);
	for (char *at = terminated; (at = strstr(at, NO_BREAK_SPACE));)
		at[0] = at[1] = ' ';

	ini_allow_inline_comments = false;
	ini_allow_multiline = false;
	ini_stop_on_first_error = true;
	ini_use_stack = false;
	ini_initial_alloc = ini_max_line = size + sizeof("\r\n");
	status = ini_parse_stream(next_line, &reader, on_entry, &reader);
	free(terminated);
	if (reader.result || !status)
		return reader.result;
	if (status < 0)
		return error_set(syntax->error, ENOMEM, "out of memory");
	return error_set(syntax->error, EINVAL, "expected 'key = value' or '[section]'");
}
