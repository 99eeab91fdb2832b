// SPDX-License-Identifier: GPL-2.0
/* The daemon's choice between handing over and relaying, and what it knows afterwards. */
#include <sys/resource.h>

#include "mode.h"

SUITE(handing)

static bool is_handed_over(struct pair pair)
{
	return get_option(pair.server, SOL_SOCKET, SO_PROTOCOL) == IPPROTO_SMBRDMA;
}

static void expect_logged(const char *pattern)
{
	shell("grep -q '%s' %s/log", pattern, rig.directory);
}

static void restart_daemon(int signal)
{
	MUST(kill(rig.pid, signal));
	MUST(waitpid(rig.pid, NULL, 0));
	rig_launch();
}

static void replace_server(const char *host, bool both_versions)
{
	union address address = address_of(host, address_port(&rig.back));

	close(rig.listener);
	rig.listener = tcp_new(address.any.sa_family);
	if (address.any.sa_family == AF_INET6)
		MUST(set_option(rig.listener, IPPROTO_IPV6, IPV6_V6ONLY, !both_versions));
	MUST(bind(rig.listener, &address.any, address_length(&address)));
	MUST(listen(rig.listener, 16));
}

TEST_F(handing, is_counted_and_needs_no_rule)
{
	struct pair pair = start_listener(), other = rig_connect(NULL);

	CHECK(is_handed_over(pair));
	WAIT_UNTIL(rig_number("handed-over") == 2);
	CHECK_EQ(rig_number("connections"), 2);
	CHECK_EQ(rig_number("counters/requests"), 1);
	CHECK_EQ(rig_number("counters/replies"), 2);
	shell("! ip rule show priority 1 | grep .");
	shell("smbdirectctl conn show %llu --json | jq -e '.served == \"hand-off\" and .section == \"mock\" and .owner.pid == %d' >/dev/null",
	      sock_info(pair.server).id, getpid());

	close(pair.client);
	close(other.server);
	WAIT_UNTIL(rig_number("connections") == 0);
	CHECK_EQ(rig_number("ends/client-closed"), 1);
	CHECK_EQ(rig_number("ends/server-closed"), 1);
	CHECK_EQ(rig_number("counters/handed-over"), 2);
	CHECK_EQ(rig_number("counters/replies"), 2);
	CHECK_EQ(rig_number("memory"), 0);
}

TEST_F(handing, finds_the_listener_that_tcp_would)
{
	rig_start_listener(AF_INET, "");
	replace_server("0.0.0.0", false);
	expect_echo(rig_connect(NULL));
	replace_server("::", true);
	expect_echo(rig_connect(NULL));

	replace_server("::", false);
	expect_turned_away();
	expect_fault("hand-off-failed", "no server on 127.0.0.1.*doctor");
	replace_server("127.0.0.2", false);
	expect_turned_away();
	WAIT_UNTIL(rig_number("ends/hand-off-failed") == 2);
	CHECK_EQ(rig_number("counters/fallbacks"), 0);
}

TEST_F(handing, no_always_relays)
{
	struct pair pair;

	rig_start_listener(AF_INET, "hand-off = no");
	pair = rig_connect(NULL);
	CHECK(!is_handed_over(pair));
	expect_echo(pair);
	CHECK_EQ(rig_number("counters/fallbacks"), 0);
}

TEST_F(handing, auto_relays_what_the_server_cannot_take)
{
	struct rlimit limit, tight;
	struct pair pair;

	rig_start_listener(AF_INET, "hand-off = auto");
	pair.client = rig_dial(NULL);
	add_negotiate(&sent, 1);
	transmit(pair.client);

	/* Leave room for the channel to the daemon, but not for what arrives on it. */
	MUST(getrlimit(RLIMIT_NOFILE, &limit));
	tight = (struct rlimit){ MUST(dup(0)) + 1, limit.rlim_max };
	close(tight.rlim_cur - 1);
	MUST(setrlimit(RLIMIT_NOFILE, &tight));
	pair.server = sock_accept(rig.listener);
	MUST(setrlimit(RLIMIT_NOFILE, &limit));

	CHECK(!is_handed_over(pair));
	add_negotiate(&wanted, 1);
	expect_wanted(pair.server);
	expect_echo(pair);
	CHECK_EQ(rig_number("counters/fallbacks"), 1);
	CHECK_EQ(rig_number("connections"), 1);
	expect_logged("relaying, since .* could not take the socket: Too many open files");
	shell("smbdirectctl doctor --json --skip samba,forward | grep -q 'limit on open files'");
	CHECK(is_handed_over(rig_connect(NULL)));
}

