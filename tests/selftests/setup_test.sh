#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "smbdirectctl setup" and "run". A script stands in for systemctl; "make test-package" has the real one.
#
# runs-on: 6.12/rxe latest/rxe
# quick: whole
source "$(dirname "$0")/lib/ctl.sh"

NETWORK=192.0.2.0/24

# A private /etc/systemd and a file of the user's, for one case.
prepare()
{
	mkdir -p /etc/systemd/system
	mount -t tmpfs none /etc/systemd/system
	defer umount /etc/systemd/system
	make_scratch
	CONF=$SCRATCH/smbdirect.conf
	DROP_IN=/etc/systemd/system/smbd.service.d/50-smbdirect.conf
	printf '%s\n' '# Mine' '[defaults]' 'receive-credits = 100' >"$CONF"
	cp "$CONF" "$SCRATCH/original"
	SETUP=(smbdirectctl setup -c "$CONF" -s /dev/null)
}

# pretend_systemd [ENVIRONMENT]: sets CALLS to the file of what systemctl was asked to change.
pretend_systemd()
{
	CALLS=$SCRATCH/calls
	: >"$CALLS"
	mkdir -p /run/systemd/system "$SCRATCH/bin"
	defer rmdir /run/systemd/system
	install /dev/stdin "$SCRATCH/bin/systemctl" <<-EOF
		#!/bin/sh
		case "\$1 \$3" in
		'show Environment') echo '${1:-}' ;;
		'show EnvironmentFiles') echo '$SCRATCH/my defaults (ignore_errors=yes)' ;;
		'show MainPID') pgrep -o -x smbd || echo 0 ;;
		*) echo "\$*" >>$CALLS; ! [ -e $SCRATCH/broken ] ;;
		esac
	EOF
	PATH=$SCRATCH/bin:$PATH
}

state()
{
	find "$CONF" /etc/systemd/system -type f -printf '%p %i %T@ %m\n' -exec cat {} \;
}

it_sets_up_once_and_undoes()
{
	local before

	prepare
	chmod 640 "$CONF"
	before=$(state)
	expect_exit 0 "planned .*add a listener.*allow = $NETWORK.*planned .*$DROP_IN" \
		"${SETUP[@]}" --allow $NETWORK --dry-run
	expect_eq "$(state)" "$before"

	expect_exit 0 "multi channel support = yes.*interfaces = \"$SMBRDMA_ADDR4;capability=RDMA" \
		"${SETUP[@]}" --allow $NETWORK
	smbdirectctl daemon --check -c "$CONF" >/dev/null
	expect_eq "$(head -n 3 "$CONF")" "$(<"$SCRATCH/original")"
	expect_eq "$(stat -c %a "$CONF")" 640
	test -f "$(sed -n 's/^Environment=LD_PRELOAD=//p' $DROP_IN)"
	expect_fail grep ExecStart $DROP_IN

	before=$(state)
	expect_json '[.[].status] | index("done") == null' "${SETUP[@]:1}" --allow 192.0.2.128/25
	"${SETUP[@]}" --undo --dry-run >/dev/null
	expect_eq "$(state)" "$before"
	expect_exit 0 "allow = $NETWORK,2001:db8::/32" "${SETUP[@]}" --allow $NETWORK,2001:db8::/32

	"${SETUP[@]}" --undo >/dev/null
	cmp "$CONF" "$SCRATCH/original"
	expect_eq "$(ls /etc/systemd/system)" ''
	expect_json 'all(.status == "unchanged")' "${SETUP[@]:1}" --undo
}

# saved_as SED_SCRIPT: that way of saving the file changes nothing.
saved_as()
{
	prepare
	sed -z -i "$1" "$CONF"
	"${SETUP[@]}" --allow $NETWORK >/dev/null
	expect_exit 0 'already admits' "${SETUP[@]}" --allow $NETWORK
	"${SETUP[@]}" --undo >/dev/null
	expect_fail grep -a listener "$CONF"

	# Saved that way after setup had run
	cp "$SCRATCH/original" "$CONF"
	"${SETUP[@]}" --allow $NETWORK >/dev/null
	sed -z -i "$1" "$CONF"
	"${SETUP[@]}" --allow any >/dev/null
	"${SETUP[@]}" --undo >/dev/null
	expect_fail grep -a listener "$CONF"
	grep -aq 'receive-credits = 100' "$CONF"
	smbdirectctl daemon --check -c "$CONF" >/dev/null
}

