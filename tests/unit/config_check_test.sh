#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "smbdirectctl daemon --check" on a file and its drop-ins.
source build/selftests/lib.sh

# prepare LINE...: the main file, as "conf" in the current directory.
prepare()
{
	make_scratch
	PATH=$PWD/build/bin:$PATH
	cd "$SCRATCH" || exit
	mkdir conf.d
	printf '%s\n' "$@" >conf
}

# drop_in NAME LINE...
drop_in()
{
	printf '%s\n' "${@:2}" >"conf.d/$1"
}

# understood FILTER
understood()
{
	smbdirectctl daemon --check --json -c conf | jq -c "$1"
}

# expect_errors REGEX...: one for each line that the check prints, in text and in JSON.
expect_errors()
{
	local status=0 lines i

	smbdirectctl daemon --check -c conf >out 2>err || status=$?
	expect_eq "$status $(<out)" '1 ' 'the exit code and the output'
	mapfile -t lines < <(sed 's/^smbdirectctl: //' err)
	expect_eq ${#lines[@]} $# "the number of errors in '$(<err)'"
	for ((i = 1; i <= $#; i++)); do
		expect_match "${lines[i - 1]}" "^${!i}"
	done
	expect_fail smbdirectctl daemon --check --json -c conf >out 2>/dev/null
	expect_eq "$(jq -r '.result, .error, .errors[], .listeners' out)" \
		"$(printf '%s\n' invalid "${lines[0]}" "${lines[@]}" null)"
}

every_error_is_reported()
{
	prepare '[defaults]' 'recieve-credits = 1' 'tos = 256' '[listner a]' 'port = 0' \
		'[listener b]' 'allow = 192.0.2.0/33' 'nonsense' '[connector c]' 'accept = ::1'
	drop_in 10.conf 'tos = 1' '[listener b]' 'hand-off = maybe'
	expect_errors "conf:2: unknown setting 'recieve-credits'" 'conf:3: tos: 256 is outside' \
		"conf:4: unknown section 'listner'" 'conf:7: allow: the prefix length' \
		"conf:8: expected 'key = value'" "conf.d/10.conf:1: 'tos' belongs under" \
		"conf.d/10.conf:3: hand-off: 'maybe'" "conf:9: this connector has no 'server'"
}

json_says_what_was_understood()
{
	prepare '[defaults]' 'Max_Send_Size = 4K' 'keepalive-interval = 1.5min' '[listener Files]' \
		'allow = 192.0.2.7/24' 'forward = 127.0.0.1' 'receive-credits = 64' 'tos = 104' \
		'[connector nas]' 'accept = 127.0.0.1' 'server = NAS.invalid' 'fallback = TCP'
	expect_eq "$(understood '[.result, .files, .warnings, .errors, .metrics]')" \
		'["valid",["conf"],[],[],{"listen":null}]'
	expect_eq "$(understood .defaults)" '{"max-send-size":4096,"keepalive-interval":90000}'
	expect_eq "$(understood '.listeners[] | [.name, .allow, .address, .forward, .tos,
		."receive-credits", ."send-credits", ."preserve-address", ."hand-off"]')" \
		'["files",["192.0.2.0/24"],null,"127.0.0.1:445",104,64,null,true,"auto"]'
	expect_eq "$(understood .connectors)" \
		'[{"name":"nas","accept":"127.0.0.1:445","server":"nas.invalid","fallback":"tcp"}]'
}

a_bare_time_draws_a_warning()
{
	prepare '[defaults]' 'credit-timeout = 120'
	expect_eq "$(smbdirectctl daemon --check -c conf 2>err)" 'configuration valid'
	expect_match "$(<err)" 'warning: conf:2: credit-timeout: a bare 120 means 120 milliseconds'
	expect_eq "$(understood '[.defaults[], (.warnings | length)]' 2>/dev/null)" '[120,1]'
}

drop_ins_replace_keys_in_order()
{
	prepare '[defaults]' 'tos = 1' 'send-credits = 9' '[listener a]' 'allow = 192.0.2.0/24' \
		'address = 192.0.2.1' 'device = long_name' 'port = 4460' \
		'[connector c]' 'accept = ::1' 'server = nas:5445' 'fallback = tcp'
	drop_in a.conf '[defaults]' 'tos = 4' '[connector c]' 'server = 192.0.2.9' 'fallback = no'
	drop_in B.conf '[defaults]' 'tos = 3' '[listener b]' 'allow = any'
	drop_in 10.conf '[defaults]' 'tos = 2' '[listener A]' 'allow = 198.51.100.0/24' \
		'address = any' 'device = any'
	expect_eq "$(understood .files)" '["conf","conf.d/10.conf","conf.d/B.conf","conf.d/a.conf"]'
	expect_eq "$(understood .defaults)" '{"send-credits":9,"tos":4}'
	expect_eq "$(understood '.listeners | map([.name, .allow, .address, .device, .port])')" \
		'[["a",["198.51.100.0/24"],null,null,4460],["b",null,null,null,null]]'
	expect_eq "$(understood '.connectors[] | [.server, .fallback]')" '["192.0.2.9","no"]'
}

leftovers_are_ignored()
{
	local name

	prepare '[defaults]' 'tos = 1'
	for name in a.conf{'~',.bak,.orig,.dpkg-old,.dpkg-dist,.ucf-new,.rpmsave,.rpmnew} \
		'#a.conf#' .a.conf.swp .hidden.conf README; do
		drop_in "$name" '[defaults]' 'tos = 2'
	done
	ln -s nowhere 'conf.d/.#a.conf'
	expect_eq "$(understood '[.files, .defaults.tos]')" '[["conf"],1]'
}

faults_of_drop_ins_are_named()
{
	prepare '[listener a]' 'allow = any'
	drop_in 1.conf '[listener b]' 'allow = any'
	drop_in 2.conf '[defaults]' 'tos = 1' 'tos = 2'
	ln -s nowhere conf.d/3.conf
	mkdir conf.d/4.conf
	drop_in $'5\e[2J.conf' '?'
	expect_errors "conf.d/2.conf:3: 'tos' is already set on line 2" 'conf.d/3.conf: No such file' \
		'conf.d/4.conf: Is a directory' 'conf.d/5\\x1b\[2J.conf:1: expected' \
		'conf.d/1.conf:1: \[listener a\] on line 1 of conf has the same address'
}

# A drop-in must not stand in for the file, nor be blamed for the keys that the file would give.
a_missing_file_is_the_only_error()
{
	prepare
	rm conf
	drop_in a.conf '[listener a]' 'tos = 4'
	expect_errors 'conf: No such file'
}

run_cases every_error_is_reported json_says_what_was_understood a_bare_time_draws_a_warning \
	drop_ins_replace_keys_in_order leftovers_are_ignored faults_of_drop_ins_are_named \
	a_missing_file_is_the_only_error
