#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# smbdirectctl's command line, and the manuals held against it.
source build/selftests/lib.sh

# Prints lines such as "status" and "conn list".
commands()
{
	smbdirectctl --help | sed -nE '/^Commands:/,/^$/s/^  ([a-z]+( [a-z]+)?) .*/\1/p'
}

# options_of COMMAND: its own, as "-c, --config" or "--check".
options_of()
{
	# shellcheck disable=SC2086 # words
	smbdirectctl $1 --help | sed -nE '/--(json|help) /d; /^Options:/,/^$/s/^ +((-., )?--[a-z-]+).*/\1/p'
}

# The source of a manual page, without its markup.
plain()
{
	sed -E 's/ ?\\f[IRP].*//; s/\\-/-/g; s/^\.BR? //; s/ "([, ])/\1/g; s/, " /, /; s/ ?"$//' "$1"
}

every_command_has_help_with_examples()
{
	local command

	expect_eq "$(commands | wc -l)" 21 'the number of commands'
	while read -r command; do
		# shellcheck disable=SC2086 # words
		expect_match "$(smbdirectctl $command --help)" \
			"^Usage: smbdirectctl $command .*Examples:.*smbdirectctl $command"
	done < <(commands)
}

wrong_usage_exits_with_2()
{
	local words message status

	while IFS='|' read -r words message; do
		status=0
		# shellcheck disable=SC2086 # words
		smbdirectctl $words >"$SCRATCH/out" 2>"$SCRATCH/err" || status=$?
		expect_eq "$status" 2 "the exit code of '$words'"
		expect_eq "$(<"$SCRATCH/out")" '' "the output of '$words'"
		expect_match "$(<"$SCRATCH/err")" "$message"
	done <<-'EOF'
		|^Usage:
		statsu|did you mean 'status'
		conn frobnicate|the choices are: list, show, kill
		status now|unexpected argument 'now'
		status --al=1|--all takes no value
		status -x|unknown option '-x'
		conn list --pere ::1|did you mean 'peer'
		conn list --peer|--peer needs a value
		conn list -p ::1 -p ::2|--peer is given twice
		conn list --peer 192.0.2|not an IPv4 or IPv6 address
		conn list --state open|unknown state
		conn show|expected ID
		conn kill 1x|not an ID
		listener release|expected ADDRESS
		listener release ::1 server|not an IPv4 or IPv6 address
		listener release 192.0.2.1:445|leave out the port
		config set|expected KEY VALUE
		config set tos|tos needs a value
		config set tos 1 tos=2|tos is given twice
		config set max-send-size 8x|max-send-size: '8x' is not a size
		config reset keepalive|did you mean 'keepalive-
		monitor conns|unknown group
		doctor --skip mtu,singing|did you mean 'signing'
		ping|expected HOST
		ping ::1 --timeout 0|outside the range
		ping 192.0.2.1:70000|not a port
		perf|expected HOST, or --server
		perf ::1 --depth 2|--depth is for
		perf ::1 --mode read --depth 257|outside the range 1 to 256
		perf ::1 --size 0|outside the range
		perf --server --count 1|--count is for the client
		selftest|expected HOST
		selftest ::1 ::2|unexpected argument '::2'
		selftest 192.0.2.1:70000|not a port
		selftest ::1 --timeout 3min|--timeout: .*outside the range
		selftest ::1 --time 0|--time: .*outside the range
	EOF
}

errors_are_json_too()
{
	expect_eq "$(smbdirectctl conn show $'"\e' --json 2>/dev/null || :)" \
		"{\"error\":\"'\\\"\\\\x1b' is not an ID from 'smbdirectctl conn list'\"}"
}

lost_output_is_a_failure()
{
	expect_fail smbdirectctl --help >/dev/full 2>"$SCRATCH/err"
	grep -q 'No space left' "$SCRATCH/err"
}

manuals_list_every_command_and_option()
{
	local command option

	while read -r command; do
		echo "$command"
		options_of "$command"
		grep -q "^| \`$command" docs/smbdirectctl.md || fail "the docs lack $command"
		for option in $(options_of "$command" | sed 's/^-., //'); do
			grep -q -- "$option" docs/smbdirectctl.md || fail "the docs lack $option"
		done
	done < <(commands) >"$SCRATCH/wanted"
	plain ctl/man/smbdirectctl.8 |
		sed -nE '/^.SH COMMANDS/,/^.SH EXIT/{s/^\.SS //p; s/^((-., )?--[a-z-]+).*/\1/p}' |
		diff "$SCRATCH/wanted" -
}

