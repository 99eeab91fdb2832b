# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Faults in Linux 6.12 that would fail our tests, mended in the copies that
# guests run. A script that sources this makes MENDS an input of its entry.

# shellcheck disable=SC2034 # for the caller
MENDS=$(<"${BASH_SOURCE[0]}")

# mend_siw_accept SIW_DIRECTORY
# siw answers a connection request before it watches the socket, and never reads
# a first message that comes in between: one connection in fifty, in one guest.
mend_siw_accept()
{
	local watch='if (!wait_for_peer_rts) siw_qp_socket_assoc(cep, qp);'

	sed -i "/^int siw_accept(/,/^}/s/^.*= siw_send_mpareqrep(/$watch\\n&/" "$1/siw_cm.c"
	grep -qF "$watch" "$1/siw_cm.c"
}

# mend_siw_locking SIW_DIRECTORY
# siw's socket callbacks take their lock with soft interrupts on. lockdep would
# report that, and check nothing more.
mend_siw_locking()
{
	sed -i -E 's/\b(read_(un)?lock)\(&sk->sk_callback_lock/\1_bh(\&sk->sk_callback_lock/' \
		"$1"/siw_{cm,qp}.c
}

# mend_siw_unwinding SIW_DIRECTORY
# After a failed allocation, siw frees a QP's read queue twice, and a region's
# page list not at all.
mend_siw_unwinding()
{
	sed -i '/^static int siw_qp_readq_init(/,/^}/{/vfree(qp->irq);/d}' "$1/siw_qp.c"
	sed -i '/^struct ib_mr \*siw_alloc_mr(/,/^}/s/siw_mr_drop_mem(mr);/& else kfree(pbl);/' \
		"$1/siw_verbs.c"
}

# mend_cifs_unmount CIFS_DIRECTORY
# cifs can free a connection's rdma_cm ID ahead of a work item that uses it, and
# then oopses at an unmount.
mend_cifs_unmount()
{
	local wait='disable_work_sync(\&info->disconnect_work);'

	sed -i "/^void smbd_destroy(/,/^}/s/^.*ib_drain_qp(/$wait\\n&/" "$1/smbdirect.c"
	grep -q "$wait" "$1/smbdirect.c"
}

# mend_full_receive_queues SMB_DIRECTORY
# cifs and ksmbd leave no room for the request that drains a receive queue, and
# the kernel warns if the queue has yet to be flushed by then.
mend_full_receive_queues()
{
	local file

	for file in "$1"/{client/smbdirect.c,server/transport_rdma.c}; do
		sed -i -E '/max_recv_wr =|IB_POLL_/s/recv_credit_max/& + 1/' "$file"
		(($(grep -c 'recv_credit_max + 1[,;]' "$file") >= 2))
	done
}
