#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The programs and the module in examples/.
#
# runs-on: 6.12/rxe latest/rxe debug/rxe
# quick: whole
# needs: examples example-module-KERNEL
source "$(dirname "$0")/lib/smb.sh"

# serve PROGRAM ADDRESS PORT: sets "server" to its process.
serve()
{
	spawn /dev/stderr "$examples/$1" "$2" "$3"
	server=$!
	wait_until 60 rdma_listens "$3"
}

echo_returns_each_message()
{
	local long

	printf -v long '%0100000d' 7
	serve echo_server "$1" 7001
	expect_eq "$("$examples/echo_client" "$1" 7001 one "$long")" "one"$'\n'"$long"
	wait "$server"
}

placement_changes_the_clients_memory()
{
	serve placement_server "$SMBRDMA_ADDR4" 7002
	expect_eq "$("$examples/placement_client" "$SMBRDMA_ADDR4" 7002 'by rdma')" 'BY RDMA'
	wait "$server"
}

module_hears_its_greeting()
{
	serve echo_server "$SMBRDMA_ADDR4" 7003
	insmod "$SMBRDMA_BUILD/smbrdma_hello.ko" address="$SMBRDMA_ADDR4" port=7003
	rmmod smbrdma_hello
	expect_match "$(dmesg | tail)" 'the server said: hello from the kernel'
	wait "$server"
}

require_device
examples=${SMBRDMA_BUILD:-}/../examples
[[ -d $examples ]] || skip_all 'needs the built examples: set SMBRDMA_BUILD'
run_cases "echo_returns_each_message $SMBRDMA_ADDR4" "echo_returns_each_message $SMBRDMA_ADDR6" \
	placement_changes_the_clients_memory module_hears_its_greeting
