#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Checks uapi/smbrdma.yaml against the headers.
source build/selftests/lib.sh

# compile_claims SED_SCRIPT: on the specification, edited so.
compile_claims()
{
	/usr/bin/python3 tests/unit/netlink_spec.py <(sed "$1" uapi/smbrdma.yaml) \
		uapi/linux/smbrdma_netlink.h >"$SCRATCH/claims.c" || fail 'cannot read the specification'
	gcc -Iuapi -fsyntax-only "$SCRATCH/claims.c"
}

specification_matches_headers()
{
	compile_claims ''
}

differences_are_noticed()
{
	local edit

	for edit in 's/name: backlog/name: back-log/' 's/max: 4096/max: 4097/' \
		'/name: stalled/d' '/- name: devices$/d' 's/connector, acceptor/acceptor, connector/'; do
		! compile_claims "$edit" 2>"$SCRATCH/errors" || fail "not noticed: $edit"
		expect_match "$(<"$SCRATCH/errors")" 'error'
	done
}

make_scratch
run_cases specification_matches_headers differences_are_noticed
