/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tracepoints. Their arguments are a released interface, and are only scalars
 * and uapi structures, so that BPF programs attach without the module's BTF.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM smbrdma

#if !defined(_SMBRDMA_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _SMBRDMA_TRACE_H

#include <linux/in6.h>
#include <linux/smbrdma.h>
#include <linux/tracepoint.h>

#include "address.h"

/* clang-format off */

/* Export the enums' values, so that perf can print their names. */
#undef SMBRDMA_SYMBOL
#define SMBRDMA_SYMBOL(value, name) TRACE_DEFINE_ENUM(value);

#define STATE_SYMBOL(id, name)		SMBRDMA_SYMBOL(SMBRDMA_STATE_##id, name)
#define ROLE_SYMBOL(id, name)		SMBRDMA_SYMBOL(SMBRDMA_ROLE_##id, name)
#define REASON_SYMBOL(id, name, ...)	SMBRDMA_SYMBOL(SMBRDMA_REASON_##id, name)
#define STALL_SYMBOL(id, name)		SMBRDMA_SYMBOL(SMBRDMA_STALL_##id, name)
#define OP_SYMBOL(id, name)		SMBRDMA_SYMBOL(SMBRDMA_OP_##id, name)
#define COMMAND_SYMBOL(id, name)	SMBRDMA_SYMBOL(SMBRDMA_COMMAND_##id, name)
#define KEEPALIVE_SYMBOL(id, name)	SMBRDMA_SYMBOL(SMBRDMA_KEEPALIVE_##id, name)
#define DEVICE_SYMBOL(id, name)		SMBRDMA_SYMBOL(SMBRDMA_DEVICE_##id, name)

SMBRDMA_STATES(STATE_SYMBOL)
SMBRDMA_ROLES(ROLE_SYMBOL)
SMBRDMA_REASONS(REASON_SYMBOL)
SMBRDMA_STALLS(STALL_SYMBOL)
SMBRDMA_OPS(OP_SYMBOL)
SMBRDMA_COMMANDS(COMMAND_SYMBOL)
SMBRDMA_KEEPALIVES(KEEPALIVE_SYMBOL)
SMBRDMA_DEVICE_EVENTS(DEVICE_SYMBOL)

#undef SMBRDMA_SYMBOL
#define SMBRDMA_SYMBOL(value, name) { value, name },

#define show_state(x)	__print_symbolic(x, SMBRDMA_STATES(STATE_SYMBOL) { -1, "?" })
#define show_role(x)	__print_symbolic(x, SMBRDMA_ROLES(ROLE_SYMBOL) { -1, "?" })
#define show_reason(x)	__print_symbolic(x, SMBRDMA_REASONS(REASON_SYMBOL) { -1, "?" })
#define show_stall(x)	__print_symbolic(x, SMBRDMA_STALLS(STALL_SYMBOL) { -1, "?" })
#define show_op(x)	__print_symbolic(x, SMBRDMA_OPS(OP_SYMBOL) { -1, "?" })
#define show_command(x)	__print_symbolic(x, SMBRDMA_COMMANDS(COMMAND_SYMBOL) { -1, "?" })
#define show_keepalive(x) \
	__print_symbolic(x, SMBRDMA_KEEPALIVES(KEEPALIVE_SYMBOL) { -1, "?" })
#define show_device_event(x) \
	__print_symbolic(x, SMBRDMA_DEVICE_EVENTS(DEVICE_SYMBOL) { -1, "?" })

/* The first event of every ID: a connection, or a request for one, has begun. */
TRACE_EVENT(smbrdma_conn_start,
	TP_PROTO(const struct smbrdma_info *info),
	TP_ARGS(info),
	TP_STRUCT__entry(
		__field(u64, conn)
		__field(u32, role)
		__array(u8, peer, sizeof(struct sockaddr_in6))
	),
	TP_fast_assign(
		__entry->conn = info->id;
		__entry->role = info->role;
		smbrdma_address_export(__entry->peer, &info->peer);
	),
	TP_printk("conn=%llu role=%s peer=%pISpc", __entry->conn,
		  show_role(__entry->role), __entry->peer)
);

TRACE_EVENT(smbrdma_conn_state,
	TP_PROTO(u64 conn, u32 from, u32 to, u32 reason),
	TP_ARGS(conn, from, to, reason),
	TP_STRUCT__entry(
		__field(u64, conn)
		__field(u32, from)
		__field(u32, to)
		__field(u32, reason)
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->from = from;
		__entry->to = to;
		__entry->reason = reason;
	),
	TP_printk("conn=%llu from=%s to=%s reason=%s", __entry->conn,
		  show_state(__entry->from), show_state(__entry->to),
		  show_reason(__entry->reason))
);

