/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel types and helpers that proto/ uses, with stand-ins for builds in user space. */
#ifndef _SMBRDMA_PROTO_PORTABLE_H
#define _SMBRDMA_PROTO_PORTABLE_H

#include <asm/byteorder.h>
#include <linux/types.h>

#ifdef __KERNEL__
#include <linux/kernel.h>
#include <linux/limits.h>
#include <linux/minmax.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/stdarg.h>
#include <linux/string.h>

#define smbrdma_alloc(size) kvmalloc(size, GFP_KERNEL)
#define smbrdma_free kvfree
#define smbrdma_random get_random_u32
#else
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define smbrdma_alloc malloc
#define smbrdma_free free
#define smbrdma_random arc4random

#define barrier() __asm__ __volatile__("" ::: "memory")
#define __packed __attribute__((__packed__, __may_alias__))
#define __printf(string, first) __attribute__((__format__(printf, string, first)))

#define U16_MAX 0xffffU
#define U32_MAX 0xffffffffU
#define U64_MAX 0xffffffffffffffffULL

#define cpu_to_le16 __cpu_to_le16
#define cpu_to_le32 __cpu_to_le32
#define cpu_to_be32 __cpu_to_be32
#define le16_to_cpu __le16_to_cpu
#define le32_to_cpu __le32_to_cpu
#define le64_to_cpu __le64_to_cpu
#define be32_to_cpu __be32_to_cpu

#define u8 __u8
#define u16 __u16
#define u32 __u32
#define u64 __u64

static inline u32 min(u32 a, u32 b)
{
	return a < b ? a : b;
}

static inline u32 max(u32 a, u32 b)
{
	return a > b ? a : b;
}
#endif

#endif /* _SMBRDMA_PROTO_PORTABLE_H */
