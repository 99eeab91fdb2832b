// SPDX-License-Identifier: GPL-2.0
/* setsockopt() and getsockopt(). */
#include <linux/in6.h>
#include <linux/slab.h>
#include <linux/tcp.h>

#include "host/address.h"
#include "host/settings.h"
#include "socket.h"

/* The flag of struct smbrdma_params that an option stands for, or 0 */
static unsigned int flag_of(struct sock *sk, int level, int name)
{
	if (level == SOL_IPV6 && name == IPV6_V6ONLY && sk->sk_family == AF_INET6)
		return SMBRDMA_V6ONLY;
	if (level == SOL_SMBRDMA && name == SMBRDMA_SO_STANDARD_PORT)
		return SMBRDMA_STANDARD_PORT;
	if (level == SOL_SMBRDMA && name == SMBRDMA_SO_FREEBIND)
		return SMBRDMA_FREEBIND;
	return 0;
}

/* No frame ever waits for a later one, so TCP_NODELAY is on whatever is asked. */
static bool is_no_delay(int level, int name)
{
	return level == SOL_TCP && name == TCP_NODELAY;
}

/* Whether the option is IP's name for the setting "tos" */
static bool is_traffic_class(struct sock *sk, int level, int name)
{
	return (level == SOL_IP && name == IP_TOS) ||
	       (level == SOL_IPV6 && name == IPV6_TCLASS && sk->sk_family == AF_INET6);
}

static int get_optval_u32(u32 *number, sockptr_t value, unsigned int length)
{
	if (length < sizeof(*number))
		return -EINVAL;
	return copy_from_sockptr(number, value, sizeof(*number)) ? -EFAULT : 0;
}

static int check_unbound(struct smbrdma_sock *ssk)
{
	if (ssk->conn)
		return -EISCONN;
	return list_empty(&ssk->bound) ? 0 : -EINVAL;
}

static int set_flag(struct smbrdma_sock *ssk, unsigned int flag, sockptr_t value,
		    unsigned int length)
{
	u32 on;
	int err = get_optval_u32(&on, value, length) ?: check_unbound(ssk);

	if (!err)
		ssk->params.flags = (ssk->params.flags & ~flag) | (on ? flag : 0);
	return err;
}

static int set_setting(struct smbrdma_sock *ssk, int setting, sockptr_t value, unsigned int length)
{
	u32 number;
	int err = get_optval_u32(&number, value, length);

	if (err)
		return err;
	if (ssk->conn)
		return -EISCONN;
	if (ssk->listener &&
	    (setting == SMBRDMA_SETTING_PORT || setting == SMBRDMA_SETTING_IWARP_PORT))
		return -EINVAL;

	err = smbrdma_options_set(&ssk->params.options, setting, number);
	if (!err && ssk->listener)
		smbrdma_listener_update(ssk->listener, &ssk->params.options, ssk->backlog);
	return err;
}

/* @text is zeroed, so the value need not be terminated. */
static int get_optval_string(char *text, size_t size, sockptr_t value, unsigned int length)
{
	if (length > size)
		return -EINVAL;
	if (copy_from_sockptr(text, value, length))
		return -EFAULT;
	return strnlen(text, size) < size ? 0 : -EINVAL;
}

static int set_device_name(struct smbrdma_sock *ssk, sockptr_t value, unsigned int length)
{
	char name[SMBRDMA_DEVICE_NAME_SIZE] = "";
	int err = check_unbound(ssk) ?: get_optval_string(name, sizeof(name), value, length);

	if (!err)
		strscpy_pad(ssk->params.device, name, sizeof(ssk->params.device));
	return err;
}

static int set_label(struct smbrdma_conn *conn, sockptr_t value, unsigned int length)
{
	char label[SMBRDMA_LABEL_SIZE] = "";
	int err = conn ? get_optval_string(label, sizeof(label), value, length) : -ENOTCONN;

	if (!err)
		smbrdma_conn_set_label(conn, label);
	return err;
}

static int set_allow(struct smbrdma_sock *ssk, sockptr_t value, unsigned int length)
{
	unsigned int count = length / sizeof(struct smbrdma_network);
	struct smbrdma_network *allow = NULL;
	int err = 0;

	if (length % sizeof(*allow) || count > SMBRDMA_MAX_NETWORKS)
		return -EINVAL;
	if (count)
		allow = memdup_sockptr(value, length);
	if (IS_ERR(allow))
		return PTR_ERR(allow);

	if (!smbrdma_networks_valid(allow, count))
		err = -EINVAL;
	else if (ssk->listener)
		err = smbrdma_listener_allow(ssk->listener, allow, count);
	if (!err) {
		swap(ssk->allow, allow);
		ssk->nr_allow = count;
	}
	kfree(allow);
	return err;
}

