# SPDX-License-Identifier: GPL-2.0
#
# Prometheus alert rules for SMB Direct. They work under any job name.

groups:
  - name: smbdirect-service
    rules:
      # "up" has no label of ours, so a target counts as ours if it had our metrics today.
      - alert: SmbDirectDaemonDown
        expr: |
          smbdirect_daemon_up == 0
          or (up == 0 and on (job, instance) last_over_time(smbdirect_daemon_up[1d]))
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The SMB Direct daemon on {{ $labels.instance }} does not answer.
          cure: >-
            Read why with 'journalctl -u smbdirect', then run 'systemctl restart smbdirect'.

      - alert: SmbDirectModuleDown
        expr: smbdirect_module_up == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The smbrdma module is not loaded on {{ $labels.instance }}.
          cure: >-
            Run 'modprobe smbrdma'. After a kernel upgrade, install that kernel's headers first,
            so that DKMS builds the module.

      - alert: SmbDirectSectionDown
        expr: smbdirect_gateway_up == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: >-
            The {{ $labels.kind }} {{ $labels.section }} on {{ $labels.instance }} accepts no
            connections.
          cure: >-
            Bring up its address or free its port, as 'smbdirectctl status' says. The daemon then
            starts it by itself.

      # A spare port, which has not been up today, raises nothing.
      - alert: SmbDirectPortDown
        expr: smbdirect_device_port_up == 0 and max_over_time(smbdirect_device_port_up[1d]) == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.device }} port {{ $labels.port }} on {{ $labels.instance }} has gone down.
          cure: >-
            Check the cable and the switch's port, and bring the interface up. On InfiniBand,
            start a subnet manager.

      - alert: SmbDirectNearConnectionLimit
        expr: smbdirect_connections / smbdirect_connections_limit > 0.9
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.instance }} uses {{ $value | humanizePercentage }} of max-connections.
          cure: Raise max-connections under [defaults], and run 'systemctl reload smbdirect'.

      - alert: SmbDirectLimitReached
        expr: |
          increase(smbdirect_connections_ended_total{
            reason=~"connection-limit|peer-limit|handshake-limit|memory-limit|backlog-full"
          }[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} has refused connections with {{ $labels.reason }}.'
          cure: >-
            Raise max-connections, max-connections-per-peer, max-handshakes or max-memory under
            [defaults], whichever the reason names. For backlog-full, restart the program that
            'smbdirectctl listener list' shows with a full queue.

      # One client that loses power ends a connection or two in these ways.
      - alert: SmbDirectConnectionsFailing
        expr: |
          increase(smbdirect_connections_ended_total{
            reason=~"peer-lost|keepalive-timeout|credit-timeout|queue-error|remote-error|peer-not-ready|mtu-mismatch"
          }[15m]) > 4
        labels:
          severity: warning
        annotations:
          summary: Connections of {{ $labels.instance }} keep ending with {{ $labels.reason }}.
          cure: >-
            Find the peers with 'smbdirectctl conn list --ended'. Test the path to one with
            'smbdirectctl selftest', and replace the cable or correct the MTU that it blames.

      - alert: SmbDirectFellBackToTcp
        expr: increase(smbdirect_gateway_tcp_fallbacks_total[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: >-
            The connector {{ $labels.section }} on {{ $labels.instance }} has used TCP because
            RDMA failed.
          cure: >-
            Restore the server's listener or the RDMA link; 'journalctl -u smbdirect' says which
            failed. Then mount again, since a connection stays on TCP until it ends.

  - name: smbdirect-speed
    rules:
      - alert: SmbDirectRequestOverdue
        expr: smbdirect_oldest_pending_seconds > 10
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            An SMB request on {{ $labels.instance }} has had no answer for
            {{ $value | humanizeDuration }}.
          cure: >-
            On the server, 'smbdirectctl doctor' names the process that owes the answer. Resume
            or restart it, or repair the storage that it waits for.

      - alert: SmbDirectSlowOperations
        expr: |
          histogram_quantile(0.9, sum without (command) (
            rate(smbdirect_operation_duration_seconds_bucket{command=~"read|write"}[5m])
          )) > 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            A tenth of the READs and WRITEs of the {{ $labels.role }} on {{ $labels.instance }}
            take over {{ $value | humanizeDuration }}.
          cure: >-
            If an alert about the fabric or credits fires too, mend that first. Otherwise find
            the server's slow disk with 'iostat -x 1', and take load off it or replace it.

      - alert: SmbDirectSlowFabric
        expr: |
          histogram_quantile(0.5, sum without (operation) (
            rate(smbdirect_rdma_duration_seconds_bucket[5m])
          )) > 0.05
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            Half of the RDMA operations on {{ $labels.instance }} take over
            {{ $value | humanizeDuration }}.
          cure: >-
            If the link is full, add a port or move clients to another. If not, find the slow
            peer with 'smbrdma-latency', and give it a shorter or less congested route.

      - alert: SmbDirectPacketLoss
        expr: |
          rate(smbdirect_device_port_retries_total[5m]) > 0.5
          or rate(smbdirect_device_port_sequence_errors_total[5m]) > 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            The fabric behind {{ $labels.device }} port {{ $labels.port }} on
            {{ $labels.instance }} loses packets.
          cure: >-
            Replace the cable or optic whose switch port counts errors. On RoCE, turn on PFC or
            ECN in the switches, and set tos on the clients to that class.

      - alert: SmbDirectReceiverNotReady
        expr: rate(smbdirect_device_port_rnr_total[5m]) > 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            Sends through {{ $labels.device }} port {{ $labels.port }} on {{ $labels.instance }}
            find no receive buffer.
          cure: >-
            Credits rule this out between correct SMB Direct peers. Find the port's other users
            with 'rdma resource show qp' and deepen their receive queues, or upgrade the peer
            whose connections end with peer-not-ready.

      # In the rules on stalls, 0.25 is a quarter of one connection's time.
      - alert: SmbDirectSmallWindow
        expr: rate(smbdirect_stall_seconds_total{cause="small-window"}[5m]) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} grants its peers too few credits.'
          cure: >-
            Raise receive-credits on this host, and mount again. If its memory is near
            max-memory, raise that too.

      - alert: SmbDirectSlowReader
        expr: rate(smbdirect_stall_seconds_total{cause="slow-reader"}[5m]) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A program on {{ $labels.instance }} leaves messages unread.
          cure: >-
            'smbrdma-stalls' names the process. Give it more processor time, or take load off the
            storage that it waits for.

      - alert: SmbDirectWaitingForCredits
        expr: rate(smbdirect_stall_seconds_total{cause="peer-credits"}[5m]) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} waits for credits from a peer.'
          cure: >-
            'smbrdma-stalls' names the peer. Raise receive-credits there and send-credits here,
            and mount again. If the peer has a slow reader, mend that instead.

      - alert: SmbDirectQueuesFull
        expr: |
          rate(smbdirect_stall_seconds_total{
            cause=~"send-queue|memory-regions|rdma-contexts"
          }[5m]) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Work on {{ $labels.instance }} stalls on {{ $labels.cause }}.
          cure: >-
            Spread the load over more connections, each of which has its own queues: turn on
            multichannel, or mount with nosharesock.