TEST_F(handing, auto_trusts_only_root)
{
	struct sockaddr_un path;
	int impostor;

	rig_start_listener(AF_INET, "hand-off = auto");
	path = hand_off_path();
	MUST(unlink(path.sun_path));
	impostor = MUST(socket(AF_UNIX, SOCK_SEQPACKET, 0));
	MUST(bind(impostor, (struct sockaddr *)&path, sizeof(path)));
	MUST(seteuid(65534));
	MUST(listen(impostor, 1));
	MUST(seteuid(0));

	CHECK(!is_handed_over(rig_connect(NULL)));
	expect_logged("relaying, since .* belongs to user 65534");
	CHECK_EQ(recv(MUST(accept(impostor, NULL, NULL)), &path, 1, 0), 0);
}

TEST_F(handing, client_may_leave_before_the_server_answers)
{
	int client;

	rig_start_listener(AF_INET, "");
	client = rig_dial(NULL);
	await(rig.listener, POLLIN);
	close(client);
	WAIT_UNTIL(rig_number("ends/client-closed") == 1);
	CHECK_EQ(rig_number("connections"), 0);
	expect_closed(sock_accept(rig.listener));
	expect_echo(rig_connect(NULL));
}

TEST_F(handing, client_may_leave_before_the_daemon_accepts)
{
	int client;

	rig_start_listener(AF_INET, "");
	MUST(kill(rig.pid, SIGSTOP));
	client = rig_dial(NULL);
	add_negotiate(&sent, 1);
	transmit(client);
	close(client);
	shell("until smbdirectctl conn list --json | jq -e 'length == 0' >/dev/null; do sleep 0.1; done");
	MUST(kill(rig.pid, SIGCONT));
	WAIT_UNTIL(rig_number("ends/client-closed") == 1);
	CHECK_EQ(rig_number("connections"), 0);
	expect_echo(rig_connect(NULL));
}

TEST_F(handing, refusal_by_the_server_is_named)
{
	struct pair pair;

	rig_start_listener(AF_INET, "");
	pair = rig_connect(NULL);
	MUST(write(pair.server, "\x83\0\0\1\x81", 5));
	close(pair.server);
	expect_closed(pair.client);
	expect_fault("server-refused", "hosts allow");
}

TEST_F(handing, connection_outlives_the_daemon)
{
	struct pair pair = start_listener();
	struct io io = io_new(pair.client, READ, 1, MIB);

	for (int kills = 0; kills < 2; kills++) {
		io_ask(pair, &io, RDMA);
		restart_daemon(kills ? SIGKILL : SIGTERM);
		io_answer(pair, &io, io.length);
		CHECK_EQ(rig_number("connections"), 1);
		CHECK_EQ(rig_number("handed-over"), 1);
		WAIT_UNTIL(rig_number("counters/placed-read-bytes") == (kills + 1) * MIB);
	}

	shell("smbdirectctl reload >/dev/null");
	expect_echo(pair);
	rig_configure_listener("198.51.100.0/24", "");
	shell("smbdirectctl reload >/dev/null");
	EXPECT_END(pair.server, KILLED);
	WAIT_UNTIL(rig_number("ends/reconfigured") == 1);
	CHECK_EQ(rig_number("connections"), 0);
}

TEST_F(handing, restart_closes_only_its_own_excluded_connections)
{
	struct pair foreign = start_listener(), pair;

	/* A second daemon, whose section has the same name */
	pair = start_listener();
	rig_configure("");
	restart_daemon(SIGTERM);
	EXPECT_END(pair.server, KILLED);
	expect_logged("listener mock. has gone");
	expect_echo(foreign);
}