static int set_relay(struct smbrdma_conn *conn, sockptr_t value, unsigned int length)
{
	struct smbrdma_address relay;

	if (!conn)
		return -ENOTCONN;
	if (length != sizeof(relay))
		return -EINVAL;
	if (copy_from_sockptr(&relay, value, sizeof(relay)))
		return -EFAULT;
	if (relay.family && relay.family != AF_INET && relay.family != AF_INET6)
		return -EINVAL;

	smbrdma_conn_set_relay(conn, &relay);
	return 0;
}

static int set_charge(struct smbrdma_sock *ssk, sockptr_t value, unsigned int length)
{
	struct smbrdma_charge charge;
	enum smbrdma_need need;

	if (!ssk->conn)
		return -ENOTCONN;
	if (length != sizeof(charge))
		return -EINVAL;
	if (copy_from_sockptr(&charge, value, sizeof(charge)))
		return -EFAULT;
	if (charge.flags & ~SMBRDMA_CHARGE_NEEDED || charge.reserved || charge.bytes > SZ_1G)
		return -EINVAL;

	need = charge.flags & SMBRDMA_CHARGE_NEEDED ? SMBRDMA_FOR_PROGRESS : SMBRDMA_FOR_SPEED;
	if (charge.bytes <= max_t(size_t, ssk->charge, SMBRDMA_OWNER_SHARE))
		smbrdma_conn_charge(ssk->conn, charge.bytes - ssk->charge);
	else if (!smbrdma_conn_borrow(ssk->conn, charge.bytes - ssk->charge, need))
		return -ENOBUFS;
	ssk->charge = charge.bytes;
	return 0;
}

static int set_short_writes(struct smbrdma_sock *ssk, sockptr_t value, unsigned int length)
{
	u32 on;
	int err = ssk->conn ? get_optval_u32(&on, value, length) : -ENOTCONN;

	if (err || on > SMBRDMA_SHORT_WRITES_ALWAYS)
		return err ?: -EINVAL;

	WRITE_ONCE(ssk->writer.short_writes, on);
	smbrdma_conn_set_frugal(ssk->conn, on == SMBRDMA_SHORT_WRITES_ALWAYS);
	return 0;
}

static bool is_for_smb2(struct smbrdma_sock *ssk)
{
	return ssk->accepts_smb2 || smbrdma_sock_is_smb2(ssk);
}

static int write_option(struct smbrdma_sock *ssk, int level, int name, sockptr_t value,
			unsigned int length)
{
	unsigned int flag = flag_of(&ssk->inet.sk, level, name);
	u32 number;

	lockdep_assert_held(&ssk->inet.sk.sk_lock);

	if (flag)
		return set_flag(ssk, flag, value, length);
	if (is_no_delay(level, name) ||
	    (is_for_smb2(ssk) && smbrdma_tcp_option_ignored(level, name)))
		return get_optval_u32(&number, value, length);
	if (is_traffic_class(&ssk->inet.sk, level, name))
		return set_setting(ssk, SMBRDMA_SETTING_TOS, value, length);
	if (level != SOL_SMBRDMA)
		return -ENOPROTOOPT;
	if (smbrdma_setting_is_option(name))
		return set_setting(ssk, name, value, length);

	switch (name) {
	case SMBRDMA_SO_DEVICE:
		return set_device_name(ssk, value, length);
	case SMBRDMA_SO_ALLOW:
		return set_allow(ssk, value, length);
	case SMBRDMA_SO_RELAY:
		return set_relay(ssk->conn, value, length);
	case SMBRDMA_SO_SMB2:
		return get_optval_u32(&number, value, length) ?: smbrdma_sock_set_smb2(ssk, number);
	case SMBRDMA_SO_LABEL:
		return set_label(ssk->conn, value, length);
	case SMBRDMA_SO_CHARGE:
		return set_charge(ssk, value, length);
	case SMBRDMA_SO_SHORT_WRITES:
		return set_short_writes(ssk, value, length);
	default:
		return -ENOPROTOOPT;
	}
}

int smbrdma_sock_setsockopt(struct socket *sock, int level, int name, sockptr_t value,
			    unsigned int length)
{
	int err;

	if (level == SOL_SOCKET)
		return smbrdma_sock_set_generic(sock, name, value, length);

	lock_sock(sock->sk);
	err = write_option(smbrdma_sk(sock->sk), level, name, value, length);
	release_sock(sock->sk);
	return err;
}

/* Where getsockopt() puts its answer */
struct optval {
	char __user *value;
	int __user *length;
	int room;
};