TRACE_EVENT(smbrdma_negotiated,
	TP_PROTO(const struct smbrdma_info *info),
	TP_ARGS(info),
	TP_STRUCT__entry(
		__field(u64, conn)
		__field(u32, send_size)
		__field(u32, receive_size)
		__field(u32, max_send_message)
		__field(u32, max_read_write_size)
		__field(u32, send_credits)
		__field(u32, receive_credits)
	),
	TP_fast_assign(
		__entry->conn = info->id;
		__entry->send_size = info->send_size;
		__entry->receive_size = info->receive_size;
		__entry->max_send_message = info->max_send_message;
		__entry->max_read_write_size = info->max_read_write_size;
		__entry->send_credits = info->send_credits;
		__entry->receive_credits = info->receive_credits;
	),
	TP_printk("conn=%llu send_size=%u receive_size=%u max_send_message=%u max_read_write_size=%u send_credits=%u receive_credits=%u",
		  __entry->conn, __entry->send_size, __entry->receive_size,
		  __entry->max_send_message, __entry->max_read_write_size,
		  __entry->send_credits, __entry->receive_credits)
);

/* The last event of every ID; counters are indexed by enum smbrdma_counter. */
TRACE_EVENT(smbrdma_conn_end,
	TP_PROTO(const struct smbrdma_info *info, const u64 *counters),
	TP_ARGS(info, counters),
	TP_STRUCT__entry(
		__field(u64, conn)
		__field(u64, nsec)
		__field(u64, bytes_out)
		__field(u64, bytes_in)
		__field(u32, reason)
		__array(u8, peer, sizeof(struct sockaddr_in6))
	),
	TP_fast_assign(
		__entry->conn = info->id;
		__entry->nsec = info->age_nsec;
		__entry->bytes_out = counters[SMBRDMA_COUNTER_BYTES_SENT] +
				     counters[SMBRDMA_COUNTER_RDMA_WRITE_BYTES];
		__entry->bytes_in = counters[SMBRDMA_COUNTER_BYTES_RECEIVED] +
				    counters[SMBRDMA_COUNTER_RDMA_READ_BYTES];
		__entry->reason = info->reason;
		smbrdma_address_export(__entry->peer, &info->peer);
	),
	TP_printk("conn=%llu peer=%pISpc nsec=%llu bytes_out=%llu bytes_in=%llu reason=%s",
		  __entry->conn, __entry->peer, __entry->nsec,
		  __entry->bytes_out, __entry->bytes_in,
		  show_reason(__entry->reason))
);

/*
 * One data transfer message: it spends one of its sender's credits and grants
 * some. The last two arguments are the credits of each end afterwards.
 */
DECLARE_EVENT_CLASS(smbrdma_fragment,
	TP_PROTO(u64 conn, u32 length, u32 remaining, u32 granted,
		 u32 send_credits, u32 receive_credits),
	TP_ARGS(conn, length, remaining, granted, send_credits, receive_credits),
	TP_STRUCT__entry(
		__field(u64, conn)
		__field(u32, length)
		__field(u32, remaining)
		__field(u32, granted)
		__field(u32, send_credits)
		__field(u32, receive_credits)
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->length = length;
		__entry->remaining = remaining;
		__entry->granted = granted;
		__entry->send_credits = send_credits;
		__entry->receive_credits = receive_credits;
	),
	TP_printk("conn=%llu length=%u remaining=%u granted=%u send_credits=%u receive_credits=%u",
		  __entry->conn, __entry->length, __entry->remaining,
		  __entry->granted, __entry->send_credits,
		  __entry->receive_credits)
);

DEFINE_EVENT(smbrdma_fragment, smbrdma_send,
	TP_PROTO(u64 conn, u32 length, u32 remaining, u32 granted,
		 u32 send_credits, u32 receive_credits),
	TP_ARGS(conn, length, remaining, granted, send_credits, receive_credits)
);

DEFINE_EVENT(smbrdma_fragment, smbrdma_receive,
	TP_PROTO(u64 conn, u32 length, u32 remaining, u32 granted,
		 u32 send_credits, u32 receive_credits),
	TP_ARGS(conn, length, remaining, granted, send_credits, receive_credits)
);

/* The number of credits that this end will leave with the peer has changed. */
TRACE_EVENT(smbrdma_window,
	TP_PROTO(u64 conn, u32 window),
	TP_ARGS(conn, window),
	TP_STRUCT__entry(
		__field(u64, conn)
		__field(u32, window)
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->window = window;
	),
	TP_printk("conn=%llu window=%u", __entry->conn, __entry->window)
);

