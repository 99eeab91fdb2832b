# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the daemon's shell tests share. Source this in place of smb.sh.

source "$(dirname "${BASH_SOURCE[0]}")/smb.sh"

# Stands in for an SMB server on TCP 445: it sends every frame back.
echo_server_start()
{
	[[ ${SCRATCH:-} ]] || make_scratch
	spawn "$SCRATCH/echo.log" socat TCP6-LISTEN:445,fork,reuseaddr,ipv6only=0 PIPE
	wait_until 60 tcp_listens 445
}

# daemon_status FILTER
daemon_status()
{
	smbdirectctl status --json | jq -er ".daemon | $1"
}

# daemon_is FILTER: whether that is true.
daemon_is()
{
	daemon_status "$1" &>/dev/null
}

# daemon_reload LINE...: replaces the file.
daemon_reload()
{
	printf '%s\n' "$@" >"$DAEMON_CONF"
	smbdirectctl reload >/dev/null
}

# logged REGEX
logged()
{
	grep -Eq "$1" "$DAEMON_LOG"
}

# answers ADDRESS[:PORT]: whether an SMB Direct server is there.
answers()
{
	smbdirectctl ping --timeout 5s "$1" &>/dev/null
}

refuses()
{
	! answers "$1"
}

# echoes FD: whether a frame comes back on that open TCP connection.
echoes()
{
	(printf '\0\0\0\5hello' >&"$1") &&
		[[ $(timeout 60 head -c 9 <&"$1" | tr -d '\0\5') == hello ]]
}

# Prints the gateway's routing rules and routes, one a line.
diversions()
{
	{
		ip -4 rule show
		ip -6 rule show
		ip route show table all
	} | grep -E '(lookup|table) 445[0-9]{6}' || true
}

has_no_diversions()
{
	[[ ! $(diversions) ]]
}
