/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The memory of one READ or WRITE of cifs, open to the server under a single descriptor.
 * The caller may be writing back pages, so no allocation here may enter a file system.
 */
#ifndef _SMBRDMA_ADAPTERS_REGION_H
#define _SMBRDMA_ADAPTERS_REGION_H

#include <linux/slab.h>
#include <net/smbrdma.h>

/**
 * struct region - registered memory
 * @registration: the transport's handle; NULL once it is revoked
 * @descriptor: what the server is told
 * @bounce: registered instead of memory that no single descriptor can describe; for a READ,
 *	a second half keeps what the first began with
 * @destination: for a READ, where the contents of @bounce belong
 */
struct region {
	struct smbrdma_registration *registration;
	struct smbrdma_descriptor descriptor;
	void *bounce;
	struct iov_iter destination;
};

/* Vectored direct I/O may leave gaps within pages, which one descriptor cannot express. */
static inline struct smbrdma_registration *region_bounce(struct region *region,
							 struct smbrdma_conn *conn,
							 const struct iov_iter *memory,
							 unsigned int flags)
{
	struct kvec buffer = { .iov_len = iov_iter_count(memory) };
	struct iov_iter iter = *memory;

	region->bounce = kvmalloc_array(flags & SMBRDMA_REMOTE_WRITE ? 2 : 1, buffer.iov_len,
					GFP_NOFS);
	if (!region->bounce)
		return ERR_PTR(-ENOMEM);
	buffer.iov_base = region->bounce;

	if (flags & SMBRDMA_REMOTE_WRITE)
		region->destination = iter;
	/* For a READ too, so that a short one leaves the rest of its memory as it was. */
	iter.data_source = ITER_SOURCE;
	if (!copy_from_iter_full(buffer.iov_base, buffer.iov_len, &iter))
		return ERR_PTR(-EFAULT);
	memcpy(region->bounce + buffer.iov_len, region->bounce,
	       iov_iter_count(&region->destination));

	iov_iter_kvec(&iter, iov_iter_rw(memory), &buffer, 1, buffer.iov_len);
	return smbrdma_register(conn, &iter, flags, GFP_NOFS);
}

/* Returns 0, or an error of smbrdma_register(). */
static inline int region_open(struct region *region, struct smbrdma_conn *conn,
			      const struct iov_iter *memory, bool server_writes)
{
	unsigned int flags = server_writes ? SMBRDMA_REMOTE_WRITE : SMBRDMA_REMOTE_READ, count;

	flags |= SMBRDMA_REGISTER_SINGLE;
	*region = (struct region){};
	region->registration = smbrdma_register(conn, memory, flags, GFP_NOFS);
	if (region->registration == ERR_PTR(-EMSGSIZE))
		region->registration = region_bounce(region, conn, memory, flags);
	if (IS_ERR(region->registration)) {
		if (region->registration == ERR_PTR(-EMSGSIZE))
			pr_err_ratelimited(
				"cannot register %zu bytes at once: lower rsize and wsize\n",
				iov_iter_count(memory));
		kvfree(region->bounce);
		return PTR_ERR(region->registration);
	}

	region->descriptor = *smbrdma_descriptors(region->registration, &count);
	return 0;
}

/*
 * Ends the server's access ahead of region_close(). It keeps the bounce buffer only if the
 * server has changed that: the memory of a READ that was never sent may be gone by now.
 */
static inline void region_revoke(struct region *region)
{
	size_t size = iov_iter_count(&region->destination);

	if (!region->registration)
		return;
	smbrdma_deregister(region->registration);
	region->registration = NULL;

	if (region->bounce && !memcmp(region->bounce, region->bounce + size, size)) {
		kvfree(region->bounce);
		region->bounce = NULL;
	}
}

/* Ends the server's access. Unless the request was @answered, its memory may be gone. */
static inline void region_close(struct region *region, bool answered)
{
	size_t size = iov_iter_count(&region->destination);

	region_revoke(region);
	if (!region->bounce)
		return;
	/* The pages are pinned, so the copy cannot fall short. */
	if (answered)
		WARN_ON_ONCE(copy_to_iter(region->bounce, size, &region->destination) != size);
	kvfree(region->bounce);
}

#endif /* _SMBRDMA_ADAPTERS_REGION_H */
