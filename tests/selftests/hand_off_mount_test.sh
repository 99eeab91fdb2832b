#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The cases of mount_test.sh, with Samba holding the socket.
#
# runs-on: 6.12/rxe 6.12/siw 6.1/rxe latest/rxe debug/rxe
# needs: cifs-KERNEL
# quick: whole
# timeout: 600
HAND_OFF=yes exec "$(dirname "$0")/mount_test.sh" "$@"
