// SPDX-License-Identifier: GPL-2.0
/* The timer that runs reconcile() again, after a change on the host or a failure. */
#include "daemon/schedule.h"
#include "lib/util.h"

#define SOON_USEC 20000
#define LATER_USEC 1000000
#define ACCURACY_USEC 1000

int schedule_init(struct daemon *daemon, sd_event_time_handler_t handler)
{
	int err = sd_event_add_time(daemon->loop, &daemon->reconcile_timer, CLOCK_MONOTONIC, 0,
				    ACCURACY_USEC, handler, daemon);

	return err < 0 ? err : sd_event_source_set_enabled(daemon->reconcile_timer, SD_EVENT_OFF);
}

/* Arms the timer, unless it is already due to fire sooner. */
static void schedule(struct daemon *daemon, uint64_t delay_usec)
{
	uint64_t when = monotonic_nsec() / 1000 + delay_usec, planned;

	if (sd_event_source_get_enabled(daemon->reconcile_timer, NULL) > 0 &&
	    sd_event_source_get_time(daemon->reconcile_timer, &planned) >= 0 && planned <= when)
		return;
	sd_event_source_set_time(daemon->reconcile_timer, when);
	sd_event_source_set_enabled(daemon->reconcile_timer, SD_EVENT_ONESHOT);
}

void schedule_reconcile(struct daemon *daemon)
{
	schedule(daemon, SOON_USEC);
}

void schedule_retry(struct daemon *daemon)
{
	schedule(daemon, LATER_USEC);
}
