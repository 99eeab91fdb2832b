/* SPDX-License-Identifier: GPL-2.0 */
/* The module's settings: their names, units and ranges, and sets of their values. */
#ifndef CTL_LIB_SETTINGS_H
#define CTL_LIB_SETTINGS_H

#include <linux/smbrdma_names.h>
#include <stdbool.h>
#include <stdint.h>

#include "error.h"

#define SETTING_TEXT_SIZE 64

/* Evaluates to text that lasts until the end of the enclosing block. */
#define setting_text(id, value) setting_format(id, value, (char[SETTING_TEXT_SIZE]){})

/* Both arrays are indexed by enum smbrdma_setting. */
struct settings {
	bool present[SMBRDMA_NR_SETTINGS];
	uint64_t value[SMBRDMA_NR_SETTINGS];
};

struct setting_spec {
	const char *name;
	enum smbrdma_unit unit;
	uint64_t minimum, maximum, preset;
};

extern const struct setting_spec setting_specs[SMBRDMA_NR_SETTINGS];

/* Returns the setting's ID, or -EINVAL with a suggestion. Case and '_' for '-' do not matter. */
int setting_find(const char *name, struct error *error);

/* Both return 0 or -EINVAL. Only setting_check() looks at the range, as the module also does. */
int setting_parse(int id, const char *text, uint64_t *value, struct error *error);
int setting_check(int id, uint64_t value, struct error *error);
/* Whether @text, parsed as @value, is a time that was probably meant in seconds; says so if it is. */
bool setting_is_doubtful(int id, const char *text, uint64_t value, struct error *warning);

char *setting_format(int id, uint64_t value, char *text);

#endif
