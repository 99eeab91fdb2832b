// SPDX-License-Identifier: GPL-2.0
/* Linux 6.2 renamed del_timer_sync(), and 6.15 dropped the old name. */
#include <linux/timer.h>

static inline int probe(struct timer_list *timer)
{
#if HAS
	return timer_delete_sync(timer);
#else
	return del_timer_sync(timer);
#endif
}
