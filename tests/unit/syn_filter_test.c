// SPDX-License-Identifier: GPL-2.0
// The filter with which a connector holds a client off, on a socket of the test's own.
// sources: ctl/daemon/syn_filter.c ctl/lib/*.c
#include <poll.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmocka.h>

#include "daemon/syn_filter.h"
#include "lib/socket.h"

static bool connects(const struct smbrdma_address *server, int patience_msec)
{
	struct error error;
	struct pollfd client = { socket_connect_tcp(server, &error), POLLOUT, 0 };
	bool connected;

	assert_true(client.fd >= 0);
	connected = poll(&client, 1, patience_msec) == 1 && client.revents == POLLOUT;
	close(client.fd);
	return connected;
}

static void only_listed_clients_are_ignored(void **state)
{
	struct smbrdma_address server = { .family = AF_INET, .addr = { 127, 0, 0, 1 } };
	const struct smbrdma_address clients[] = { { .family = AF_INET, .addr = { 127, 0, 0, 2 } },
						   server };
	struct error error;
	int listener = socket_listen_tcp(&server, &error);

	(void)state;
	assert_true(listener >= 0);
	server = socket_local_address(listener);
	syn_filter_set(listener, clients, 1);
	assert_true(connects(&server, 10000));
	syn_filter_set(listener, clients, 2);
	assert_false(connects(&server, 200));
	syn_filter_set(listener, clients, 0);
	assert_true(connects(&server, 10000));
	close(listener);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(only_listed_clients_are_ignored) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
