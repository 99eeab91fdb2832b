/* SPDX-License-Identifier: GPL-2.0 */
/* SMB requests, as events of the type EVENT_REQUEST. */
#ifndef BPF_REQUESTS_H
#define BPF_REQUESTS_H

#include <stddef.h>

#include "ctl/lib/json.h"
#include "shared.h"

/*
 * Asks the module for those of the traced connections that have been pending for @min_nsec, since
 * one that never ends sends no event. Returns their number. The caller frees @requests.
 */
size_t requests_pending(__u64 min_nsec, struct event **requests);
void put_request(struct json_object *object, const struct event *request, bool ongoing);

#endif
