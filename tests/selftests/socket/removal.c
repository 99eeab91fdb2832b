// SPDX-License-Identifier: GPL-2.0
/* A device, an address or the module goes away under open sockets. */
#include "module.h"
#include "suite.h"

SUITE(removal)

static union address spare_address(void)
{
	spare_netdev_add();
	spare_device_add();
	return address_of(SPARE_ADDR4, fresh_port());
}

/* Both ends are on the device, and the one that goes first disconnects the other. */
static void expect_removed(struct pair pair)
{
	unsigned int client = await_end(pair.client), server = await_end(pair.server);

	if (client != SMBRDMA_REASON_DEVICE_REMOVED && server != SMBRDMA_REASON_DEVICE_REMOVED)
		die("they ended with %s and %s", reason_name(client), reason_name(server));
}

TEST_F(removal, idle)
{
	union address address = spare_address();
	int listener = listen_on(address, NULL);
	struct pair pair = pair_through(listener, address), other = pair_new();
	struct buffer buffer = buffer_new(pair.client, 100);
	struct region region = region_new(buffer, 0, 100, REMOTE_ACCESS);
	int unaccepted = connect_to(address, NULL);

	send_frame(pair.server, 10, 1);
	await(pair.client, POLLIN);
	spare_device_delete();
	expect_removed(pair);
	await_end(unaccepted);
	expect_frame(pair.client, 10, 1);
	expect_end_reported(pair.client, sock_info(pair.client).reason);
	expect_end_reported(pair.server, sock_info(pair.server).reason);
	EXPECT_EQ(-1, write(pair.client, new_frame(1, 0), 5));
	MUST(deregister(pair.client, region.handle));
	MUST(remove_buffer(pair.client, buffer.handle));
	expect_exchange(other);

	EXPECT_EQ(0, host_endpoints(address));
	spare_device_add();
	WAIT_UNTIL(host_endpoints(address) == 1);
	pair_through(listener, address);
}

TEST_F(removal, connecting)
{
	int fd;

	spare_address();
	fd = start_connect(spare_silent_address(), NULL);
	WAIT_UNTIL(sock_info(fd).device[0]);
	spare_device_delete();
	EXPECT_TRUE(await(fd, POLLOUT) & POLLERR);
	EXPECT_EQ(ENODEV, get_option(fd, SOL_SOCKET, SO_ERROR));
	EXPECT_END(fd, DEVICE_REMOVED);
}

/* Sends, registers and reads until the connection ends. */
static pid_t keep_busy(struct pair pair)
{
	pid_t pid = fork_child();
	struct buffer local, remote;
	struct smbrdma_descriptor list[32];
	uint8_t *frame = new_frame(30000, 1);
	uint8_t *seen = map_memory(30004);

	if (pid)
		return pid;
	local = buffer_new(pair.server, 64 * KIB);
	remote = buffer_new(pair.client, 64 * KIB);
	for (uint64_t seed = 0;; seed++) {
		struct smbrdma_register_req offer = {
			remote.handle,
			SMBRDMA_REMOTE_READ,
			0,
			remote.length,
			(uintptr_t)list,
			32,
			0,
		};
		struct smbrdma_transfer_req request;

		fill_pattern(remote.data, remote.length, seed);
		if (ioctl(pair.client, SMBRDMA_IOC_REGISTER, &offer))
			break;
		request = transfer_of(local, 0, local.length,
				      (struct region){ 0, offer.count, list });
		if (write(pair.client, frame, 30004) < 0 ||
		    ioctl(pair.server, SMBRDMA_IOC_READ, &request) ||
		    await_completion(pair.server).error ||
		    recv(pair.server, seen, 30004, MSG_WAITALL) != 30004)
			break;
		expect_pattern(local.data, local.length, seed);
		expect_bytes(seen, frame, 30004);
		MUST(deregister(pair.client, offer.handle));
	}
	await_end(pair.client);
	_exit(0);
}

TEST_F(removal, busy_then_unload)
{
	pid_t lister = host_keep_listing();
	union address address = spare_address();
	int listener = listen_on(address, NULL);
	struct pair pairs[2];
	pid_t workers[2];

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		pairs[i] = pair_through(listener, address);
		workers[i] = keep_busy(pairs[i]);
		WAIT_UNTIL(COUNTER(pairs[i].server, RDMA_READS) >= 2);
	}
	spare_device_delete();
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		join_child(workers[i]);
		expect_removed(pairs[i]);
	}
	close(listener);
	pair_close(pairs[0]);
	close(pairs[1].client);
	MUST_FAIL(module_try_unload(), EWOULDBLOCK);
	close(pairs[1].server);
	module_unload();
	MUST_FAIL(socket(AF_INET, SOCK_STREAM, IPPROTO_SMBRDMA), EPROTONOSUPPORT);
	kill_child(lister);
}

TEST_F(removal, interface_deleted_while_busy)
{
	struct pair pair = pair_at(spare_address(), NULL, NULL);
	pid_t worker = keep_busy(pair);

	WAIT_UNTIL(COUNTER(pair.server, RDMA_READS) >= 2);
	shell("ip link del %s", SPARE_NETDEV);
	join_child(worker);
	await_end(pair.server);
	WAIT_UNTIL(access("/sys/class/infiniband/" SPARE_DEVICE, F_OK));
}

TEST_F(removal, address_removed_under_a_connection)
{
	const struct override *watchful = OPTIONS(SET(KEEPALIVE_INTERVAL, 2000),
						  SET(KEEPALIVE_TIMEOUT, 2000));
	struct pair pair = pair_at(spare_address(), watchful, watchful), other = pair_new();

	shell("ip address del %s/24 dev %s", SPARE_ADDR4, SPARE_NETDEV);
	EXPECT_EQ(SMBRDMA_REASON_ADDRESS_CHANGED, await_end(pair.server));
	await_end(pair.client);
	expect_exchange(other);
	expect_exchange(pair_new());
}

TEST_F(removal, ipv6_address_removed_under_a_connection)
{
	union address address = address_of(SPARE_ADDR6, fresh_port());
	int listener = listen_on(address_of("::", address_port(&address)), NULL);
	struct pair pair;

	spare_address();
	shell("ip address add %s/64 dev %s nodad", SPARE_ADDR6, SPARE_NETDEV);
	WAIT_UNTIL(host_endpoints(address) == 1);
	pair = pair_through(listener, address);
	/* An accepted connection needs no listener. */
	close(listener);
	shell("ip address del %s/64 dev %s", SPARE_ADDR6, SPARE_NETDEV);
	EXPECT_EQ(SMBRDMA_REASON_ADDRESS_CHANGED, await_end(pair.server));
}

TEST_F(removal, address_removed_from_only_one_interface)
{
	struct pair pair = pair_at(spare_address(), NULL, NULL);

	shell("ip address add %s/32 dev lo", SPARE_ADDR4);
	shell("ip address del %s/32 dev lo", SPARE_ADDR4);
	shell("sleep 1");
	expect_exchange(pair);

	shell("ip address add %s/32 dev lo", SPARE_ADDR4);
	shell("ip address del %s/24 dev %s", SPARE_ADDR4, SPARE_NETDEV);
	EXPECT_EQ(SMBRDMA_REASON_ADDRESS_CHANGED, await_end(pair.server));
	shell("ip address del %s/32 dev lo", SPARE_ADDR4);
}