# exact UNIT NUMBER: as people write it.
exact()
{
	local number=${2%ULL} step
	local -A steps=([BYTES]='1099511627776:TiB 1073741824:GiB 1048576:MiB 1024:KiB'
		[MSEC]='86400000:d 3600000:h 60000:min 1000:s 1:ms')

	# Every unit divides zero, which people write in seconds.
	[[ $number != 0 ]] || steps[MSEC]=1000:s
	for step in ${steps[$1]:-}; do
		if ((number % ${step%:*} == 0)); then
			number=$((number / ${step%:*}))${step#*:}
			break
		fi
	done
	echo "${number/SMBRDMA_NO_GROUP/none}"
}

# shellcheck disable=SC2016 # backquotes of Markdown
manuals_list_every_setting()
{
	local name unit least most preset

	sed -nE 's/^\tX\(\w+, "(.*)", (COUNT|BYTES|MSEC|GROUP), ., (\w+), (\w+), (\w+)\).*/\1 \2 \3 \4 \5/p' \
		uapi/linux/smbrdma_names.h | while read -r name unit least most preset; do
		echo "$name ($(exact "$unit" "$preset"); $(exact "$unit" "$least") to $(exact "$unit" "$most"))"
	done >"$SCRATCH/wanted"
	test -s "$SCRATCH/wanted"
	plain ctl/man/smbdirect.conf.5 | grep -E '^[a-z-]+ \(.*; .*\)$' | diff "$SCRATCH/wanted" -
	sed -nE 's/^\| `([a-z-]+)` \| (\w+) \| (\w+ to \w+) \|.*/\1 (\2; \3)/p' docs/configuration.md |
		diff "$SCRATCH/wanted" -
}

# shellcheck disable=SC2016 # backquotes of Markdown
manuals_list_every_key()
{
	local section keys

	for section in 'listener NAME' 'connector NAME' metrics; do
		printf '[%s]\n? = 1\n' "$section" >"$SCRATCH/conf"
		expect_fail smbdirectctl daemon --check -c "$SCRATCH/conf" 2>"$SCRATCH/err"
		keys=$(sed -n 's/, /\n/g; s/.*the choices are: //p' "$SCRATCH/err" | sort)
		expect_eq "$(plain ctl/man/smbdirect.conf.5 |
			sed -nE "/^.SS \[$section/,/^.S[SH] /s/^([a-z-]+) \(.*/\1/p" | sort)" "$keys"
		expect_eq "$(sed -nE "/^### \[$section/,/^### /"'s/^\| `([a-z-]+)`.*/\1/p' \
			docs/configuration.md | sort)" "$keys"
	done
}

the_manuals_examples_are_valid()
{
	# shellcheck disable=SC2016 # backquotes of Markdown
	sed -n '/^```ini/,/^```/{/^```/!p}' docs/configuration.md >"$SCRATCH/conf"
	grep -q listener "$SCRATCH/conf"
	plain ctl/man/smbdirect.conf.5 | sed -n '/^.SH EXAMPLES/,/^.EE/{/^\./!p}' |
		diff "$SCRATCH/conf" -
	smbdirectctl daemon --check -c "$SCRATCH/conf" >/dev/null 2>&1
	expect_eq "$(grep '^//.* cifs ' docs/gateway.md)" \
		"$(plain ctl/man/smbdirect.conf.5 | grep '^//.* cifs ' || echo missing)" 'the fstab line'
	sed -n 's/^;//p' dist/smbdirect.conf >"$SCRATCH/conf"
	expect_match "$(smbdirectctl daemon --check --json -c "$SCRATCH/conf")" '"fallback": *"tcp"'
}

checking_a_file_gives_json()
{
	printf '%s\n' '[listener files]' 'allow = any' >"$SCRATCH/conf"
	expect_match "$(smbdirectctl daemon --check --json -c "$SCRATCH/conf")" '"result": *"valid"'
	echo 'alow = any' >>"$SCRATCH/conf"
	expect_match "$(smbdirectctl daemon --check --json -c "$SCRATCH/conf" 2>/dev/null || :)" \
		'"error": *".*conf:3: '
}

make_scratch
run_cases every_command_has_help_with_examples wrong_usage_exits_with_2 errors_are_json_too \
	checking_a_file_gives_json \
	lost_output_is_a_failure manuals_list_every_command_and_option manuals_list_every_setting \
	manuals_list_every_key the_manuals_examples_are_valid
