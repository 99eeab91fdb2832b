// SPDX-License-Identifier: GPL-2.0
/*
 * A socket's parameters. cifs and ksmbd always pass a full set, of which most are compiled
 * in. The host's settings win over those, and lose to what an administrator has changed.
 */
#include <linux/sizes.h>

#include "internal.h"

static_assert(sizeof(struct smbdirect_socket_parameters) == 64,
	      "this kernel has socket parameters that the drop-in does not know");

/**
 * struct tunable - a parameter that an administrator can change
 * @name: as it is known there
 * @value: what the caller passed; 0 if it has no use for it
 * @usual: what it passes if nobody has changed it
 * @setting: the setting that it overrides
 */
struct tunable {
	const char *name;
	u64 value;
	u64 usual;
	enum smbrdma_setting setting;
};

static int apply(struct smbrdma_options *options, const struct tunable *tunable)
{
	if (!tunable->value || tunable->value == tunable->usual)
		return 0;
	if (tunable->value <= U32_MAX &&
	    !smbrdma_options_set(options, tunable->setting, tunable->value))
		return 0;

	pr_err_ratelimited("%s is out of range; see \"smbdirectctl config\"\n", tunable->name);
	return -EINVAL;
}

int smbdirect_socket_set_initial_parameters(struct smbdirect_socket *socket,
					    const struct smbdirect_socket_parameters *wanted)
{
	const struct tunable tunables[] = {
		{ "smbd_receive_credit_max", wanted->recv_credit_max, 255,
		  SMBRDMA_SETTING_RECEIVE_CREDITS },
		{ "smbd_send_credit_target", wanted->send_credit_target, 255,
		  SMBRDMA_SETTING_SEND_CREDITS },
		{ "smbd_max_send_size", wanted->max_send_size, 1364,
		  SMBRDMA_SETTING_MAX_SEND_SIZE },
		{ "smbd_max_receive_size", wanted->max_recv_size, 1364,
		  SMBRDMA_SETTING_MAX_RECEIVE_SIZE },
		{ "smbd_max_fragmented_recv_size", wanted->max_fragmented_recv_size, 173910,
		  SMBRDMA_SETTING_MAX_FRAGMENTED_SIZE },
		{ "smbd_keep_alive_interval", wanted->keepalive_interval_msec, 120 * MSEC_PER_SEC,
		  SMBRDMA_SETTING_KEEPALIVE_INTERVAL },
		{ "smbd_max_frmr_depth", (u64)wanted->max_frmr_depth * PAGE_SIZE, 2048 * PAGE_SIZE,
		  SMBRDMA_SETTING_MAX_READ_WRITE_SIZE },
		{ "smbd max io size", wanted->max_read_write_size, SZ_8M,
		  SMBRDMA_SETTING_MAX_READ_WRITE_SIZE },
	};
	int error = 0;

	if (wanted->flags &
	    ~(SMBDIRECT_FLAG_PORT_RANGE_ONLY_IB | SMBDIRECT_FLAG_PORT_RANGE_ONLY_IW))
		return -EINVAL;
	if (wanted->flags & SMBDIRECT_FLAG_PORT_RANGE_ONLY_IB)
		socket->params.flags |= SMBRDMA_NO_IWARP;
	if (wanted->flags & SMBDIRECT_FLAG_PORT_RANGE_ONLY_IW)
		socket->params.flags |= SMBRDMA_ONLY_IWARP;

	socket->limits = *wanted;
	for (int i = 0; !error && i < ARRAY_SIZE(tunables); i++)
		error = apply(&socket->params.options, &tunables[i]);
	return error;
}
EXPORT_SYMBOL_NS_GPL(smbdirect_socket_set_initial_parameters, "SMBDIRECT");

/* Replaces the sizes that were asked for with those of the new connection. */
void limits_update(struct smbdirect_socket *socket)
{
	struct smbdirect_socket_parameters *limits = &socket->limits;
	struct smbrdma_info info;

	smbrdma_get_info(socket->conn, &info);
	limits->max_send_size = info.send_size;
	limits->max_recv_size = info.receive_size;
	limits->max_fragmented_send_size = info.max_send_message;
	limits->max_fragmented_recv_size = info.max_receive_message;
	limits->max_read_write_size = info.max_read_write_size;
	/* cifs sends one descriptor for each request. */
	if (socket->is_client)
		limits->max_read_write_size = min(info.max_read_write_size, info.max_region_size);
	limits->max_frmr_depth = limits->max_read_write_size / PAGE_SIZE + 1;
}

const struct smbdirect_socket_parameters *smbdirect_socket_get_current_parameters(
	struct smbdirect_socket *socket)
{
	return &socket->limits;
}
EXPORT_SYMBOL_NS_GPL(smbdirect_socket_get_current_parameters, "SMBDIRECT");

/* The transport chooses where it polls, and each call here knows how it may allocate. */
int smbdirect_socket_set_kernel_settings(struct smbdirect_socket *socket,
					 enum ib_poll_context context, gfp_t gfp)
{
	return 0;
}
EXPORT_SYMBOL_NS_GPL(smbdirect_socket_set_kernel_settings, "SMBDIRECT");

/* The transport has tracepoints in place of a debug log, so the callbacks are never called. */
void smbdirect_socket_set_logging(struct smbdirect_socket *socket, void *context,
				  bool (*wanted)(struct smbdirect_socket *, void *, unsigned int,
						 unsigned int),
				  void (*print)(struct smbdirect_socket *, const char *,
						unsigned int, void *, unsigned int, unsigned int,
						struct va_format *))
{
}
EXPORT_SYMBOL_NS_GPL(smbdirect_socket_set_logging, "SMBDIRECT");

/* For /proc/fs/cifs/DebugData */
void smbdirect_connection_legacy_debug_proc_show(struct smbdirect_socket *socket,
						 unsigned int threshold, struct seq_file *out)
{
	struct smbrdma_info info;

	if (!socket || !socket->conn)
		return;

	smbrdma_get_info(socket->conn, &info);
	seq_printf(out, "\nSMB Direct on smbrdma: see \"smbdirectctl conn show %llu\"", info.id);
	seq_printf(out, "\nrdma_readwrite_threshold: %u", threshold);
}
EXPORT_SYMBOL_NS_GPL(smbdirect_connection_legacy_debug_proc_show, "SMBDIRECT");