/*
 * Stalls of different causes may overlap. pid is the thread whose work waits, or for a
 * slow reader the one that read last; it is seldom the current one. nsec is 0 at the
 * beginning. At the end it is the whole duration, even if tracing started later.
 */
DECLARE_EVENT_CLASS(smbrdma_stall,
	TP_PROTO(u64 conn, u32 cause, u32 pid, u64 nsec),
	TP_ARGS(conn, cause, pid, nsec),
	TP_STRUCT__entry(
		__field(u64, conn)
		__field(u64, nsec)
		__field(u32, cause)
		__field(u32, pid)
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->nsec = nsec;
		__entry->cause = cause;
		__entry->pid = pid;
	),
	TP_printk("conn=%llu cause=%s pid=%u nsec=%llu", __entry->conn,
		  show_stall(__entry->cause), __entry->pid, __entry->nsec)
);

DEFINE_EVENT(smbrdma_stall, smbrdma_stall_begin,
	TP_PROTO(u64 conn, u32 cause, u32 pid, u64 nsec),
	TP_ARGS(conn, cause, pid, nsec)
);

DEFINE_EVENT(smbrdma_stall, smbrdma_stall_end,
	TP_PROTO(u64 conn, u32 cause, u32 pid, u64 nsec),
	TP_ARGS(conn, cause, pid, nsec)
);

/* A transfer is one operation, however many work requests it takes. */
TRACE_EVENT(smbrdma_post,
	TP_PROTO(u64 conn, u32 op, u32 serial, u32 bytes),
	TP_ARGS(conn, op, serial, bytes),
	TP_STRUCT__entry(
		__field(u64, conn)
		__field(u32, op)
		__field(u32, serial)
		__field(u32, bytes)
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->op = op;
		__entry->serial = serial;
		__entry->bytes = bytes;
	),
	TP_printk("conn=%llu op=%s serial=%u bytes=%u", __entry->conn,
		  show_op(__entry->op), __entry->serial, __entry->bytes)
);

/*
 * error is 0 or a positive errno. nsec runs from the post, and is 0 if this
 * tracepoint was off then.
 */
TRACE_EVENT(smbrdma_complete,
	TP_PROTO(u64 conn, u32 op, u32 serial, u32 bytes, u32 error, u64 nsec),
	TP_ARGS(conn, op, serial, bytes, error, nsec),
	TP_STRUCT__entry(
		__field(u64, conn)
		__field(u64, nsec)
		__field(u32, op)
		__field(u32, serial)
		__field(u32, bytes)
		__field(u32, error)
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->nsec = nsec;
		__entry->op = op;
		__entry->serial = serial;
		__entry->bytes = bytes;
		__entry->error = error;
	),
	TP_printk("conn=%llu op=%s serial=%u bytes=%u error=%u nsec=%llu",
		  __entry->conn, show_op(__entry->op), __entry->serial,
		  __entry->bytes, __entry->error, __entry->nsec)
);

/*
 * An SMB2 request is done with; each comes here once. flags are of enum
 * smbrdma_request_flag. server_nsec is the part of nsec for which it waited for the
 * server program, and is 0 on a client.
 */
TRACE_EVENT(smbrdma_request,
	TP_PROTO(u64 conn, u32 command, u32 flags, u64 message_id, u32 status,
		 u32 bytes, u64 nsec, u64 server_nsec),
	TP_ARGS(conn, command, flags, message_id, status, bytes, nsec, server_nsec),
	TP_STRUCT__entry(
		__field(u64, conn)
		__field(u64, message_id)
		__field(u64, nsec)
		__field(u64, server_nsec)
		__field(u32, command)
		__field(u32, flags)
		__field(u32, status)
		__field(u32, bytes)
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->message_id = message_id;
		__entry->nsec = nsec;
		__entry->server_nsec = server_nsec;
		__entry->command = command;
		__entry->flags = flags;
		__entry->status = status;
		__entry->bytes = bytes;
	),
	TP_printk("conn=%llu command=%s flags=0x%x message_id=%llu status=0x%08x bytes=%u nsec=%llu server_nsec=%llu",
		  __entry->conn, show_command(__entry->command), __entry->flags,
		  __entry->message_id, __entry->status, __entry->bytes,
		  __entry->nsec, __entry->server_nsec)
);

/* An encrypted or compressed message; flags is SMBRDMA_REQUEST_SERVED or 0. */
TRACE_EVENT(smbrdma_opaque,
	TP_PROTO(u64 conn, u32 flags, u32 to_server),
	TP_ARGS(conn, flags, to_server),
	TP_STRUCT__entry(
		__field(u64, conn)
		__field(u32, flags)
		__field(u32, to_server)
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->flags = flags;
		__entry->to_server = to_server;
	),
	TP_printk("conn=%llu flags=0x%x to_server=%u", __entry->conn,
		  __entry->flags, __entry->to_server)
);

