#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: fits.sh KDIR
# Fails, with the reason, if that kernel's cifs and ksmbd could not run on the drop-in.
# The compiler then checks the types.
set -euo pipefail

kdir=$1
config=$kdir/include/config/auto.conf
release=$(cut -d '"' -f 2 "$kdir/include/generated/utsrelease.h")
# Declared, but called by neither cifs nor ksmbd
UNUSED=(smbdirect_{connect,connection_wait_for_connected,frwr_is_supported,socket_create_accepting})

refuse()
{
	echo "The drop-in does not fit Linux $release: $*" >&2
	exit 1
}

# A kernel that was built outside its source has a Makefile that includes the real one.
source=$(sed -n 's|^include \(/.*\)/Makefile$|\1|p' "$kdir/Makefile")
header=${source:-$kdir}/include/linux/smbdirect.h

[[ -e $header ]] || refuse 'it has no <linux/smbdirect.h>, which came with Linux 7.1'
! grep -qx CONFIG_SMBDIRECT=y "$config" || refuse 'its own transport is built in'
if grep -qx CONFIG_MODVERSIONS=y "$config" && grep -qx CONFIG_SMBDIRECT=m "$config"; then
	refuse "with CONFIG_MODVERSIONS, its cifs and ksmbd load only on Linux's own smbdirect.ko"
fi

provided=$(sed -n 's/^EXPORT_SYMBOL_NS_GPL(\(.*\),.*/\1/p' "$(dirname "$0")"/*.c | sort)
declared=$(grep -oP '\bsmbdirect_\w+(?=\()' "$header" | grep -vxF "${UNUSED[@]/#/-e}" | sort -u)
added=$(comm -13 <(echo "$provided") <(echo "$declared") | xargs)
removed=$(comm -23 <(echo "$provided") <(echo "$declared") | xargs)
[[ -z $added ]] || refuse "its <linux/smbdirect.h> also has $added"
[[ -z $removed ]] || refuse "its <linux/smbdirect.h> lacks $removed"
