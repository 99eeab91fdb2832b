/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_HOST_SETTINGS_H
#define _SMBRDMA_HOST_SETTINGS_H

#include <net/smbrdma.h>

struct smbrdma_setting_spec {
	const char *name;
	bool per_socket;
	u64 minimum;
	u64 maximum;
	u64 initial;
};

extern const struct smbrdma_setting_spec smbrdma_specs[SMBRDMA_NR_SETTINGS];

bool smbrdma_setting_is_option(int setting);
bool smbrdma_setting_in_range(enum smbrdma_setting setting, u64 value);
void smbrdma_settings_read(u64 *values);
void smbrdma_settings_write(const u64 *values, u64 mask);
void smbrdma_options_resolve(struct smbrdma_options *options);

#endif /* _SMBRDMA_HOST_SETTINGS_H */
