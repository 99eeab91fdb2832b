// SPDX-License-Identifier: GPL-2.0
/*
 * Goes through the two passes of listen_reconcile() on paper. A new socket is bound for a moment,
 * to see whether another program has its address, but never listens.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/bindings.h"
#include "daemon/endpoints.h"
#include "daemon/foresee.h"
#include "daemon/listen.h"
#include "daemon/sections.h"
#include "lib/util.h"

/* The sockets that would be open so far */
struct claims {
	struct claim {
		enum relay_role role;
		struct binding binding;
	} * all;
	size_t count;
};

static void claim(const struct scan *scan, const struct binding *binding)
{
	struct claims *claims = scan->context;

	claims->all = checked(reallocarray(claims->all, claims->count + 1, sizeof(*claims->all)));
	claims->all[claims->count++] = (struct claim){ scan->section->role, *binding };
}

static bool is_kept(const struct scan *scan, const struct binding *binding)
{
	const struct section *stand_in = scan->section;
	struct section *running = section_find(stand_in->daemon, stand_in->role, stand_in->name);

	return running && listen_holds(running, binding);
}

static int claim_kept(struct scan *scan, const struct binding *binding,
		      struct error *error __always_unused)
{
	if (is_kept(scan, binding))
		claim(scan, binding);
	return 0;
}

/* Whether the two have an address in common, whichever interface and device that is on */
static bool surely_meet(const struct binding *a, const struct binding *b)
{
	return a->ifindex == b->ifindex && !strcmp(a->device, b->device);
}

static bool takes_all(const struct binding *binding)
{
	return address_is_any(&binding->address) && !binding->ifindex && !*binding->device;
}

/* The module refuses to bind only to a port that is given. For a standard one, it keeps trying. */
static int check_claims(const struct scan *scan, const struct binding *binding, struct error *error)
{
	const struct claims *claims = scan->context;
	enum relay_role role = scan->section->role;
	bool has_port = binding->address.port;

	for (size_t i = 0; i < claims->count; i++) {
		const struct binding *other = &claims->all[i].binding;

		if (claims->all[i].role != role || !bindings_overlap(role, other, binding))
			continue;
		if (has_port || takes_all(other) || takes_all(binding) ||
		    surely_meet(other, binding))
			return error_set(error, has_port ? EADDRINUSE : EADDRNOTAVAIL,
					 "cannot listen on %s: another section has it",
					 address_text(&binding->address));
	}
	return 0;
}

static int claim_new(struct scan *scan, const struct binding *binding, struct error *error)
{
	enum relay_role role = scan->section->role;
	struct daemon *daemon = scan->section->daemon;
	int err;

	if (is_kept(scan, binding))
		return role == RELAY_LISTENER ? endpoints_check(daemon->netlink, binding, error) :
						0;
	err = check_claims(scan, binding, error);
	if (err)
		return err;
	err = socket_try_bind(binding, role == RELAY_LISTENER ? IPPROTO_SMBRDMA : IPPROTO_TCP,
			      error);
	/* A socket of ours that is in the way, and has no claim, would have been closed. */
	if (err && (err != -EADDRINUSE || !listen_overlaps(daemon, role, binding)))
		return err;
	claim(scan, binding);
	return 0;
}

/* Counts the listeners of @config first, and then its connectors. */
static void scan_stand_in(struct scan scan, const struct config *config, size_t index)
{
	struct section *section = scan.section;
	bool is_listener = index < config->listener_count;

	section->role = is_listener ? RELAY_LISTENER : RELAY_CONNECTOR;
	section->listener = is_listener ? &config->listeners[index] : NULL;
	section->connector = is_listener ? NULL :
					   &config->connectors[index - config->listener_count];
	snprintf(section->name, sizeof(section->name), "%s",
		 is_listener ? section->listener->name : section->connector->name);
	bindings_scan(&scan);
	section->state = scan.state;
	section->error = scan.error;
}

void foresee_sections(struct daemon *daemon, const struct config *config,
		      const struct settings *settings,
		      void (*visit)(const struct section *section, void *context), void *context)
{
	size_t count = config->listener_count + config->connector_count;
	struct section stand_in = { .daemon = daemon };
	struct claims claims = {};
	struct scan scan = { &stand_in, settings, .dry_run = true, .context = &claims };

	scan.want = claim_kept;
	for (size_t i = 0; i < count; i++)
		scan_stand_in(scan, config, i);
	scan.want = claim_new;
	for (size_t i = 0; i < count; i++) {
		scan_stand_in(scan, config, i);
		visit(&stand_in, context);
	}
	free(claims.all);
}
