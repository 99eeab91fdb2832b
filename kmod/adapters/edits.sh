#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: edits.sh DIRECTORY
# Makes the few changes that cifs needs outside the files that the adapter
# replaces, in a copy of Linux's fs/smb. ksmbd needs none.
set -euo pipefail

cd "$1"

# edit FILE COUNT PATTERN REPLACEMENT PURPOSE
# The Perl pattern must match exactly COUNT times. In the replacement, "&" is
# the match, and "\n" and "\t" are as in C.
edit()
{
	COUNT=$2 PATTERN=$3 REPLACEMENT=$4 perl -0777 -i -pe '
		my $text = $ENV{REPLACEMENT} =~ s/\\n/\n/gr =~ s/\\t/\t/gr;
		my $count = s/($ENV{PATTERN})/my $match = $1; $text =~ s{&}{$match}r/gme;
		exit 1 if $count != $ENV{COUNT}' "$1" && return
	echo "This Linux source does not fit the adapters: fs/smb/$1 should have $2" \
		"place(s) to $5, matching: $3" >&2
	exit 1
}

edit client/cifs_debug.c 1 '^#include "smbdirect\.h"$' '#undef CONFIG_CIFS_SMB_DIRECT' \
	"drop the old transport's state and tunables from /proc"
edit client/cifs_debug.c 1 'ifdef CONFIG_CIFS_SMB_DIRECT(?=\n.*",SMB_DIRECT")' 'if 1' \
	'keep SMB_DIRECT among the features'

edit client/connect.c 1 '^\tserver->max_read = 0;$' '&\n\tsmbd_abort(server);' \
	'abort the connection before reconnecting'
edit client/connect.c 1 '^\tkfree(?:_sensitive)?\(server\);$' '\tsmbd_free(server);\n&' \
	'free the transport with its server'
edit client/connect.c 1 '^\t\tkfree\(tcp_ses\);$' '\t\tsmbd_free(tcp_ses);\n&' \
	'free the transport when mounting fails'

edit client/file.c 1 '^\t\tstream->sreq_max_segs = server->smbd_conn->max_frmr_depth;$' \
	'&\n\tsmbd_limit_write_retry(subreq, stream);\n\tsmbd_limit_io(wdata, stream, true);' \
	"keep retried WRITEs from merging, and all within the connection's limits"
edit client/file.c 1 '^\t\trreq->io_streams\[0\]\.sreq_max_segs = server->smbd_conn->max_frmr_depth;$' \
	'&\n\tsmbd_limit_io(rdata, rreq->io_streams, false);' "keep READs within the connection's limits"

edit client/smb2pdu.c 1 '^async_readv_out:$' '&\n\tsmbd_request_submitted(rdata, rc);' \
	'deregister a READ that was not sent'
edit client/smb2pdu.c 1 '^async_writev_out:$' '&\n\tsmbd_request_submitted(wdata, rc);' \
	'deregister a WRITE that was not sent'

edit client/smb2ops.c 2 'socket\.parameters;\s+if \(server->sign' \
	'& || smb3_encryption_required(tcon)' 'make encrypted I/O fit in a message'
