// SPDX-License-Identifier: GPL-2.0
// sources: ctl/lib/*.c
/* The counters of drivers that no guest has, from imitations of their sysfs and netlink replies. */
#include <errno.h>
#include <ftw.h>
#include <net/if.h>
#include <netlink/genl/genl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <cmocka.h>
#include <linux/dcbnl.h>
#include <linux/ethtool_netlink.h>
#include <linux/rtnetlink.h>

#include "lib/pause_frames.h"
#include "lib/port_counters.h"
#include "lib/util.h"

#define ABSENT UINT64_MAX
#define PORT_1 "ports/1/hw_counters"

static char device[32];

static int make_device(void **state __always_unused)
{
	snprintf(device, sizeof(device), "/tmp/port_counters.XXXXXX");
	return mkdtemp(device) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status __always_unused,
			int type __always_unused, struct FTW *walk __always_unused)
{
	return remove(path);
}

static int remove_device(void **state __always_unused)
{
	return nftw(device, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* After @directory come pairs of a file's name and its line, then NULL. */
static void put_files(const char *directory, ...)
{
	const char *name;
	va_list args;

	va_start(args, directory);
	while ((name = va_arg(args, const char *))) {
		char *path = text_format("%s/%s/%s", device, directory, name);
		FILE *file;

		for (char *slash = path + strlen(device); slash; slash = strchr(slash + 1, '/')) {
			*slash = '\0';
			mkdir(path, 0700);
			*slash = '/';
		}
		file = checked(fopen(path, "we"));
		fprintf(file, "%s\n", va_arg(args, const char *));
		fclose(file);
		free(path);
	}
	va_end(args);
}

static void expect_port(uint32_t number, uint32_t transport,
			const uint64_t expected[NR_PORT_COUNTERS])
{
	const struct port_record port = { .number = number, .transport = transport };
	struct port_counters counters;

	memset(&counters, 1, sizeof(counters));
	port_counters_read_at(device, &port, &counters);
	for (int kind = 0; kind < NR_PORT_COUNTERS; kind++) {
		assert_int_equal(counters.offered[kind], expected[kind] != ABSENT);
		assert_int_equal(counters.value[kind], counters.offered[kind] ? expected[kind] : 0);
	}
}

#define EXPECT(number, transport, ...) \
	expect_port(number, SMBRDMA_TRANSPORT_##transport, (const uint64_t[]){ __VA_ARGS__ })

static void mlx5_sums_each_kind(void **state __always_unused)
{
	put_files(PORT_1, "local_ack_timeout_err", "1", "roce_adp_retrans", "5000000000",
		  "packet_seq_err", "1", "implied_nak_seq_err", "2", "out_of_sequence", "4",
		  "duplicate_request", "8", "rnr_nak_retry_err", "16", "out_of_buffer", "32",
		  "np_cnp_sent", "64", "rp_cnp_handled", "128", "rp_cnp_ignored", "256",
		  "rx_write_requests", "999", "lifespan", "10", NULL);
	put_files("ports/1/counters", "port_xmit_wait", "77", NULL);
	EXPECT(1, INFINIBAND, 5000000001, 15, 48, 448, 77);
	EXPECT(1, ROCE, 5000000001, 15, 48, 448, ABSENT);
}

static void ports_count_apart_from_their_device(void **state __always_unused)
{
	put_files("hw_counters", "sq_num_to", "3", "rq_num_rnr", "3", NULL);
	put_files(PORT_1, "sq_num_to", "1", NULL);
	put_files("ports/2/hw_counters", "sq_num_to", "0", NULL);
	EXPECT(1, ROCE, 1, ABSENT, ABSENT, ABSENT, ABSENT);
	EXPECT(2, ROCE, 0, ABSENT, ABSENT, ABSENT, ABSENT);
}

static void cxgb4_counts_for_the_whole_device(void **state __always_unused)
{
	put_files("hw_counters", "ip4RetransSegs", "3", "ip6RetransSegs", "4", NULL);
	EXPECT(2, IWARP, 7, ABSENT, ABSENT, ABSENT, ABSENT);
}

static void an_unreadable_part_withholds_its_kind(void **state __always_unused)
{
	put_files(PORT_1, "to_retransmits", "9", "seq_err_naks_rcvd", "1", "oos_drop_count", "",
		  "dup_req", "2", NULL);
	put_files("ports/1/counters", "port_xmit_wait", "N/A (no PMA)", NULL);
	EXPECT(1, INFINIBAND, 9, ABSENT, ABSENT, ABSENT, ABSENT);
}

static void a_removed_device_offers_nothing(void **state __always_unused)
{
	EXPECT(1, INFINIBAND, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT);
}

static void link_pauses_add_both_directions(void **state __always_unused)
{
	struct nl_msg *reply = checked(nlmsg_alloc());
	uint64_t frames = 100;
	struct nlattr *stats;

	genlmsg_put(reply, 0, 0, GENL_MIN_ID, 0, 0, ETHTOOL_MSG_PAUSE_GET_REPLY, 1);
	nla_put_u8(reply, ETHTOOL_A_PAUSE_RX, 1);
	assert_int_equal(pause_frames_add_link(nlmsg_hdr(reply), &frames), -EOPNOTSUPP);
	stats = nla_nest_start(reply, ETHTOOL_A_PAUSE_STATS | NLA_F_NESTED);
	nla_put_u64(reply, ETHTOOL_A_PAUSE_STAT_TX_FRAMES, 1);
	nla_put_u64(reply, ETHTOOL_A_PAUSE_STAT_RX_FRAMES, 20);
	nla_nest_end(reply, stats);
	assert_int_equal(pause_frames_add_link(nlmsg_hdr(reply), &frames), 0);
	assert_int_equal(frames, 121);
	nlmsg_free(reply);
}

static void priority_pauses_add_all_priorities(void **state __always_unused)
{
	const struct ieee_pfc pfc = { .requests = { [0] = 1, [3] = 2 }, .indications[7] = 40 };
	struct dcbmsg header = { .cmd = DCB_CMD_IEEE_GET };
	struct nl_msg *reply = checked(nlmsg_alloc_simple(RTM_GETDCB, 0));
	uint64_t frames = 100;
	struct nlattr *ieee;

	nlmsg_append(reply, &header, sizeof(header), NLMSG_ALIGNTO);
	nla_put_string(reply, DCB_ATTR_IFNAME, "eth0");
	assert_int_equal(pause_frames_add_priorities(nlmsg_hdr(reply), &frames), -EOPNOTSUPP);
	ieee = nla_nest_start(reply, DCB_ATTR_IEEE);
	nla_put(reply, DCB_ATTR_IEEE_PFC, sizeof(pfc), &pfc);
	nla_nest_end(reply, ieee);
	assert_int_equal(pause_frames_add_priorities(nlmsg_hdr(reply), &frames), 0);
	assert_int_equal(frames, 143);
	nlmsg_free(reply);
}

/* A request that the kernel could not parse would get another error. */
static void the_kernel_says_that_loopback_counts_no_pauses(void **state __always_unused)
{
	uint64_t frames = 5;

	assert_int_equal(pause_frames_read(if_nametoindex("lo"), &frames), -EOPNOTSUPP);
	assert_int_equal(frames, 5);
}

#define device_test(name) cmocka_unit_test_setup_teardown(name, make_device, remove_device)

int main(void)
{
	const struct CMUnitTest tests[] = {
		device_test(mlx5_sums_each_kind),
		device_test(ports_count_apart_from_their_device),
		device_test(cxgb4_counts_for_the_whole_device),
		device_test(an_unreadable_part_withholds_its_kind),
		device_test(a_removed_device_offers_nothing),
		cmocka_unit_test(link_pauses_add_both_directions),
		cmocka_unit_test(priority_pauses_add_all_priorities),
		cmocka_unit_test(the_kernel_says_that_loopback_counts_no_pauses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
