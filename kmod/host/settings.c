// SPDX-License-Identifier: GPL-2.0
/* The host's settings, and the options that override them. */
#include <linux/export.h>
#include <linux/seqlock.h>

#include "settings.h"

#define SPEC(id, name, unit, per_socket, minimum, maximum, initial) \
	[SMBRDMA_SETTING_##id] = { name, per_socket, minimum, maximum, initial },
#define INITIAL(id, name, unit, per_socket, minimum, maximum, initial) \
	[SMBRDMA_SETTING_##id] = initial,

static_assert(SMBRDMA_NR_SETTINGS <= 64, "masks of settings are a u64");

const struct smbrdma_setting_spec smbrdma_specs[] = { SMBRDMA_SETTINGS(SPEC) };

/* Guards the settings, so that a change of several is seen whole. */
static DEFINE_SEQLOCK(settings_lock);
static u64 settings[SMBRDMA_NR_SETTINGS] = { SMBRDMA_SETTINGS(INITIAL) };

bool smbrdma_setting_is_option(int setting)
{
	return setting > 0 && setting < SMBRDMA_NR_SETTINGS && smbrdma_specs[setting].per_socket;
}

bool smbrdma_setting_in_range(enum smbrdma_setting setting, u64 value)
{
	return value >= smbrdma_specs[setting].minimum && value <= smbrdma_specs[setting].maximum;
}

static void copy_settings(u64 *values, int first, int count)
{
	unsigned int sequence;

	do {
		sequence = read_seqbegin(&settings_lock);
		memcpy(values, &settings[first], count * sizeof(*values));
	} while (read_seqretry(&settings_lock, sequence));
}

/**
 * smbrdma_setting_get() - read one of the host's settings
 * @setting: which
 *
 * Context: Process or softirq context. Does not sleep.
 * Return: Its current value, or 0 if there is no such setting.
 */
u64 smbrdma_setting_get(enum smbrdma_setting setting)
{
	u64 value = 0;

	if (setting < SMBRDMA_NR_SETTINGS)
		copy_settings(&value, setting, 1);
	return value;
}
EXPORT_SYMBOL_GPL(smbrdma_setting_get);

void smbrdma_settings_read(u64 *values)
{
	copy_settings(values, 0, SMBRDMA_NR_SETTINGS);
}

/* Stores those of @values that have a bit in @mask. */
void smbrdma_settings_write(const u64 *values, u64 mask)
{
	int i;

	write_seqlock_bh(&settings_lock);
	for (i = 1; i < SMBRDMA_NR_SETTINGS; i++)
		if (mask & BIT_ULL(i))
			settings[i] = values[i];
	write_sequnlock_bh(&settings_lock);
}

/**
 * smbrdma_options_set() - override one of the host's settings
 * @options: those of a &struct smbrdma_params
 * @setting: which
 * @value: its value for that connection or listener
 *
 * Context: Any context.
 * Return: 0, -ENOPROTOOPT if the setting applies only to the whole host, or
 *	-EINVAL if @value is out of range.
 */
int smbrdma_options_set(struct smbrdma_options *options, enum smbrdma_setting setting, u32 value)
{
	if (!smbrdma_setting_is_option(setting))
		return -ENOPROTOOPT;
	if (!smbrdma_setting_in_range(setting, value))
		return -EINVAL;

	options->value[setting] = value;
	options->is_set |= BIT_ULL(setting);
	return 0;
}
EXPORT_SYMBOL_GPL(smbrdma_options_set);

/* Fills in the host's current value of each option that is not set. */
void smbrdma_options_resolve(struct smbrdma_options *options)
{
	u64 values[SMBRDMA_NR_SETTINGS];
	int i;

	smbrdma_settings_read(values);
	for (i = 1; i < SMBRDMA_NR_SETTINGS; i++)
		if (smbrdma_specs[i].per_socket && !(options->is_set & BIT_ULL(i)))
			options->value[i] = values[i];
}
