// SPDX-License-Identifier: GPL-2.0
/* A socket filter that drops SYNs by their source. It must pass all else: accepted sockets inherit it. */
#include <linux/filter.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <stddef.h>
#include <string.h>

#include "daemon/syn_filter.h"

#define MAX_WORDS (sizeof(struct in6_addr) / sizeof(uint32_t))
#define STATEMENT(code, value) ((struct sock_filter)BPF_STMT(code, value))
#define JUMP(code, value, yes, no) ((struct sock_filter)BPF_JUMP(BPF_JMP | (code), value, yes, no))
#define PASS STATEMENT(BPF_RET | BPF_K, UINT32_MAX)
#define DROP STATEMENT(BPF_RET | BPF_K, 0)

/* Appends two instructions for each word of the address, and one that drops. Returns the end. */
static struct sock_filter *drop_from(struct sock_filter *at, const struct smbrdma_address *client)
{
	bool is_ipv4 = client->family == AF_INET;
	int offset = is_ipv4 ? offsetof(struct ip, ip_src) : offsetof(struct ip6_hdr, ip6_src);
	int words = is_ipv4 ? 1 : MAX_WORDS;

	for (int i = 0; i < words; i++) {
		uint32_t word;

		memcpy(&word, client->addr + i * sizeof(word), sizeof(word));
		*at++ = STATEMENT(BPF_LD | BPF_W | BPF_ABS,
				  SKF_NET_OFF + offset + i * sizeof(word));
		*at++ = JUMP(BPF_JEQ, ntohl(word), 0, 2 * (words - i) - 1);
	}
	*at++ = DROP;
	return at;
}

void syn_filter_set(int fd, const struct smbrdma_address *clients, size_t count)
{
	struct sock_filter program[4 + SYN_FILTER_MAX * (2 * MAX_WORDS + 1)], *at = program;
	struct sock_fprog filter = { .filter = program };

	if (!count) {
		setsockopt(fd, SOL_SOCKET, SO_DETACH_FILTER, &(int){ 0 }, sizeof(int));
		return;
	}
	*at++ = STATEMENT(BPF_LD | BPF_B | BPF_ABS, offsetof(struct tcphdr, th_flags));
	*at++ = JUMP(BPF_JSET, TH_SYN, 1, 0);
	*at++ = PASS;
	for (size_t i = 0; i < count; i++)
		at = drop_from(at, &clients[i]);
	*at++ = PASS;
	filter.len = at - program;
	setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter));
}