files_as_people_save_them()
{
	local script

	for script in 's/\n/\r\n/g' 's/\n/\r/g' 's/^/\xef\xbb\xbf/' 's/\n$//' 's/\n/ \t\n/g'; do
		(saved_as "$script") || fail "after $script"
	done
}

links_and_missing_files()
{
	prepare
	mv "$CONF" "$SCRATCH/real"
	ln -s real "$CONF"
	"${SETUP[@]}" --allow any >/dev/null
	test -L "$CONF"
	grep -q 'allow = any' "$SCRATCH/real"
	smbdirectctl setup -c "$SCRATCH/new/conf" --allow any --service other >/dev/null
	smbdirectctl daemon --check -c "$SCRATCH/new/conf" >/dev/null
	test -f /etc/systemd/system/other.service.d/50-smbdirect.conf

	ln -s nowhere "$SCRATCH/dangling"
	expect_exit 1 'neither a regular file' smbdirectctl setup -c "$SCRATCH/dangling" --allow any
	mknod "$SCRATCH/null" c 1 3
	ln -sf "$SCRATCH/null" $DROP_IN
	expect_exit 1 'neither a regular file' "${SETUP[@]}" --allow any
	expect_exit 0 'remove .listener samba' "${SETUP[@]}" --undo
	test -c $DROP_IN
}

the_daemons_drop_ins_count()
{
	prepare
	mkdir "$CONF.d"
	printf '%s\n' '[listener samba]' "allow = $NETWORK" >"$CONF.d/a.conf"
	expect_exit 0 'already admits' "${SETUP[@]}" --allow $NETWORK
	expect_exit 1 'a.conf:1: .listener samba. is your own' "${SETUP[@]}" --allow any
	echo 'port = 4460' >>"$CONF.d/a.conf"
	expect_exit 1 'a.conf:1: .listener samba. is on another port' "${SETUP[@]}" --allow any
	cmp "$CONF" "$SCRATCH/original"

	rm "$CONF.d/a.conf"
	"${SETUP[@]}" --allow $NETWORK >/dev/null
	printf '%s\n' '[listener samba]' 'tos = 104' >"$CONF.d/a.conf"
	expect_exit 1 "a.conf:1: this listener has no 'allow'" "${SETUP[@]}" --undo
	smbdirectctl daemon --check -c "$CONF" >/dev/null
	echo "allow = $NETWORK" >>"$CONF.d/a.conf"
	expect_exit 0 'a.conf:1 keeps it serving' "${SETUP[@]}" --undo
}

the_users_lines_stay()
{
	prepare
	"${SETUP[@]}" --allow $NETWORK >/dev/null
	echo "device = $SMBRDMA_DEVICE" >>"$CONF"
	echo 'LimitNOFILE=9999' >>$DROP_IN
	cp "$CONF" "$SCRATCH/edited"
	expect_exit 1 "listener samba. is your own.*add them to its 'allow'" "${SETUP[@]}" --allow any
	expect_exit 0 'has been edited, and so stays' "${SETUP[@]}" --undo
	cmp "$CONF" "$SCRATCH/edited"
	expect_eq "$(<$DROP_IN)" $'[Service]\nLimitNOFILE=9999'
	expect_exit 0 'listener samba. already admits those clients, but only on its own' \
		"${SETUP[@]}" --allow $NETWORK
	grep -q LimitNOFILE $DROP_IN
	grep -q LD_PRELOAD $DROP_IN

	printf '%s\n' '[listener mine]' 'port = 445' "allow = $NETWORK" >"$CONF"
	expect_exit 1 'listener mine. is your own' "${SETUP[@]}" --allow any
}

overlap_goes_by_the_port_settings()
{
	prepare
	printf '%s\n' 'port = 4450' '[listener mine]' 'allow = any' 'port = 4450' >>"$CONF"
	expect_exit 0 'listener mine. already admits' "${SETUP[@]}" --allow $NETWORK --dry-run

	printf '%s\n' '[listener mine]' 'allow = any' 'port = 5445' >"$CONF"
	expect_exit 0 'listener mine. already admits' "${SETUP[@]}" --allow $NETWORK --dry-run
	change_settings iwarp-port 4451
	expect_exit 0 'add a listener' "${SETUP[@]}" --allow $NETWORK --dry-run
}

