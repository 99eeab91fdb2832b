// SPDX-License-Identifier: GPL-2.0
/* Netlink: reading and changing the host's settings. */
#include "family.h"
#include "host/settings.h"
#include "listen/listener.h"

/* Serialises changes, so that their notifications go out in the same order. */
static DEFINE_MUTEX(change_lock);

static int put_column(struct sk_buff *skb, int type, const u64 *values)
{
	struct nlattr *nest = nla_nest_start(skb, type);
	int i;

	if (!nest)
		return -EMSGSIZE;

	for (i = 1; i < SMBRDMA_NR_SETTINGS; i++) {
		u64 value = values[i];

		if (type == SMBRDMA_A_CONFIG_DEFAULTS)
			value = smbrdma_specs[i].initial;
		else if (type == SMBRDMA_A_CONFIG_MINIMUMS)
			value = smbrdma_specs[i].minimum;
		else if (type == SMBRDMA_A_CONFIG_MAXIMUMS)
			value = smbrdma_specs[i].maximum;
		if (smbrdma_put_u64(skb, i, value))
			return -EMSGSIZE;
	}
	nla_nest_end(skb, nest);
	return 0;
}

static int fill_settings(struct sk_buff *skb, struct net *net, const void *unused)
{
	u64 values[SMBRDMA_NR_SETTINGS];

	smbrdma_settings_read(values);
	return put_column(skb, SMBRDMA_A_CONFIG_VALUES, values) ||
	       put_column(skb, SMBRDMA_A_CONFIG_DEFAULTS, values) ||
	       put_column(skb, SMBRDMA_A_CONFIG_MINIMUMS, values) ||
	       put_column(skb, SMBRDMA_A_CONFIG_MAXIMUMS, values);
}

int smbrdma_nl_settings_get(struct sk_buff *skb, struct genl_info *info)
{
	return smbrdma_reply(info, fill_settings, NULL);
}

static int take_values(const struct nlattr *nest, u64 *values, u64 *mask,
		       struct netlink_ext_ack *extack)
{
	const struct nlattr *attr;
	int left;

	nla_for_each_nested(attr, nest, left) {
		int setting = nla_type(attr);
		u64 value = nla_get_u64(attr);

		if (!smbrdma_setting_in_range(setting, value)) {
			const struct smbrdma_setting_spec *spec = &smbrdma_specs[setting];

			NL_SET_BAD_ATTR(extack, attr);
			SMBRDMA_SET_ERR_MSG_FMT(extack, "%s: %llu is not in %llu..%llu", spec->name,
						value, spec->minimum, spec->maximum);
			return -ERANGE;
		}
		values[setting] = value;
		*mask |= BIT_ULL(setting);
	}
	return 0;
}

/* Serves SET and RESET. A value that is given wins over a reset. */
int smbrdma_nl_settings_change(struct sk_buff *skb, struct genl_info *info)
{
	u64 values[SMBRDMA_NR_SETTINGS];
	const struct nlattr *attr;
	int i, left, err;
	u64 mask = 0;

	for (i = 0; i < SMBRDMA_NR_SETTINGS; i++)
		values[i] = smbrdma_specs[i].initial;

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left) {
		if (nla_type(attr) == SMBRDMA_A_CONFIG_RESET) {
			mask |= BIT_ULL(nla_get_u32(attr));
			continue;
		}
		err = take_values(attr, values, &mask, info->extack);
		if (err)
			return err;
	}
	if (!mask && info->genlhdr->cmd == SMBRDMA_CMD_SETTINGS_RESET)
		mask = U64_MAX;
	if (!mask)
		return 0;

	mutex_lock(&change_lock);
	smbrdma_settings_write(values, mask);
	smbrdma_multicast(NULL, SMBRDMA_GROUP_SETTINGS, SMBRDMA_CMD_SETTINGS_NTF, fill_settings,
			  NULL);
	mutex_unlock(&change_lock);

	if (mask & BIT_ULL(SMBRDMA_SETTING_TOS))
		smbrdma_endpoints_refresh();
	return 0;
}
