# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the tests of tracing share.

# shellcheck source=tests/selftests/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

declare -A tracers

# traffic COMMAND...: has known_traffic do it, and sets ANSWER to the words of
# its answer. Its connections last until the case ends.
traffic()
{
	if [[ -z ${TRAFFIC_PID:-} ]]; then
		coproc TRAFFIC { exec known_traffic; }
		defer stop "$TRAFFIC_PID"
	fi
	echo "$*" >&"${TRAFFIC[1]}"
	# shellcheck disable=SC2034 # for the caller
	read -r -t 120 -a ANSWER <&"${TRAFFIC[0]}" || fail "known_traffic failed at: $*"
}

# trace_start NAME TOOL ARGUMENT...: returns once it traces, to $SCRATCH/NAME.
trace_start()
{
	"smbrdma-$2" "${@:3}" </dev/null >"$SCRATCH/$1" 2>"$SCRATCH/$1.err" &
	tracers[$1]=$!
	defer end_tracer $!
	wait_until 60 has_started "$1"
}

end_tracer()
{
	kill -CONT "$1" 2>/dev/null
	stop "$1"
}

has_started()
{
	grep -qs '"start"\|^Tracing' "$SCRATCH/$1" "$SCRATCH/$1.err" && return
	kill -0 "${tracers[$1]}" || fail "$1 did not start: $(<"$SCRATCH/$1.err")"
	return 1
}

# trace_signal SIGNAL NAME
trace_signal()
{
	kill "-$1" "${tracers[$2]}"
}

# trace_stop NAME...: as by Ctrl-C.
trace_stop()
{
	local name

	for name; do
		trace_signal INT "$name"
	done
	for name; do
		wait "${tracers[$name]}" || fail "$name failed: $(<"$SCRATCH/$name.err")"
	done
}

# await_line NAME REGEX
await_line()
{
	wait_until 60 grep -qE "$2" "$SCRATCH/$1" || fail "$1 printed: $(<"$SCRATCH/$1")"
}

# expect_json NAME PROGRAM: jq gets the array of all the lines, and may use
# "summary", "lines(EVENT)", "only", and "same(EXPECTED)" and "within(LEAST; MOST)",
# which are the assertions.
expect_json()
{
	jq -es '
		def only: if length == 1 then .[0] else error("\(length) instead of one: \(.)") end;
		def lines($event): map(select(.event == $event));
		def summary: lines("summary") | only;
		def same($expected): . == $expected or error("\(.) is not \($expected)");
		def within($least; $most):
			(. >= $least and . <= $most) or error("\(.) is outside \($least) to \($most)");
		'"[$2] | length > 0 and all" "$SCRATCH/$1" >/dev/null ||
		fail "$1 printed: $(head -c 6000 "$SCRATCH/$1")"
}
