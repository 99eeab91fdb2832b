// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"
#include "module.h"

#define LARGEST_IMAGE (64 * MIB)

struct module_image module_read(void)
{
	FILE *modinfo = popen("cat \"$(modinfo -n smbrdma)\"", "r");
	struct module_image image = { map_memory(LARGEST_IMAGE), 0 };

	CHECK(modinfo);
	image.size = fread(image.data, 1, LARGEST_IMAGE, modinfo);
	CHECK_EQ(pclose(modinfo), 0);
	return image;
}

int module_load(struct module_image image)
{
	return (int)syscall(SYS_init_module, image.data, image.size, "");
}

int module_try_unload(void)
{
	return (int)syscall(SYS_delete_module, "smbrdma", O_NONBLOCK);
}

void module_unload(void)
{
	WAIT_UNTIL(!module_try_unload());
}