TRACE_EVENT(smbrdma_remote_invalidate,
	TP_PROTO(u64 conn, u32 token),
	TP_ARGS(conn, token),
	TP_STRUCT__entry(
		__field(u64, conn)
		__field(u32, token)
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->token = token;
	),
	TP_printk("conn=%llu token=0x%08x", __entry->conn, __entry->token)
);

TRACE_EVENT(smbrdma_keepalive,
	TP_PROTO(u64 conn, u32 event),
	TP_ARGS(conn, event),
	TP_STRUCT__entry(
		__field(u64, conn)
		__field(u32, event)
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->event = event;
	),
	TP_printk("conn=%llu event=%s", __entry->conn,
		  show_keepalive(__entry->event))
);

/* A malformed message; header points to its first min(length, 32) bytes. */
TRACE_EVENT(smbrdma_reject,
	TP_PROTO(u64 conn, u32 reason, u32 length, const u8 *header),
	TP_ARGS(conn, reason, length, header),
	TP_STRUCT__entry(
		__field(u64, conn)
		__field(u32, reason)
		__field(u32, length)
		__field(u32, kept)
		__array(u8, header, 32)
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->reason = reason;
		__entry->length = length;
		__entry->kept = min_t(u32, length, sizeof(__entry->header));
		memcpy_and_pad(__entry->header, sizeof(__entry->header), header,
			       __entry->kept, 0);
	),
	TP_printk("conn=%llu reason=%s length=%u header=%s", __entry->conn,
		  show_reason(__entry->reason), __entry->length,
		  __print_hex(__entry->header, __entry->kept))
);

DECLARE_EVENT_CLASS(smbrdma_status,
	TP_PROTO(u64 conn, u32 code, int detail),
	TP_ARGS(conn, code, detail),
	TP_STRUCT__entry(
		__field(u64, conn)
		__field(u32, code)
		__field(int, detail)
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->code = code;
		__entry->detail = detail;
	),
	TP_printk("conn=%llu code=%u detail=%d", __entry->conn, __entry->code,
		  __entry->detail)
);

/* enum rdma_cm_event_type, and the event's status */
DEFINE_EVENT(smbrdma_status, smbrdma_cm_event,
	TP_PROTO(u64 conn, u32 code, int detail),
	TP_ARGS(conn, code, detail)
);

/* enum ib_event_type, and 0 */
DEFINE_EVENT(smbrdma_status, smbrdma_qp_event,
	TP_PROTO(u64 conn, u32 code, int detail),
	TP_ARGS(conn, code, detail)
);

/* enum ib_wc_status other than a flush, and the vendor's error */
DEFINE_EVENT(smbrdma_status, smbrdma_work_error,
	TP_PROTO(u64 conn, u32 code, int detail),
	TP_ARGS(conn, code, detail)
);

/* name has SMBRDMA_DEVICE_NAME_SIZE bytes. */
TRACE_EVENT(smbrdma_device,
	TP_PROTO(u32 index, u32 event, const char *name),
	TP_ARGS(index, event, name),
	TP_STRUCT__entry(
		__field(u32, index)
		__field(u32, event)
		__array(char, name, SMBRDMA_DEVICE_NAME_SIZE)
	),
	TP_fast_assign(
		__entry->index = index;
		__entry->event = event;
		strscpy_pad(__entry->name, name, sizeof(__entry->name));
	),
	TP_printk("index=%u name=%s event=%s", __entry->index, __entry->name,
		  show_device_event(__entry->event))
);

/* A listener gained or lost an address; error is 0 or a positive errno. */
TRACE_EVENT(smbrdma_endpoint,
	TP_PROTO(u64 listener, const struct smbrdma_address *address, u32 added,
		 u32 error),
	TP_ARGS(listener, address, added, error),
	TP_STRUCT__entry(
		__field(u64, listener)
		__field(u32, added)
		__field(u32, error)
		__array(u8, address, sizeof(struct sockaddr_in6))
	),
	TP_fast_assign(
		__entry->listener = listener;
		__entry->added = added;
		__entry->error = error;
		smbrdma_address_export(__entry->address, address);
	),
	TP_printk("listener=%llu address=%pISpc added=%u error=%u",
		  __entry->listener, __entry->address, __entry->added,
		  __entry->error)
);

/* clang-format on */

#endif /* _SMBRDMA_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH host
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
