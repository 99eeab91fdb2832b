// SPDX-License-Identifier: GPL-2.0
/*
 * Writing "CASE ADDRESS CREDITS FLAGS" to the parameter "run" runs a case, and
 * fails if it does. Writing an interface's name to "capable" succeeds if it can
 * do SMB Direct. The kernel serialises writes to a module's parameters.
 */
#include <linux/inet.h>
#include <linux/module.h>
#include <linux/netdevice.h>
#include <linux/nsproxy.h>

#include "test.h"

#define CASE(name)                 \
	{                          \
#name, test_##name \
	}

static const struct test_case {
	const char *name;
	void (*run)(struct pair *pair);
} cases[] = {
	CASE(copied_pieces),
	CASE(lent_pieces),
	CASE(lent_until_abort),
	CASE(concurrent_senders),
	CASE(paced_send),
	CASE(refused_sends),
	CASE(receive_modes),
	CASE(notify),
	CASE(blocking_transfers),
	CASE(ahead_transfers),
	CASE(asynchronous_transfers),
	CASE(scattered_memory),
	CASE(single_descriptor),
	CASE(registration_outlives_release),
};

static atomic_t failures;

bool test_expect(bool condition, const char *text, const char *function, int line)
{
	if (!condition) {
		pr_err(KBUILD_MODNAME ": %s:%d: not true: %s\n", function, line, text);
		atomic_inc(&failures);
	}
	return condition;
}

static const struct test_case *find_case(const char *name)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(cases); i++)
		if (!strcmp(name, cases[i].name))
			return &cases[i];
	return NULL;
}

static int run_case(const char *value, const struct kernel_param *param)
{
	static u16 port = 19000;
	struct smbrdma_address address = { .family = AF_INET, .port = port++ };
	const struct test_case *test;
	unsigned int credits, flags;
	char name[64], host[16];
	struct pair *pair;

	if (sscanf(value, "%63s %15s %u %u", name, host, &credits, &flags) != 4)
		return -EINVAL;
	test = find_case(name);
	if (!test || !in4_pton(host, -1, address.addr, -1, NULL))
		return -EINVAL;

	atomic_set(&failures, 0);
	pair = pair_open(&address, credits, flags);
	if (IS_ERR(pair))
		return PTR_ERR(pair);
	test->run(pair);
	pair_close(pair);
	return atomic_read(&failures) ? -EIO : 0;
}

static int ask_capable(const char *value, const struct kernel_param *param)
{
	struct net_device *netdev;
	char name[IFNAMSIZ];
	bool capable;

	strscpy(name, value, sizeof(name));
	netdev = dev_get_by_name(current->nsproxy->net_ns, strim(name));
	if (!netdev)
		return -ENODEV;
	capable = smbrdma_netdev_capable(netdev);
	dev_put(netdev);
	return capable ? 0 : -EOPNOTSUPP;
}

static const struct kernel_param_ops run_ops = { .set = run_case };
static const struct kernel_param_ops capable_ops = { .set = ask_capable };

module_param_cb(run, &run_ops, NULL, 0200);
module_param_cb(capable, &capable_ops, NULL, 0200);

MODULE_DESCRIPTION("Tests of the SMB Direct kernel API");
MODULE_LICENSE("GPL");