/* A short buffer gets the first part, so that structures can grow in later releases. */
static int put_optval(const struct optval *optval, const void *data, int size)
{
	size = min(size, optval->room);
	if (copy_to_user(optval->value, data, size) || put_user(size, optval->length))
		return -EFAULT;
	return 0;
}

static int put_optval_u32(const struct optval *optval, u32 number)
{
	return optval->room < sizeof(number) ? -EINVAL :
					       put_optval(optval, &number, sizeof(number));
}

static noinline_for_stack int get_setting(struct smbrdma_sock *ssk, int setting,
					  const struct optval *optval)
{
	struct smbrdma_options options = ssk->params.options;

	if (ssk->conn)
		options = *smbrdma_conn_options(ssk->conn);
	else
		smbrdma_options_resolve(&options);
	return put_optval_u32(optval, options.value[setting]);
}

static int get_device_name(struct smbrdma_sock *ssk, const struct optval *optval)
{
	/* hardened usercopy forbids copying from the socket's slab */
	char name[SMBRDMA_DEVICE_NAME_SIZE];

	return put_optval(optval, name, strscpy(name, ssk->params.device, sizeof(name)) + 1);
}

static noinline_for_stack int get_status(struct smbrdma_conn *conn, int name,
					 const struct optval *optval)
{
	struct smbrdma_snapshot snapshot;

	if (!conn)
		return -ENOTCONN;

	smbrdma_conn_snapshot(conn, &snapshot);
	if (name == SMBRDMA_SO_INFO)
		return put_optval(optval, &snapshot.info, sizeof(snapshot.info));
	if (name == SMBRDMA_SO_RELAY)
		return put_optval(optval, &snapshot.relay, sizeof(snapshot.relay));
	if (name == SMBRDMA_SO_LABEL)
		return put_optval(optval, snapshot.label, strlen(snapshot.label) + 1);
	return put_optval(optval, snapshot.stats.counters, sizeof(snapshot.stats.counters));
}

static noinline_for_stack int get_tcp_info(struct smbrdma_sock *ssk, const struct optval *optval)
{
	struct tcp_info info;

	smbrdma_sock_tcp_info(ssk, &info);
	return put_optval(optval, &info, sizeof(info));
}

static int read_option(struct smbrdma_sock *ssk, int level, int name, const struct optval *optval)
{
	unsigned int flag = flag_of(&ssk->inet.sk, level, name);

	lockdep_assert_held(&ssk->inet.sk.sk_lock);

	if (flag)
		return put_optval_u32(optval, !!(ssk->params.flags & flag));
	if (is_no_delay(level, name))
		return put_optval_u32(optval, 1);
	if (is_traffic_class(&ssk->inet.sk, level, name))
		return get_setting(ssk, SMBRDMA_SETTING_TOS, optval);
	if (level == SOL_TCP && name == TCP_INFO && smbrdma_sock_is_smb2(ssk))
		return get_tcp_info(ssk, optval);
	if (level != SOL_SMBRDMA)
		return -ENOPROTOOPT;
	if (smbrdma_setting_is_option(name))
		return get_setting(ssk, name, optval);

	switch (name) {
	case SMBRDMA_SO_DEVICE:
		return get_device_name(ssk, optval);
	case SMBRDMA_SO_ALLOW:
		return put_optval(optval, ssk->allow, ssk->nr_allow * sizeof(*ssk->allow));
	case SMBRDMA_SO_SMB2:
		return put_optval_u32(optval, is_for_smb2(ssk));
	case SMBRDMA_SO_CHARGE:
		return put_optval(optval, &(struct smbrdma_charge){ .bytes = ssk->charge },
				  sizeof(struct smbrdma_charge));
	case SMBRDMA_SO_SHORT_WRITES:
		return put_optval_u32(optval, ssk->writer.short_writes);
	case SMBRDMA_SO_LABEL:
	case SMBRDMA_SO_INFO:
	case SMBRDMA_SO_COUNTERS:
	case SMBRDMA_SO_RELAY:
		return get_status(ssk->conn, name, optval);
	default:
		return -ENOPROTOOPT;
	}
}

int smbrdma_sock_getsockopt(struct socket *sock, int level, int name, char __user *value,
			    int __user *length)
{
	struct optval optval = { .value = value, .length = length };
	int err;

	if (get_user(optval.room, length))
		return -EFAULT;
	if (optval.room < 0)
		return -EINVAL;

	lock_sock(sock->sk);
	err = read_option(smbrdma_sk(sock->sk), level, name, &optval);
	release_sock(sock->sk);
	return err;
}
