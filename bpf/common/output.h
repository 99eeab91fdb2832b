/* SPDX-License-Identifier: GPL-2.0 */
/* The pieces of text and JSON that look the same in every tool. */
#ifndef BPF_OUTPUT_H
#define BPF_OUTPUT_H

#include <stdio.h>

#include "ctl/lib/json.h"
#include "tally.h"

#define CLOCK_TEXT_SIZE 32

/* Formats a CLOCK_MONOTONIC time as local time of day. The text lasts for the enclosing block. */
#define clock_text(time) clock_format(time, (char[CLOCK_TEXT_SIZE]){})
char *clock_format(__u64 time, char *text);

/* Starts a line of JSON. Times and addresses have the same form as in smbdirectctl's. */
struct json_object *line_begin(const char *event, __u64 time);
/* Prints the object on one line, and frees it. */
void line_end(struct json_object *line);

void put_conn(struct json_object *object, const struct smbrdma_info *info);
void put_histogram(struct json_object *object, const struct histogram *histogram);
void put_losses(struct json_object *object, const __u64 *lost);

/* Finishes the heading that the caller has begun, and draws the rows. */
void print_histogram(const struct histogram *histogram);
void print_losses(FILE *out, const __u64 *lost);

#endif
