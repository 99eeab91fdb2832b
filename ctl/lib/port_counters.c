// SPDX-License-Identifier: GPL-2.0
/* Sums the counters that each RDMA driver names in its own way into a few common kinds. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "pause_frames.h"
#include "port_counters.h"
#include "util.h"

static const struct {
	const char *name, *meaning;
} kinds[NR_PORT_COUNTERS] = {
	[PORT_RETRIES] = { "retries", "Retransmissions by the port" },
	[PORT_SEQUENCE_ERRORS] = { "sequence-errors",
				   "Packets that arrived out of order or twice, at either end" },
	[PORT_RNR] = { "rnr", "Sends that found no receive buffer, at either end" },
	[PORT_CONGESTION] = { "congestion", "Congestion notifications sent and received" },
	[PORT_PAUSES] = { "pauses",
			  "Pause frames sent and received; on InfiniBand, ticks of waiting to send" },
};

/* Files in hw_counters. Drivers that share a name mean the same by it, so it is listed once. */
static const struct {
	const char *file;
	enum port_counter kind;
} hw_counters[] = {
	/* rxe */
	{ "completer_retry_err", PORT_RETRIES },
	{ "rcvd_seq_err", PORT_SEQUENCE_ERRORS },
	{ "out_of_seq_request", PORT_SEQUENCE_ERRORS },
	{ "rcvd_rnr_err", PORT_RNR },
	{ "send_rnr_err", PORT_RNR },
	/* rxe and mlx5 */
	{ "duplicate_request", PORT_SEQUENCE_ERRORS },
	/* mlx5 */
	{ "local_ack_timeout_err", PORT_RETRIES },
	{ "roce_adp_retrans", PORT_RETRIES },
	{ "packet_seq_err", PORT_SEQUENCE_ERRORS },
	{ "implied_nak_seq_err", PORT_SEQUENCE_ERRORS },
	{ "out_of_sequence", PORT_SEQUENCE_ERRORS },
	{ "rnr_nak_retry_err", PORT_RNR },
	{ "out_of_buffer", PORT_RNR },
	{ "np_cnp_sent", PORT_CONGESTION },
	{ "rp_cnp_handled", PORT_CONGESTION },
	{ "rp_cnp_ignored", PORT_CONGESTION },
	/* mlx4 */
	{ "sq_num_to", PORT_RETRIES },
	{ "sq_num_oos", PORT_SEQUENCE_ERRORS },
	{ "rq_num_oos", PORT_SEQUENCE_ERRORS },
	{ "rq_num_dup", PORT_SEQUENCE_ERRORS },
	{ "sq_num_rnr", PORT_RNR },
	{ "rq_num_rnr", PORT_RNR },
	/* bnxt_re */
	{ "to_retransmits", PORT_RETRIES },
	{ "seq_err_naks_rcvd", PORT_SEQUENCE_ERRORS },
	{ "oos_drop_count", PORT_SEQUENCE_ERRORS },
	{ "dup_req", PORT_SEQUENCE_ERRORS },
	{ "rnr_naks_rcvd", PORT_RNR },
	{ "rx_out_of_buffer", PORT_RNR },
	{ "tx_cnp_pkts", PORT_CONGESTION },
	{ "rx_cnp_pkts", PORT_CONGESTION },
	/* irdma */
	{ "tcpRetransSegs", PORT_RETRIES },
	{ "cnpSent", PORT_CONGESTION },
	{ "cnpHandled", PORT_CONGESTION },
	{ "cnpIgnored", PORT_CONGESTION },
	/* hns */
	{ "tx_cnp_pkt", PORT_CONGESTION },
	{ "rx_cnp_pkt", PORT_CONGESTION },
	/* cxgb4 */
	{ "ip4RetransSegs", PORT_RETRIES },
	{ "ip6RetransSegs", PORT_RETRIES },
	/* hfi1; "RcDupRew" is its own spelling */
	{ "RcResend", PORT_RETRIES },
	{ "RcSeqNak", PORT_SEQUENCE_ERRORS },
	{ "SeqNak", PORT_SEQUENCE_ERRORS },
	{ "RcDupRew", PORT_SEQUENCE_ERRORS },
	{ "RnrNak", PORT_RNR },
};

const char *port_counter_name(enum port_counter kind)
{
	return kinds[kind].name;
}

const char *port_counter_meaning(enum port_counter kind)
{
	return kinds[kind].meaning;
}

/* Returns -ENOENT if the driver has no such counter. */
static int read_counter(const char *directory, const char *name, uint64_t *value)
{
	char *path = text_format("%s/%s", directory, name), text[32];
	FILE *file = fopen(path, "re");
	int err = file ? -EIO : -errno;

	free(path);
	if (!file)
		return err;
	if (fgets(text, sizeof(text), file) && isdigit((unsigned char)*text)) {
		*value = strtoull(text, NULL, 10);
		err = 0;
	}
	fclose(file);
	return err;
}

/* A sum that lacks a part would fall and rise again, which looks like a burst of errors. */
static void withhold(struct port_counters *counters, enum port_counter kind)
{
	counters->value[kind] = 0;
	counters->offered[kind] = false;
}

static void read_hw_counters(const char *directory, enum port_counter kind,
			     struct port_counters *counters)
{
	for (size_t i = 0; i < ARRAY_SIZE(hw_counters); i++) {
		uint64_t value = 0;
		int err;

		if (hw_counters[i].kind != kind)
			continue;
		err = read_counter(directory, hw_counters[i].file, &value);
		if (err == -ENOENT)
			continue;
		if (err) {
			withhold(counters, kind);
			return;
		}
		counters->value[kind] += value;
		counters->offered[kind] = true;
	}
}

static int read_pauses(const char *directory, const struct port_record *port, uint64_t *value)
{
	char *standard;
	int err;

	if (port->transport != SMBRDMA_TRANSPORT_INFINIBAND)
		return port->ifindex ? pause_frames_read(port->ifindex, value) : -ENODEV;
	standard = text_format("%s/ports/%u/counters", directory, port->number);
	err = read_counter(standard, "port_xmit_wait", value);
	free(standard);
	return err;
}

void port_counters_read_at(const char *directory, const struct port_record *port,
			   struct port_counters *counters)
{
	char *hw = text_format("%s/ports/%u/hw_counters", directory, port->number);

	/* cxgb4, and mlx4 with old firmware, count only for the whole device. */
	if (access(hw, F_OK)) {
		free(hw);
		hw = text_format("%s/hw_counters", directory);
	}
	*counters = (struct port_counters){};
	for (int kind = 0; kind < PORT_PAUSES; kind++)
		read_hw_counters(hw, kind, counters);
	counters->offered[PORT_PAUSES] = !read_pauses(directory, port,
						      &counters->value[PORT_PAUSES]);
	free(hw);
}

void port_counters_read(const char *device, const struct port_record *port,
			struct port_counters *counters)
{
	char *directory = text_format("/sys/class/infiniband/%s", device);

	port_counters_read_at(directory, port, counters);
	free(directory);
}
