#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What shell selftests share. Source it, or run it to give a test a soft device
# on any machine that has the module:
#
#	./lib.sh rxe|siw COMMAND...

SELFTESTS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
PATH=$SELFTESTS:$PATH
# shellcheck source=/dev/null
source "$SELFTESTS/ktap_helpers.sh"

# wait_until SECONDS COMMAND...: polls until the command succeeds.
wait_until()
{
	local deadline=$((SECONDS + $1))
	shift

	until "$@"; do
		if ((SECONDS > deadline)); then
			echo "gave up waiting for: $*" >&2
			return 1
		fi
		sleep 0.1
	done
}

# fail MESSAGE...: ends the current case.
fail()
{
	echo "$*" >&2
	exit 1
}

# expect_eq ACTUAL EXPECTED [WHAT]
expect_eq()
{
	[[ $1 == "$2" ]] || fail "${3:-value} is '$1', not '$2'"
}

# expect_match TEXT REGEX [WHAT]
expect_match()
{
	[[ $1 =~ $2 ]] || fail "${3:-text} does not match '$2': $1"
}

# expect_fail COMMAND...: a command that is missing, or a grep that cannot search, proves nothing.
expect_fail()
{
	local status=0

	"$@" || status=$?
	((status != 0)) || fail "should have failed: $*"
	[[ $status != 127 && $1/$status != grep/2 ]] || fail "could not run: $*"
}

# expect_refusal REGEX COMMAND...: it fails, and what it prints says why.
expect_refusal()
{
	local output

	output=$(expect_fail "${@:2}" 2>&1) || fail "$output"
	expect_match "$output" "$1" "the refusal of '${*:2}'"
}

# defer COMMAND...: runs it when the current case, or else the script, ends.
defer()
{
	if [[ ${deferring_shell:-} != "$BASHPID" ]]; then
		deferring_shell=$BASHPID
		deferred=
		trap 'set +e; trap - ERR; eval "$deferred"' EXIT
	fi
	deferred="${*@Q}; $deferred"
}

# stop PID: ends a child and waits for it.
stop()
{
	kill "$1" 2>/dev/null || true
	wait "$1" 2>/dev/null || true
}

# spawn LOG COMMAND...: starts it in the background, as $!, and defers its end.
spawn()
{
	"${@:2}" </dev/null >>"$1" 2>&1 &
	defer stop $!
}

# write_file PATH TEXT: a redirection that can be deferred.
write_file()
{
	echo "$2" >"$1"
}

# Sets SCRATCH to a new directory, and defers its removal.
make_scratch()
{
	SCRATCH=$(mktemp -d)
	chmod 755 "$SCRATCH"
	defer rm -rf --one-file-system "$SCRATCH"
}

# run_cases CASE...: runs each, a function and its arguments, as one TAP result.
# A case is a subshell that fails with its first failing command, and skips by
# exiting with $KSFT_SKIP. CASES, a regular expression, selects among them.
run_cases()
{
	local case chosen=() output status

	for case; do
		[[ ! $case =~ ${CASES:-.} ]] || chosen+=("$case")
	done
	# Kept with the logs, so that a case that never ends can still be read.
	output=$(mktemp -p "${SMBRDMA_OUTPUT:-/tmp}" case.XXXXXX)
	defer rm -f "$output"
	ktap_print_header
	ktap_set_plan ${#chosen[@]}
	set +e
	for case in "${chosen[@]}"; do
		(
			set -eE -o pipefail
			trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: failed: $BASH_COMMAND" >&2' ERR
			$case
		) >>"$output" 2>&1
		status=$?
		sed 's/^/# /' "$output"
		: >"$output"
		case $status in
		0) ktap_test_pass "$case" ;;
		"$KSFT_SKIP") ktap_test_skip "$case" ;;
		*) ktap_test_fail "$case" ;;
		esac
	done
	ktap_finished
}

skip_all()
{
	ktap_print_header
	ktap_skip_all "$@"
	exit "$KSFT_SKIP"
}

require_module()
{
	((EUID == 0)) || skip_all 'needs root'
	[[ -d /sys/module/smbrdma ]] || modprobe -q smbrdma || skip_all 'needs the smbrdma module'
}

require_device()
{
	require_module
	[[ ${SMBRDMA_DEVICE:-} ]] || skip_all 'needs an RDMA device: run it through lib.sh'
}

require_peer()
{
	require_device
	[[ ${SMBRDMA_PEER_SHELL:-} ]] || skip_all 'needs a second machine: set SMBRDMA_PEER_SHELL'
}

require_commands()
{
	local command

	for command; do
		command -v "$command" >/dev/null || skip_all "needs $command"
	done
}