mistakes_change_nothing()
{
	local before

	prepare
	pretend_systemd 'A=b LD_PRELOAD=/opt/mine.so'
	before=$(state)
	expect_exit 2 'name the clients with --allow' "${SETUP[@]}"
	expect_exit 2 '--allow: .*192.0.2.0/33' "${SETUP[@]}" --allow 192.0.2.0/33
	expect_exit 2 "is not a unit's name" "${SETUP[@]}" --allow any --service ../x
	expect_exit 1 'already has LD_PRELOAD=/opt/mine.so; add' "${SETUP[@]}" --allow any
	printf '#LD_PRELOAD=/no.so\r\n LD_PRELOAD="/opt/file.so"' >"$SCRATCH/my defaults"
	expect_exit 1 'already has LD_PRELOAD="/opt/file.so"; add' "${SETUP[@]}" --allow any
	expect_exit 1 'run this as root' "${AS_NOBODY[@]}" env PATH=/nowhere \
		"$(type -p smbdirectctl)" "${SETUP[@]:1}" --allow any
	expect_eq "$(state)" "$before"

	echo 'no such thing' >>"$CONF"
	expect_exit 1 "smbdirect.conf:4: expected" "${SETUP[@]}" --allow any
	printf '\xff\xfe#\0\n\0' >"$CONF"
	expect_exit 1 'save the file as UTF-8' "${SETUP[@]}" --allow any
	expect_eq "$(ls /etc/systemd/system)$(<"$CALLS")" ''
}

samba_restarts_only_on_request()
{
	prepare
	pretend_systemd
	samba_start
	daemon_start '# Nothing yet'
	wait_until 60 json_is .daemon status
	expect_exit 0 'done +smbdirectctl reload.*to do .*systemctl restart smbd.service' \
		"${SETUP[@]}" --allow $NETWORK
	expect_eq "$(<"$CALLS")" daemon-reload
	wait_until 60 rdma_listens
	"${SETUP[@]}" --allow $NETWORK --restart --dry-run >/dev/null
	"${SETUP[@]}" --allow $NETWORK --restart >/dev/null
	expect_eq "$(<"$CALLS")" $'daemon-reload\nrestart smbd.service'

	samba_stop
	HAND_OFF=yes samba_start
	: >"$CALLS"
	"${SETUP[@]}" --allow $NETWORK --restart >/dev/null
	expect_eq "$(<"$CALLS")" ''
	expect_json '[.[].status] | index("done") == null' "${SETUP[@]:1}" --allow $NETWORK
	sed -i '1i # An edit that no reload has seen' "$CONF"
	expect_exit 0 'already admits.*done +smbdirectctl reload' "${SETUP[@]}" --allow $NETWORK
	"${SETUP[@]}" --undo --restart >/dev/null
	expect_eq "$(<"$CALLS")" $'daemon-reload\nrestart smbd.service'
	expect_fail rdma_listens

	: >"$CALLS"
	touch "$SCRATCH/broken"
	expect_exit 1 'failed +systemctl daemon-reload.*to do +restart Samba' \
		"${SETUP[@]}" --allow $NETWORK --restart
	expect_eq "$(<"$CALLS")" daemon-reload
}

run_works_from_any_prefix()
{
	local program prefix

	make_scratch
	program=$(realpath "$(type -p smbdirectctl)")
	expect_exit 0 libsmbdirect-handoff smbdirectctl run -- cat /proc/self/maps
	expect_exit 3 '^--help -j$' smbdirectctl run sh -c 'echo "$@"; exit 3' sh --help -j
	expect_exit 127 'cannot run missing' smbdirectctl run -- missing
	expect_exit 0 '^libm.so.6:/' env LD_PRELOAD=libm.so.6 smbdirectctl run -- printenv LD_PRELOAD

	prefix="$SCRATCH/my prefix"
	install -D -t "$prefix/sbin" "$program"
	ln -s "$prefix/sbin/smbdirectctl" "$SCRATCH/link"
	expect_exit 1 'libsmbdirect-handoff.so: No such file' "$SCRATCH/link" run -- true
	cp -r "${program%/*/*}/lib" "$prefix"
	expect_exit 0 "$prefix/lib/smbrdma/libsmbdirect" "$SCRATCH/link" run -- cat /proc/self/maps
}

require_device
require_commands smbd jq
run_cases it_sets_up_once_and_undoes files_as_people_save_them links_and_missing_files \
	the_users_lines_stay mistakes_change_nothing samba_restarts_only_on_request \
	overlap_goes_by_the_port_settings run_works_from_any_prefix the_daemons_drop_ins_count
