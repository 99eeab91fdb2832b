/* SPDX-License-Identifier: GPL-2.0 */
/* Builds one configuration from the texts of its files, and goes on after an error. */
#ifndef CTL_CONFIG_PARSER_H
#define CTL_CONFIG_PARSER_H

#include "config.h"

#define CONFIG_MAX_FILE_SIZE (1 << 20)

struct parser *parser_create(void);
/* The keys of @text replace those that earlier files gave to the same section. */
void parser_read(struct parser *parser, const char *path, const void *text, size_t size);
/* Records that @path could not be read. */
void parser_fail(struct parser *parser, const char *path, const char *cause);
bool parser_has_read(const struct parser *parser);
/* Checks the rules between keys and between sections, and frees @parser. */
struct config *parser_finish(struct parser *parser);

#endif
