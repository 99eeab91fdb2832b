// SPDX-License-Identifier: GPL-2.0
/*
 * The notifier chain on which a lower layer tells the upper ones that a device,
 * listener, endpoint or connection has come, changed or gone.
 *
 * The chain needs no lock: main.c lets layers subscribe only before the first source of
 * events exists, and unsubscribe only after the last has gone. Subscribers are called
 * in the order in which they subscribed, and may sleep.
 */
#include "events.h"

static RAW_NOTIFIER_HEAD(subscribers);

void smbrdma_events_subscribe(struct notifier_block *block)
{
	raw_notifier_chain_register(&subscribers, block);
}

void smbrdma_events_unsubscribe(struct notifier_block *block)
{
	raw_notifier_chain_unregister(&subscribers, block);
}

void smbrdma_events_publish(enum smbrdma_event event, struct net *net, const void *subject)
{
	struct smbrdma_event_info info = { .net = net, .subject = subject };

	raw_notifier_call_chain(&subscribers, event, &info);
}