# on_peer COMMAND...: runs it on the second machine, where lib/smb.sh is loaded.
# It may be a function of the caller's. What it prints must be text.
on_peer()
{
	$SMBRDMA_PEER_SHELL "source ${SELFTESTS@Q}/lib/smb.sh; $(declare -f "$1" || :)
		${*@Q}"
}

# start_on_peer COMMAND...: as on_peer, but what the command defers waits until
# the caller ends. Its SCRATCH over there is PEER_SCRATCH.
start_on_peer()
{
	PEER_SCRATCH=$(on_peer mktemp -d) || return
	defer on_peer release_scratch "$PEER_SCRATCH"
	$SMBRDMA_PEER_SHELL "source ${SELFTESTS@Q}/lib/smb.sh; $(declare -f "$1" || :)
		hold_scratch $PEER_SCRATCH ${*@Q}"
}

# hold_scratch DIRECTORY COMMAND...: what start_on_peer runs on the second machine.
hold_scratch()
{
	SCRATCH=$1
	chmod 755 "$SCRATCH"
	mkfifo "$SCRATCH"/.{started,release}
	(
		set -e
		exec 3>"$SCRATCH/.started" 4<>"$SCRATCH/.release"
		defer rm -rf --one-file-system "$SCRATCH"
		"${@:2}" >&3 2>&3
		echo started >&3
		read -r <&4
	) </dev/null &>/dev/null &
	while read -r; do
		[[ $REPLY != started ]] || return 0
		echo "$REPLY" >&2
	done <"$SCRATCH/.started"
	return 1
}

release_scratch()
{
	[[ ! -p $1/.release ]] || echo 4<>"$1/.release" >&4
	wait_until 120 test ! -e "$1"
}

# True if the module has no connection, buffer or RDMA object left. It frees a protection domain
# after the objects in it, so checking for that covers them.
holds_nothing()
{
	[[ $(smbdirectctl status --json) == *'"connections":0,"handshakes":0,"memory":0,'* &&
		$(rdma resource show pd) != *'[smbrdma]'* ]]
}

# True once every rdma_cm ID is a listener's.
awaits_no_answer()
{
	[[ $(rdma resource show cm_id) != *'state CONNECT'* ]]
}

# unload MODULE: removes it, after the modules that use it.
unload()
{
	local user

	for user in "/sys/module/$1/holders"/*; do
		[[ ! -e $user ]] || unload "${user##*/}" || return
	done
	wait_until 60 rmmod "$1" 2>/dev/null
}

# has_gid DEVICE IPV4_ADDRESS
has_gid()
{
	local gid

	# shellcheck disable=SC2086 # split into octets
	printf -v gid 'ffff:%02x%02x:%02x%02x' ${2//./ }
	grep -qs "$gid\$" "/sys/class/infiniband/$1"/ports/1/gids/[0-7]
}

# Creates SMBRDMA_DEVICE, and returns when it can be used.
soft_device_add()
{
	rdma link add "$SMBRDMA_DEVICE" type "$SMBRDMA_DRIVER" netdev "$SMBRDMA_NETDEV" || return
	[[ $SMBRDMA_DRIVER != rxe ]] || wait_until 30 has_gid "$SMBRDMA_DEVICE" "$SMBRDMA_ADDR4" ||
		return
	chmod 666 /dev/infiniband/uverbs*
}

soft_device_del()
{
	rdma link del "$SMBRDMA_DEVICE"
}

# soft_device_setup rxe|siw
# Makes a soft device, on a new dummy interface unless SMBRDMA_NETDEV names an
# interface, and exports the variables that describe it.
soft_device_setup()
{
	export SMBRDMA_DRIVER=$1 SMBRDMA_DEVICE=${1}0
	[[ -d /sys/module/rdma_ucm ]] || modprobe rdma_ucm || return
	if [[ -z ${SMBRDMA_NETDEV:-} ]]; then
		export SMBRDMA_NETDEV=smbrdma0 SMBRDMA_ADDR4=192.0.2.1 SMBRDMA_ADDR6=2001:db8::1
		ip -batch - <<-EOF || return
			link add $SMBRDMA_NETDEV mtu 9000 up type dummy
			address add $SMBRDMA_ADDR4/24 dev $SMBRDMA_NETDEV
			address add $SMBRDMA_ADDR6/64 dev $SMBRDMA_NETDEV nodad
		EOF
	fi
	soft_device_add
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
	[[ $# -ge 2 && $1 =~ ^(rxe|siw)$ ]] || fail "usage: $0 rxe|siw COMMAND..."
	require_module
	[[ ${SMBRDMA_NETDEV:-} ]] || defer ip link del smbrdma0
	soft_device_setup "$1" || exit
	defer soft_device_del
	"${@:2}"
fi
