#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Every client with ksmbd on our adapter.
# quick: whole
# needs: adapters-KERNEL
source "$(dirname "$0")/lib/interop.sh"

SERVER_MODULE=smbrdma

our_cifs_encrypted()
{
	use_module cifs ours
	smb_mount rdma,seal
	expect_traffic inline $((2 * SAMPLE_SIZE)) copy_through_mount
}

require_adapters
make_sample
use_module ksmbd ours
ksmbd_start
connector_start
run_clients our_cifs_encrypted
