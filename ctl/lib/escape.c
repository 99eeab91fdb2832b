// SPDX-License-Identifier: GPL-2.0
/* Escapes invalid UTF-8 and the characters that could corrupt or disguise a line of output. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "escape.h"
#include "util.h"

static bool is_visible(uint32_t point)
{
	static const uint32_t hidden[][2] = {
		{ 0x0000, 0x001f }, /* controls */
		{ 0x007f, 0x00a0 }, /* more controls, and the no-break space */
		{ 0x00ad, 0x00ad }, /* soft hyphen */
		{ 0x061c, 0x061c }, /* direction mark */
		{ 0x2000, 0x200f }, /* odd spaces, joiners and direction marks */
		{ 0x2028, 0x202f }, /* line separators and direction overrides */
		{ 0x2060, 0x206f }, /* direction isolates */
		{ 0xd800, 0xdfff }, /* surrogates */
		{ 0xfeff, 0xfeff }, /* byte order mark */
		{ 0x110000, UINT32_MAX },
	};

	for (size_t i = 0; i < ARRAY_SIZE(hidden); i++)
		if (point >= hidden[i][0] && point <= hidden[i][1])
			return false;
	return true;
}

/*
 * Returns the bytes in the UTF-8 character at @at, or 0 if it is invalid or invisible. Unlike
 * mbrtowc(), this ignores the locale.
 */
static size_t visible_length(const unsigned char *at)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t length = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
	uint32_t point = at[0] & (0x7f >> length);

	if (at[0] < 0x80)
		return is_visible(at[0]);
	if (at[0] < 0xc0 || at[0] >= 0xf8)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		point = point << 6 | (at[i] & 0x3f);
	}
	return point >= least[length] && is_visible(point) ? length : 0;
}

char *escape(const char *name, char *text, size_t size)
{
	const unsigned char *at = (const unsigned char *)name;
	size_t used = 0;

	while (*at) {
		size_t length = visible_length(at);

		if (used + (length ?: strlen("\\xNN")) >= size)
			break;
		if (length) {
			memcpy(text + used, at, length);
			used += length;
			at += length;
		} else {
			used += sprintf(text + used, "\\x%02x", *at++);
		}
	}
	text[used] = '\0';
	return text;
}
