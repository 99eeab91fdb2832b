// SPDX-License-Identifier: GPL-2.0
/* Since Linux 6.3, an iterator can give up pages without taking references. */
#include <linux/uio.h>

static inline ssize_t probe(struct iov_iter *iter, struct page **pages, size_t *offset)
{
#if HAS
	return iov_iter_extract_pages(iter, &pages, 1, 1, 0, offset);
#else
	return iov_iter_get_pages2(iter, pages, 1, 1, offset);
#endif
}
