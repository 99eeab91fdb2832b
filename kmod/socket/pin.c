// SPDX-License-Identifier: GPL-2.0
/* Pinning user memory. A pin belongs to no device, so it never holds up the removal of one. */
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "socket.h"

#define PIN_BATCH 64U

static bool charge(struct mm_struct *mm, u32 pages)
{
	if (atomic64_add_return(pages, &mm->pinned_vm) <= rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT ||
	    capable(CAP_IPC_LOCK))
		return true;

	atomic64_sub(pages, &mm->pinned_vm);
	return false;
}

static void unpin_pages(struct smbrdma_pin *pin, u32 count)
{
	while (count--)
		unpin_user_pages_dirty_lock(&pin->pages[count].bv_page, 1, pin->writable);
}

/*
 * Whether the caller's first store to @address would replace its page by a copy. Lowers
 * *@count to the pages that are in the same mapping.
 */
static bool is_copy_on_write(unsigned long address, u32 *count)
{
	struct vm_area_struct *vma;
	bool cow = false;

	address = untagged_addr(address);
	mmap_read_lock(current->mm);
	vma = vma_lookup(current->mm, address);
	if (vma) {
		cow = (vma->vm_flags & (VM_WRITE | VM_SHARED)) == VM_WRITE;
		*count = min_t(unsigned long, *count, PFN_DOWN(vma->vm_end - address));
	}
	mmap_read_unlock(current->mm);
	return cow;
}

static int pin_batch(struct smbrdma_pin *pin, unsigned long address, u32 count, struct page **pages)
{
	unsigned int flags = FOLL_LONGTERM;

	/* Before Linux 6.2, a pin for reading keeps the page that such a store leaves behind. */
	if (pin->writable || is_copy_on_write(address, &count))
		flags |= FOLL_WRITE;
	return pin_user_pages_fast(address, count, flags, pages);
}

static int pin_pages(struct smbrdma_pin *pin, unsigned long start)
{
	struct page *batch[PIN_BATCH];
	u32 done = 0;
	int got, i;

	while (done < pin->nr_pages) {
		got = pin_batch(pin, start + done * PAGE_SIZE, min(pin->nr_pages - done, PIN_BATCH),
				batch);
		if (got <= 0) {
			unpin_pages(pin, done);
			return got ?: -EFAULT;
		}
		for (i = 0; i < got; i++)
			pin->pages[done++] = (struct bio_vec){ .bv_page = batch[i],
							       .bv_len = PAGE_SIZE };
		cond_resched();
	}
	return 0;
}

struct smbrdma_pin *smbrdma_pin(u64 address, u64 length, bool writable)
{
	struct smbrdma_pin *pin;
	int err = -ENOMEM;
	u32 nr_pages;

	if (!length || length > SMBRDMA_MAX_BUFFER_SIZE)
		return ERR_PTR(-EINVAL);
	if (address > ULONG_MAX - length || !current->mm)
		return ERR_PTR(-EFAULT);

	nr_pages = PFN_UP(offset_in_page(address) + length);
	if (!charge(current->mm, nr_pages))
		return ERR_PTR(-ENOMEM);
	pin = kvzalloc(struct_size(pin, pages, nr_pages), GFP_KERNEL_ACCOUNT);
	if (!pin)
		goto uncharge;

	pin->writable = writable;
	pin->offset = offset_in_page(address);
	pin->length = length;
	pin->nr_pages = nr_pages;
	err = pin_pages(pin, address - pin->offset);
	if (err)
		goto uncharge;

	pin->mm = current->mm;
	mmgrab(pin->mm);
	return pin;

uncharge:
	kvfree(pin);
	atomic64_sub(nr_pages, &current->mm->pinned_vm);
	return ERR_PTR(err);
}

void smbrdma_unpin(struct smbrdma_pin *pin)
{
	unpin_pages(pin, pin->nr_pages);
	atomic64_sub(pin->nr_pages, &pin->mm->pinned_vm);
	mmdrop(pin->mm);
	kvfree(pin);
}

/* Points @iter at part of @pin. @write says whether the device will write to that memory. */
int smbrdma_pin_range(struct smbrdma_pin *pin, u32 offset, u32 length, bool write,
		      struct iov_iter *iter)
{
	u32 first, skip;

	if (!length || offset > pin->length || length > pin->length - offset)
		return -EINVAL;
	if (write && !pin->writable)
		return -EACCES;

	first = PFN_DOWN(pin->offset + offset);
	skip = offset_in_page(pin->offset + offset);
	iov_iter_bvec(iter, write ? ITER_DEST : ITER_SOURCE, &pin->pages[first],
		      PFN_UP(skip + length), skip + length);
	iov_iter_advance(iter, skip);
	return 0;
}
