/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Test hooks, which reach the paths that soft devices never take. Without
 * CONFIG_SMBRDMA_TEST_HOOKS they compile to nothing.
 */
#ifndef _SMBRDMA_TESTING_HOOKS_H
#define _SMBRDMA_TESTING_HOOKS_H

#include <linux/types.h>

struct ib_cq;

enum smbrdma_hook {
	SMBRDMA_HOOK_MAX_SGE,
	SMBRDMA_HOOK_MAX_QP_WR,
	SMBRDMA_HOOK_MAX_MR_PAGES,
	SMBRDMA_HOOK_REFUSE_QP_ABOVE,
	SMBRDMA_NR_HOOKS
};

#ifdef CONFIG_SMBRDMA_TEST_HOOKS
u32 smbrdma_hook_limit(enum smbrdma_hook hook, u32 value);
int smbrdma_hook_node(int node);
bool smbrdma_hook_fail(void);
bool smbrdma_hook_bounce(void);
bool smbrdma_hook_unobserved(void);
void smbrdma_hook_delay_established(void);
void smbrdma_hook_delay_polling(struct ib_cq *cq);
#else
static inline u32 smbrdma_hook_limit(enum smbrdma_hook hook, u32 value)
{
	return value;
}

static inline int smbrdma_hook_node(int node)
{
	return node;
}

static inline bool smbrdma_hook_fail(void)
{
	return false;
}

static inline bool smbrdma_hook_bounce(void)
{
	return false;
}

static inline bool smbrdma_hook_unobserved(void)
{
	return false;
}

static inline void smbrdma_hook_delay_established(void)
{
}

static inline void smbrdma_hook_delay_polling(struct ib_cq *cq)
{
}
#endif

#endif /* _SMBRDMA_TESTING_HOOKS_H */
