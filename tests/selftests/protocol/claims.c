// SPDX-License-Identifier: GPL-2.0
/*
 * The module's check of a peer's address as a connection arrives ([MS-SMBD] 3.1.7.2, which
 * requires none). On RoCE, the sender of a CM request writes its own IP address into it.
 * librdmacm always writes the true one, so these cases build the request themselves.
 */
#include <endian.h>

#include "peer.h"
#include "suite.h"

#define MANAGEMENT_QP 1
#define MANAGEMENT_QKEY 0x80010000
#define METHOD_SEND 3
#define CM_CLASS 7
#define CM_REQUEST 0x10
#define IP_SERVICE_BASE (RDMA_PS_TCP << 16)
/* The bit to flip for a false address in the same subnet, which the RDMA core would accept */
#define NEIGHBOUR htobe32(1 << 4)

/* The fields that matter in InfiniBand's REQ, and the IP addresses that follow it */
struct cm_request {
	uint8_t base_version, class, class_version, method;
	uint8_t transaction[12];
	__be16 attribute;
	uint8_t modifier[6];
	__be32 communication_id;
	uint8_t unused0[4];
	__be64 service;
	uint8_t unused1[16];
	__be32 qp_and_resources;
	uint8_t unused2[12];
	__be16 partition;
	uint8_t mtu;
	uint8_t unused3[5];
	union ibv_gid sender_gid;
	union ibv_gid receiver_gid;
	uint8_t unused4[5];
	uint8_t hop_limit;
	uint8_t unused5[47];
	uint8_t ip_version;
	__be16 sender_port;
	__be32 sender_ip[4];
	__be32 receiver_ip[4];
	uint8_t unused6[56];
};

_Static_assert(sizeof(struct cm_request) == 256, "the size of a management datagram");

SUITE(claims)

/* A datagram endpoint, with a route to the device's own address */
static struct rdma_cm_id *datagram_endpoint(union address address)
{
	struct ibv_qp_init_attr queue = { .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_UD };
	struct rdma_cm_id *id;

	MUST(rdma_create_id(NULL, &id, NULL, RDMA_PS_UDP));
	MUST(rdma_resolve_addr(id, NULL, &address.any, patience_msec()));
	MUST(rdma_create_qp(id, NULL, &queue));
	return id;
}

static int gid_index(struct rdma_cm_id *id, const union ibv_gid *wanted)
{
	union ibv_gid gid;

	for (int index = 0;; index++) {
		CHECK_EQ(ibv_query_gid(id->verbs, id->port_num, index, &gid), 0);
		if (!memcmp(&gid, wanted, sizeof(gid)))
			return index;
	}
}

static void request_as(__be32 claimed, union address address)
{
	struct rdma_cm_id *id = datagram_endpoint(address);
	union ibv_gid gid = id->route.addr.addr.ibaddr.sgid;
	struct cm_request request = {
		.base_version = 1,
		.class = CM_CLASS,
		.class_version = 2,
		.method = METHOD_SEND,
		.attribute = htobe16(CM_REQUEST),
		.communication_id = claimed,
		.service = htobe64(IP_SERVICE_BASE + address_port(&address)),
		.qp_and_resources = htobe32(id->qp->qp_num << 8),
		.partition = 0xffff,
		.mtu = IBV_MTU_1024 << 4,
		.sender_gid = gid,
		.receiver_gid = gid,
		.hop_limit = 64,
		.ip_version = 4 << 4,
		.sender_port = htobe16(1),
		.sender_ip[3] = claimed,
		.receiver_ip[3] = address.in.sin_addr.s_addr,
	};
	struct ibv_ah_attr path = {
		.grh = { .dgid = gid, .sgid_index = gid_index(id, &gid), .hop_limit = 64 },
		.is_global = 1,
		.port_num = id->port_num,
	};
	struct ibv_mr *mr = ibv_reg_mr(id->pd, &request, sizeof(request), 0);
	struct ibv_sge sge = { (uintptr_t)&request, sizeof(request), mr ? mr->lkey : 0 };
	struct ibv_send_wr *bad, send = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.ud = { ibv_create_ah(id->pd, &path), MANAGEMENT_QP, MANAGEMENT_QKEY },
	};
	struct ibv_wc completion;

	CHECK(mr && send.wr.ud.ah);
	CHECK_EQ(ibv_post_send(id->qp, &send, &bad), 0);
	WAIT_UNTIL(ibv_poll_cq(id->send_cq, 1, &completion));
	CHECK_EQ(completion.status, IBV_WC_SUCCESS);
}

TEST_F(claims, allowed_address_cannot_be_borrowed)
{
	union address address = device_address(AF_INET, fresh_port());
	__be32 own = address.in.sin_addr.s_addr, other = own ^ NEIGHBOUR;
	struct smbrdma_network only_other = { .family = AF_INET, .prefix_length = 32 };
	int listener = listen_on(address, NULL);

	memcpy(only_other.addr, &other, sizeof(other));
	MUST(setsockopt(listener, SOL_SMBRDMA, SMBRDMA_SO_ALLOW, &only_other, sizeof(only_other)));
	if (on_iwarp()) {
		/* On iWARP the address is the TCP connection's, so there is none to forge. */
		EXPECT_EQ(NULL, link_connect(address, NULL));
	} else {
		request_as(other, address);
		WAIT_UNTIL(ENDED(ADDRESS_MISMATCH) == 1);
		request_as(own, address);
	}
	WAIT_UNTIL(ENDED(NOT_ALLOWED) == 1);
	EXPECT_EQ(self->before.stats.handshakes, host_stats().handshakes);
}
