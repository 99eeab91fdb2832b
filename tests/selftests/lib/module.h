/* SPDX-License-Identifier: GPL-2.0 */
/* Loading smbrdma again and again, without the cost of modprobe. */
#ifndef SELFTESTS_MODULE_H
#define SELFTESTS_MODULE_H

#include <stddef.h>

struct module_image {
	void *data;
	size_t size;
};

struct module_image module_read(void);
/* module_load() and module_try_unload() fail with -1 and errno, as the system calls do. */
int module_load(struct module_image image);
int module_try_unload(void);
/* Unloads the module, as soon as nothing uses it. */
void module_unload(void);

#endif
