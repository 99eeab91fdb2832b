// SPDX-License-Identifier: GPL-2.0
/*
 * Greets echo_server as it loads, and logs the reply:
 *
 *	insmod smbrdma_hello.ko address=192.0.2.1 port=7000
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/inet.h>
#include <linux/module.h>
#include <net/net_namespace.h>
#include <net/smbrdma.h>

#define TIMEOUT (30 * HZ)

static char *address = "";
module_param(address, charp, 0444);
MODULE_PARM_DESC(address, "The server's IPv4 address");

static ushort port = 7000;
module_param(port, ushort, 0444);
MODULE_PARM_DESC(port, "The server's port");

static int greet(struct smbrdma_conn *conn)
{
	char greeting[] = "hello from the kernel";
	char frame[SMBRDMA_PREFIX_SIZE + sizeof(greeting)];
	struct kvec out = { greeting, sizeof(greeting) }, in = { frame, sizeof(frame) };
	struct iov_iter iter;
	struct smbrdma_message message = { .pieces = &iter, .nr_pieces = 1, .gfp = GFP_KERNEL };
	ssize_t result;

	/* A message is sent without its prefix, and received with it. */
	iov_iter_kvec(&iter, WRITE, &out, 1, out.iov_len);
	result = smbrdma_send(conn, &message);
	if (result)
		return result;

	iov_iter_kvec(&iter, READ, &in, 1, in.iov_len);
	result = smbrdma_recv(conn, &iter, NULL, MSG_WAITALL, TIMEOUT);
	if (result != sizeof(frame))
		return result < 0 ? result : -EPROTO;
	pr_info("the server said: %.*s\n", (int)sizeof(greeting), frame + SMBRDMA_PREFIX_SIZE);
	return 0;
}

static int __init hello_init(void)
{
	struct smbrdma_params params = { .net = &init_net, .owner = KBUILD_MODNAME };
	struct smbrdma_address server = { .family = AF_INET, .port = port };
	struct smbrdma_conn *conn;
	int err;

	if (!in4_pton(address, -1, server.addr, -1, NULL))
		return -EINVAL;
	conn = smbrdma_connect(&params, &server);
	if (IS_ERR(conn))
		return PTR_ERR(conn);
	err = smbrdma_wait_established(conn, TIMEOUT) ?: greet(conn);
	smbrdma_release(conn);
	return err;
}
module_init(hello_init);

static void __exit hello_exit(void)
{
}
module_exit(hello_exit);

MODULE_DESCRIPTION("A minimal user of the SMB Direct kernel API");
MODULE_LICENSE("GPL");
