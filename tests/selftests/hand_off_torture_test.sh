#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The cases of torture_test.sh, with Samba holding the socket.
#
# runs-on: 6.12/rxe 6.12/siw 6.1/rxe latest/rxe debug/rxe
# timeout: 900
HAND_OFF=yes exec "$(dirname "$0")/torture_test.sh" "$@"
