// SPDX-License-Identifier: GPL-2.0
/* Linux 6.17 named what had been a workqueue's default; later ones warn if it is left out. */
#include <linux/workqueue.h>

#if !HAS
enum {
	WQ_PERCPU
};
#endif

static inline unsigned int probe(void)
{
	return WQ_PERCPU;
}
