// SPDX-License-Identifier: GPL-2.0
/* The cure for each reason for which a connection fails. */
#include <linux/smbrdma.h>
#include <string.h>

#include "cures.h"
#include "gateway/smb2/end.h"

#define LOSSY_NETWORK \
	"check that both ends and the switches agree on the MTU, and on flow control for 'tos'"
#define ADAPTER_MESSAGES "look for the adapter's messages in 'dmesg' on both hosts"

static const struct {
	bool is_refusal;
	const char *cure;
} faults[SMBRDMA_NR_REASONS] = {
	[SMBRDMA_REASON_NOT_ALLOWED] = { true,
					 "if that client is yours, add its network to the listener's 'allow' and run 'smbdirectctl reload'" },
	[SMBRDMA_REASON_ADDRESS_MISMATCH] = { true,
					      "make the client use the address of its RDMA interface, with no NAT on the way" },
	[SMBRDMA_REASON_MTU_MISMATCH] = { true,
					  "give the interfaces of both ends the same MTU, with 'ip link set INTERFACE mtu SIZE'" },
	[SMBRDMA_REASON_BACKLOG_FULL] = { true,
					  "check that the listener's owner is not stopped or overloaded" },
	[SMBRDMA_REASON_CONNECTION_LIMIT] = { true,
					      "run 'smbdirectctl config set max-connections N'" },
	[SMBRDMA_REASON_PEER_LIMIT] = { true,
					"run 'smbdirectctl config set max-connections-per-peer N'" },
	[SMBRDMA_REASON_HANDSHAKE_LIMIT] = { true,
					     "run 'smbdirectctl config set max-handshakes N'" },
	[SMBRDMA_REASON_MEMORY_LIMIT] = { true, "run 'smbdirectctl config set max-memory SIZE'" },
	[SMBRDMA_REASON_NO_RESOURCES] = { false,
					  "free memory, or lower receive-credits and send-credits" },
	[SMBRDMA_REASON_UNSUPPORTED_DEVICE] = { true,
						"use a device that 'smbdirectctl device list' shows as capable" },
	[SMBRDMA_REASON_NO_ROUTE] = { false,
				      "check with 'ip route get PEER' that the route leaves by an RDMA interface" },
	[SMBRDMA_REASON_UNREACHABLE] = { false,
					 "check the peer's RDMA port, and that UDP port 4791 passes for RoCE; a cluster's failover causes this too" },
	[SMBRDMA_REASON_REJECTED] = { false,
				      "on the server, 'smbdirectctl status' shows whether it listens, and why it refused" },
	[SMBRDMA_REASON_NEGOTIATE_TIMEOUT] = { false, LOSSY_NETWORK },
	[SMBRDMA_REASON_KEEPALIVE_TIMEOUT] = { false,
					       "unless the peer was switched off, " LOSSY_NETWORK },
	[SMBRDMA_REASON_PEER_LOST] = { false, "unless the peer was switched off, " LOSSY_NETWORK },
	[SMBRDMA_REASON_CREDIT_TIMEOUT] = { false,
					    "find out why the peer stopped reading, or raise credit-timeout" },
	[SMBRDMA_REASON_BAD_SEND_SIZE] = { false,
					   "run 'smbdirectctl config reset max-receive-size'" },
	[SMBRDMA_REASON_MESSAGE_TOO_LARGE] = { false,
					       "run 'smbdirectctl config reset max-fragmented-size'" },
	[SMBRDMA_REASON_NEGOTIATE_REFUSED] = { false,
					       "keep max-send-size at 8136 or less, which Windows requires" },
	[SMBRDMA_REASON_DEVICE_REMOVED] = { false,
					    "see in 'dmesg' why the device went, and load its driver again" },
	[SMBRDMA_REASON_ADDRESS_CHANGED] = { false,
					     "find what moved the address, such as a bond's failover, with 'ip monitor'; if it is CTDB, see the check 'clustering'" },
	[SMBRDMA_REASON_CONNECT_FAILED] = { false, ADAPTER_MESSAGES },
	[SMBRDMA_REASON_CLOSE_TIMEOUT] = { false, "find out why the peer stopped reading" },
	[SMBRDMA_REASON_REMOTE_ERROR] = { false, ADAPTER_MESSAGES },
	[SMBRDMA_REASON_QUEUE_ERROR] = { false, ADAPTER_MESSAGES },
};

bool reason_is_refusal(unsigned int reason)
{
	return reason < SMBRDMA_NR_REASONS && faults[reason].is_refusal;
}

const char *cure_for_reason(unsigned int reason)
{
	if (reason < SMBRDMA_NR_REASONS && faults[reason].cure)
		return faults[reason].cure;
	if (gateway_reason_of(reason) != GATEWAY_REASON_TRANSPORT_FAILED)
		return gateway_reason_cure(gateway_reason_of(reason));
	return "the peer broke the rules of SMB Direct; see its log, and update its software";
}

const char *cure_for_gateway_fault(const char *reason, const char *cure)
{
	/* The daemon's own cure for a failed hand-off is to run doctor. */
	if (!strcmp(reason, gateway_reason_name(GATEWAY_REASON_HAND_OFF_FAILED)))
		return "have Samba run with the hand-off library, by 'smbdirectctl setup --allow NETWORK --restart', or set 'hand-off = auto' to relay instead";
	return cure;
}
