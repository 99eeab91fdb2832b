/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_SMB2_POOL_H
#define _SMBRDMA_SMB2_POOL_H

#include <linux/bvec.h>
#include <linux/list.h>

struct smbrdma_conn;

/* One direction's buffers for file data. Its user serialises all calls. */
struct smbrdma_pool {
	struct smbrdma_conn *conn;
	gfp_t gfp;
	struct list_head blocks; /* in the order of use; the last is being handed out */
	u32 room; /* bytes left in the last block */
	size_t size; /* of all blocks; may be read without the user's lock */
};

/* File data as ranges of folios, with a reference for each range */
struct smbrdma_pages {
	struct bio_vec *vecs;
	u32 count;
	u32 length;
};

/* The most ranges that @length bytes take if they come from a pool in one run */
static inline u32 smbrdma_pool_vecs(u32 length)
{
	return DIV_ROUND_UP(length, PAGE_SIZE) + 1;
}

void smbrdma_pool_init(struct smbrdma_pool *pool, struct smbrdma_conn *conn, gfp_t gfp);
void smbrdma_pool_align(struct smbrdma_pool *pool);
void *smbrdma_pool_prepare(struct smbrdma_pool *pool);
void smbrdma_pool_take(struct smbrdma_pool *pool, struct smbrdma_pages *pages, u32 size);
void smbrdma_pool_trim(struct smbrdma_pool *pool);
void smbrdma_pool_destroy(struct smbrdma_pool *pool);

/* Appends a range of @folio. pages->vecs has room for one more. */
static inline void smbrdma_pages_add(struct smbrdma_pages *pages, struct folio *folio, u32 offset,
				     u32 size)
{
	struct bio_vec *next = &pages->vecs[pages->count];

	pages->length += size;
	if (pages->count && next[-1].bv_page == &folio->page &&
	    next[-1].bv_offset + next[-1].bv_len == offset) {
		next[-1].bv_len += size;
		return;
	}
	folio_get(folio);
	*next = (struct bio_vec){ .bv_page = &folio->page, .bv_offset = offset, .bv_len = size };
	pages->count++;
}

static inline void smbrdma_pages_put(struct smbrdma_pages *pages)
{
	while (pages->count)
		put_page(pages->vecs[--pages->count].bv_page);
}

#endif /* _SMBRDMA_SMB2_POOL_H */
