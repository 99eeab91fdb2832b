// SPDX-License-Identifier: GPL-2.0
/* Splits the configuration file into section titles and "key = value" entries. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/address.h"
#include "lib/util.h"
#include "syntax.h"

#define BLANKS " \t\f\v"
#define QUOTES "\"'"
#define ITEM_SEPARATORS BLANKS QUOTES ","
#define UTF8_BOM "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0" /* comes with text pasted from a web page */

static char *trim(char *text)
{
	size_t length;

	text += strspn(text, BLANKS);
	length = strlen(text);
	while (length && strchr(BLANKS, text[length - 1]))
		length--;
	text[length] = '\0';
	return text;
}

char *syntax_unquote(char *text)
{
	size_t length;

	text = trim(text);
	length = strlen(text);
	if (length >= 2 && strchr(QUOTES, *text) && strchr(text + 1, *text) == text + length - 1) {
		text[length - 1] = '\0';
		text++;
	}
	return text;
}

char *syntax_next_item(char **rest)
{
	return strtok_r(NULL, ITEM_SEPARATORS, rest);
}

/* Detects "allow = 192.0.2.0/24; 198.51.100.0/24", where ';' would hide the second network. */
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

static int read_entry(struct syntax *syntax, char *line)
{
	char *value = line;
	char *key = strsep(&value, "=:");

	if (!value)
		return error_set(syntax->error, EINVAL, "expected 'key = value' or '[section]'");
	return syntax->entry(syntax, trim(key), syntax_unquote(value));
}

static char *skip_bom(char *text)
{
	return strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) ? text : text + strlen(UTF8_BOM);
}

static int read_line(struct syntax *syntax, char *line)
{
	int err;

	line += strspn(line, BLANKS);
	if (*line == '[')
		syntax->title(syntax);
	err = cut_comment(line, syntax->error);
	if (err)
		return err;
	if (*line == '[')
		return read_header(syntax, line);
	/*
	 * The first line may have a stray byte order mark: a second one, or an indented one. In
	 * the released format 1, a title after it opens no section, so ignore that title:
	 * reading it would change what existing files mean.
	 */
	if (syntax->line == 1) {
		line = trim(skip_bom(line));
		if (*line == '[' && strchr(line, ']'))
			return 0;
	}
	return *line ? read_entry(syntax, line) : 0;
}

/* @end points to the NUL that terminates @text; any earlier one was in the file. */
static void read_lines(struct syntax *syntax, char *text, const char *end)
{
	while (text < end) {
		char *line = text, *stop = line + strcspn(line, "\r\n");

		syntax->line++;
		if (stop < end && !*stop) {
			error_set(syntax->error, EINVAL,
				  "there is a NUL byte; save the file as UTF-8");
			syntax->fault(syntax);
			return;
		}
		text = stop + (strncmp(stop, "\r\n", 2) ? 1 : 2);
		*stop = '\0';
		if (read_line(syntax, line))
			syntax->fault(syntax);
	}
}

void syntax_read(struct syntax *syntax, const char *text, size_t size)
{
	char *copy = checked(calloc(1, size + 1));

	memcpy(copy, text, size);
	for (char *at = copy; (at = strstr(at, NO_BREAK_SPACE));)
		at[0] = at[1] = ' ';
	syntax->line = 0;
	read_lines(syntax, skip_bom(copy), copy + size);
	free(copy);
}
