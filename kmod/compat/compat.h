/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every difference between kernels. Distributions backport, so a version number settles
 * nothing. A macro is tested with #ifdef, and anything else by compiling a file of
 * probes/.
 */
#ifndef _SMBRDMA_COMPAT_H
#define _SMBRDMA_COMPAT_H

#include <linux/bvec.h>
#include <linux/mm.h>
#include <linux/netlink.h>
#include <linux/timer.h>
#include <linux/uio.h>
#include <linux/workqueue.h>

#include "probed.h"

#ifndef ITER_SOURCE
#define ITER_SOURCE WRITE
#define ITER_DEST READ
#endif

#if !SMBRDMA_HAS_TIMER_DELETE_SYNC
#define timer_delete_sync del_timer_sync
#endif

#ifndef timer_container_of
#define timer_container_of from_timer
#endif

#if !SMBRDMA_HAS_WQ_PERCPU
enum {
	WQ_PERCPU = 0
};
#endif

#if !SMBRDMA_HAS_IPV6_PINFO_OFFSET
#define smbrdma_set_ipv6_pinfo_offset(proto, offset) ((void)(offset))
#else
#define smbrdma_set_ipv6_pinfo_offset(proto, offset) ((proto)->ipv6_pinfo_offset = (offset))
#endif

#if !SMBRDMA_HAS_UNSIZED_BIND
#define SMBRDMA_BIND_ADDRESS struct sockaddr
#else
#define SMBRDMA_BIND_ADDRESS struct sockaddr_unsized
#endif

#if !SMBRDMA_HAS_UNSIZED_CONNECT
#define SMBRDMA_CONNECT_ADDRESS struct sockaddr
#else
#define SMBRDMA_CONNECT_ADDRESS struct sockaddr_unsized
#endif

#if !SMBRDMA_HAS_PROTO_ACCEPT_ARG
#define SMBRDMA_ACCEPT_PARAMS int flags, bool kern
#define SMBRDMA_ACCEPT_FLAGS flags
#define SMBRDMA_ACCEPT_KERN kern
#else
#define SMBRDMA_ACCEPT_PARAMS struct proto_accept_arg *arg
#define SMBRDMA_ACCEPT_FLAGS (arg->flags)
#define SMBRDMA_ACCEPT_KERN (arg->kern)
#endif

#if !SMBRDMA_HAS_SENDPAGE
#define SMBRDMA_MSG_SPLICE_PAGES MSG_SPLICE_PAGES
#define SMBRDMA_SENDPAGE_OP(function)
#else
#define SMBRDMA_MSG_SPLICE_PAGES 0
#define SMBRDMA_SENDPAGE_OP(function) .sendpage = function,
#endif

#if !SMBRDMA_HAS_ALLNS_WITHOUT_GFP
#define smbrdma_multicast_allns(family, skb, group)                         \
	do {                                                                \
		rcu_read_lock();                                            \
		genlmsg_multicast_allns(family, skb, 0, group, GFP_ATOMIC); \
		rcu_read_unlock();                                          \
	} while (0)
#else
#define smbrdma_multicast_allns(family, skb, group) genlmsg_multicast_allns(family, skb, 0, group)
#endif

#ifndef NL_SET_ERR_MSG_FMT
/*
 * Without NL_SET_ERR_MSG_FMT an extended ack only points to its text, which is read
 * just after the handler returns. So format into static buffers, used in turn and
 * always terminated.
 */
#define SMBRDMA_SET_ERR_MSG_FMT(extack, ...)                       \
	do {                                                       \
		static char texts[64][96];                         \
		static atomic_t turn;                              \
		char *text = texts[atomic_inc_return(&turn) & 63]; \
		snprintf(text, sizeof(texts[0]) - 1, __VA_ARGS__); \
		(extack)->_msg = text;                             \
	} while (0)
#else
#define SMBRDMA_SET_ERR_MSG_FMT NL_SET_ERR_MSG_FMT
#endif

static inline struct page *smbrdma_page_of(const void *address)
{
	return is_vmalloc_addr(address) ? vmalloc_to_page(address) : virt_to_page(address);
}

/*
 * Advances @iter over up to @limit bytes of kernel memory that lie in one page, and
 * takes no reference to the page. Returns the number of bytes, or less than 1 on
 * failure.
 */
static inline ssize_t smbrdma_iter_take_page(struct iov_iter *iter, size_t limit,
					     struct page **page, size_t *offset)
{
#if !SMBRDMA_HAS_IOV_ITER_EXTRACT_PAGES
	size_t length;
	ssize_t taken;
	void *address;

	if (!iov_iter_is_kvec(iter)) {
		taken = iov_iter_get_pages2(iter, page, limit, 1, offset);
		if (taken > 0)
			put_page(*page);
		return taken;
	}

	iov_iter_advance(iter, 0); /* skips empty segments */
	address = iter->kvec->iov_base + iter->iov_offset;
	*offset = offset_in_page(address);
	*page = smbrdma_page_of(address);
	length = min3(limit, iov_iter_single_seg_count(iter), (size_t)PAGE_SIZE - *offset);
	iov_iter_advance(iter, length);
	return length;
#else
	return iov_iter_extract_pages(iter, &page, limit, 1, 0, offset);
#endif
}

#endif /* _SMBRDMA_COMPAT_H */
