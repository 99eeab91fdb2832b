/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BPF_ATTACH_H
#define BPF_ATTACH_H

#include <bpf/libbpf.h>

/*
 * Loads and attaches the programs, then catches up with the connections and
 * stalls that were already there. On failure it names the cure and exits.
 */
void attach(struct bpf_object_skeleton *skeleton);

#endif
