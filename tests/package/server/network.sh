#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# eth0 stands for the RDMA adapter, and eth1 carries the test's commands.
set -e

modprobe -a virtio_net rdma_rxe
ip -batch - <<-EOF
	link set eth0 mtu 9000 up
	link set eth1 up
	address add 192.0.2.1/24 dev eth0
	address add 203.0.113.1/24 dev eth1
EOF
rdma link add rxe_eth0 type rxe netdev eth0
