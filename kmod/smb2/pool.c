// SPDX-License-Identifier: GPL-2.0
/*
 * Buffers for file data, cut in order from large blocks. A fresh page costs as much to
 * clear as to fill, so blocks are reused. Data is released in about
 * the order in which it was taken, and a block is free again when only the pool refers
 * to it. So releasing needs no lock, and can be done from a completion.
 */
#include <linux/dma-mapping.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "conn/conn.h"
#include "pool.h"

/* As much as one scatterlist entry holds */
#define BLOCK_ORDER get_order(SZ_64K)
/* More than a connection's limits let it use, in case a block never comes back. */
#define MAX_POOL_SIZE (40 * SZ_1M)

struct block {
	struct list_head node;
	struct folio *folio;
};

static void resize(struct smbrdma_pool *pool, long bytes)
{
	WRITE_ONCE(pool->size, pool->size + bytes);
	smbrdma_conn_charge(pool->conn, bytes);
}

static struct folio *alloc_near_device(struct smbrdma_pool *pool, gfp_t gfp, unsigned int order)
{
	struct page *page = alloc_pages_node(smbrdma_conn_node(pool->conn), gfp | __GFP_COMP,
					     order);

	return page ? page_folio(page) : NULL;
}

static struct block *block_create(struct smbrdma_pool *pool)
{
	/* A large block is only an optimisation, and not worth reclaim or compaction. */
	gfp_t opportunistic = (pool->gfp & ~__GFP_DIRECT_RECLAIM) | __GFP_NOMEMALLOC |
			      __GFP_NORETRY | __GFP_NOWARN;
	struct block *block = kmalloc(sizeof(*block), GFP_KERNEL);

	if (!block)
		return NULL;
	block->folio = NULL;
	if (smbrdma_memory_has_room(PAGE_SIZE << BLOCK_ORDER, SMBRDMA_FOR_SPEED))
		block->folio = alloc_near_device(pool, opportunistic, BLOCK_ORDER);
	if (!block->folio)
		block->folio = alloc_near_device(pool, pool->gfp, 0);
	if (!block->folio) {
		kfree(block);
		return NULL;
	}
	list_add_tail(&block->node, &pool->blocks);
	resize(pool, folio_size(block->folio));
	return block;
}

static void block_drop(struct smbrdma_pool *pool, struct block *block)
{
	if (list_is_last(&block->node, &pool->blocks))
		pool->room = 0;
	list_del(&block->node);
	resize(pool, -folio_size(block->folio));
	folio_put(block->folio);
	kfree(block);
}

static bool block_is_free(const struct block *block)
{
	return folio_ref_count(block->folio) == 1;
}

static struct folio *last_folio(struct smbrdma_pool *pool)
{
	return list_last_entry(&pool->blocks, struct block, node)->folio;
}

void smbrdma_pool_init(struct smbrdma_pool *pool, struct smbrdma_conn *conn, gfp_t gfp)
{
	pool->conn = conn;
	pool->gfp = gfp;
	INIT_LIST_HEAD(&pool->blocks);
}

/* Starts a new buffer, which must share no cache line with one that a device is filling. */
void smbrdma_pool_align(struct smbrdma_pool *pool)
{
	pool->room = round_down(pool->room, max(dma_get_cache_alignment(), SMP_CACHE_BYTES));
}

/* Returns the address of pool->room free bytes, at least one; or NULL. */
void *smbrdma_pool_prepare(struct smbrdma_pool *pool)
{
	struct block *block;

	if (!pool->room) {
		block = list_first_entry_or_null(&pool->blocks, typeof(*block), node);
		if (block && block_is_free(block)) {
			list_move_tail(&block->node, &pool->blocks);
		} else {
			if (block && pool->size >= MAX_POOL_SIZE)
				block_drop(pool, block);
			block = block_create(pool);
		}
		if (!block)
			return NULL;
		pool->room = folio_size(block->folio);
	}
	return folio_address(last_folio(pool)) + folio_size(last_folio(pool)) - pool->room;
}

/* Appends to @pages the first @size of the bytes that smbrdma_pool_prepare() returned. */
void smbrdma_pool_take(struct smbrdma_pool *pool, struct smbrdma_pages *pages, u32 size)
{
	struct folio *folio = last_folio(pool);

	smbrdma_pages_add(pages, folio, folio_size(folio) - pool->room, size);
	pool->room -= size;
}

/* Frees the blocks that are not in use. */
void smbrdma_pool_trim(struct smbrdma_pool *pool)
{
	struct block *block, *next;

	list_for_each_entry_safe(block, next, &pool->blocks, node)
		if (block_is_free(block))
			block_drop(pool, block);
}

void smbrdma_pool_destroy(struct smbrdma_pool *pool)
{
	struct block *block, *next;

	list_for_each_entry_safe(block, next, &pool->blocks, node)
		block_drop(pool, block);
}
