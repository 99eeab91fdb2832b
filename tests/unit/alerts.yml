# SPDX-License-Identifier: GPL-2.0
#
# Scenarios for "promtool test rules". A sample is a minute. Each check lists every alert that
# fires, so a fault must raise its own and no other.

rule_files:
  - ../../dist/monitoring/alerts.yml

tests:
  - name: a healthy busy host, with a spare port and old errors
    interval: 1m
    input_series:
      - series: up{job="smb", instance="nas"}
        values: 1x30
      - series: smbdirect_daemon_up{job="smb", instance="nas"}
        values: 1x30
      - series: smbdirect_module_up
        values: 1x30
      - series: smbdirect_gateway_up{section="files"}
        values: 1x30
      - series: smbdirect_device_port_up{port="1"}
        values: 1x30
      - series: smbdirect_device_port_up{port="2"}
        values: 0x30
      - series: smbdirect_connections
        values: 800x30
      - series: smbdirect_connections_limit
        values: 1000x30
      - series: smbdirect_connections_ended_total{reason="peer-close"}
        values: 0+100x30
      - series: smbdirect_connections_ended_total{reason="peer-lost"}
        values: 0x20 2x10
      - series: smbdirect_connections_ended_total{reason="memory-limit"}
        values: 7x30
      - series: smbdirect_gateway_tcp_fallbacks_total
        values: 3x30
      - series: smbdirect_pending_requests
        values: 64x30
      - series: smbdirect_oldest_pending_seconds
        values: 0.2x30
      - series: smbdirect_operation_duration_seconds_bucket{role="server", command="read", le="0.008192"}
        values: 0+950x30
      - series: smbdirect_operation_duration_seconds_bucket{role="server", command="read", le="1.048576"}
        values: 0+1000x30
      - series: smbdirect_operation_duration_seconds_bucket{role="server", command="read", le="+Inf"}
        values: 0+1000x30
      - series: smbdirect_rdma_duration_seconds_bucket{operation="write", le="0.001024"}
        values: 0+900x30
      - series: smbdirect_rdma_duration_seconds_bucket{operation="write", le="1.048576"}
        values: 0+1000x30
      - series: smbdirect_rdma_duration_seconds_bucket{operation="write", le="+Inf"}
        values: 0+1000x30
      - series: smbdirect_device_port_retries_total
        values: 90000+1x30
      - series: smbdirect_device_port_sequence_errors_total
        values: 90000x15 0x15
      - series: smbdirect_device_port_rnr_total
        values: 500x30
      - series: smbdirect_device_port_congestion_total
        values: 0+9000x30
      - series: smbdirect_device_port_pauses_total
        values: 0+9000x30
      - series: smbdirect_stall_seconds_total{cause="peer-credits"}
        values: 0+3x30
      - series: smbdirect_stall_seconds_total{cause="small-window"}
        values: 0+3x30
      - series: smbdirect_stall_seconds_total{cause="slow-reader"}
        values: 0+3x30
      - series: smbdirect_stall_seconds_total{cause="send-queue"}
        values: 0+3x30
    promql_expr_test:
      - expr: &firing >-
          count by (alertname, instance, device, reason, cause) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples: []
      - expr: *firing
        eval_time: 30m
        exp_samples: []

  - name: the daemon stops answering, and so does a target that is not ours
    interval: 1m
    input_series:
      - series: up{job="smb", instance="nas"}
        values: 1x4 0x10 1x5
      - series: smbdirect_daemon_up{job="smb", instance="nas"}
        values: 1x4 stale _x9 1x5
      - series: up{job="web", instance="nas"}
        values: 1x4 0x15
      - series: smbdirect_daemon_up{job="smb", instance="hung"}
        values: 1x4 0x10 1x5
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - labels: '{alertname="SmbDirectDaemonDown", instance="nas"}'
            value: 1
          - labels: '{alertname="SmbDirectDaemonDown", instance="hung"}'
            value: 1
      - expr: *firing
        eval_time: 17m
        exp_samples: []

  - name: the module is unloaded
    interval: 1m
    input_series:
      - series: smbdirect_module_up
        values: 1 0 1 0x5
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples: []
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - labels: '{alertname="SmbDirectModuleDown"}'
            value: 1

  - name: a listener cannot start
    interval: 1m
    input_series:
      - series: smbdirect_gateway_up{section="files"}
        values: 0x10
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - labels: '{alertname="SmbDirectSectionDown"}'
            value: 1

  - name: a port goes down
    interval: 1m
    input_series:
      - series: smbdirect_device_port_up{port="1"}
        values: 1 0x30
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples: []
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - labels: '{alertname="SmbDirectPortDown"}'
            value: 1

  - name: connections near their limit
    interval: 1m
    input_series:
      - series: smbdirect_connections
        values: 950x10
      - series: smbdirect_connections_limit
        values: 1000x10
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - labels: '{alertname="SmbDirectNearConnectionLimit"}'
            value: 1

  - name: a limit refuses one client
    interval: 1m
    input_series:
      - series: smbdirect_connections_ended_total{reason="memory-limit"}
        values: 0x4 1x25
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - labels: '{alertname="SmbDirectLimitReached", reason="memory-limit"}'
            value: 1
      - expr: *firing
        eval_time: 25m
        exp_samples: []

  - name: connections keep failing
    interval: 1m
    input_series:
      - series: smbdirect_connections_ended_total{reason="queue-error"}
        values: 0+1x20
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples: []
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - labels: '{alertname="SmbDirectConnectionsFailing", reason="queue-error"}'
            value: 1

  - name: a connector falls back to TCP
    interval: 1m
    input_series:
      - series: smbdirect_gateway_tcp_fallbacks_total{section="nas"}
        values: 0x4 1x25
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - labels: '{alertname="SmbDirectFellBackToTcp"}'
            value: 1
      - expr: *firing
        eval_time: 25m
        exp_samples: []

  - name: the server freezes, and recovers
    interval: 1m
    input_series:
      - series: smbdirect_oldest_pending_seconds{instance="nas"}
        values: 0 30+60x4 0
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - labels: '{alertname="SmbDirectRequestOverdue", instance="nas"}'
            value: 1
      - expr: *firing
        eval_time: 6m
        exp_samples: []
    alert_rule_test:
      - alertname: SmbDirectRequestOverdue
        eval_time: 2m
        exp_alerts:
          - exp_labels: {instance: nas, severity: critical}
            exp_annotations:
              summary: An SMB request on nas has had no answer for 1m 30s.
              cure: >-
                On the server, 'smbdirectctl doctor' names the process that owes the answer.
                Resume or restart it, or repair the storage that it waits for.

  - name: a disk takes 900 ms
    interval: 1m
    input_series:
      - series: smbdirect_oldest_pending_seconds
        values: 0.9x30
      - series: smbdirect_operation_duration_seconds_bucket{role="server", command="read", le="0.524288"}
        values: 0+0x30
      - series: smbdirect_operation_duration_seconds_bucket{role="server", command="read", le="1.048576"}
        values: 0+60x30
      - series: smbdirect_operation_duration_seconds_bucket{role="server", command="read", le="+Inf"}
        values: 0+60x30
      - series: smbdirect_rdma_duration_seconds_bucket{operation="write", le="0.001024"}
        values: 0+60x30
      - series: smbdirect_rdma_duration_seconds_bucket{operation="write", le="+Inf"}
        values: 0+60x30
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - labels: '{alertname="SmbDirectSlowOperations"}'
            value: 1

  - name: the fabric adds 100 ms
    interval: 1m
    input_series:
      - series: smbdirect_operation_duration_seconds_bucket{role="server", command="read", le="0.065536"}
        values: 0+0x30
      - series: smbdirect_operation_duration_seconds_bucket{role="server", command="read", le="0.131072"}
        values: 0+600x30
      - series: smbdirect_operation_duration_seconds_bucket{role="server", command="read", le="+Inf"}
        values: 0+600x30
      - series: smbdirect_rdma_duration_seconds_bucket{operation="write", le="0.065536"}
        values: 0+0x30
      - series: smbdirect_rdma_duration_seconds_bucket{operation="write", le="0.131072"}
        values: 0+600x30
      - series: smbdirect_rdma_duration_seconds_bucket{operation="write", le="+Inf"}
        values: 0+600x30
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - labels: '{alertname="SmbDirectSlowFabric"}'
            value: 1

  - name: packets are lost, whichever counters a driver offers
    interval: 1m
    input_series:
      - series: smbdirect_device_port_retries_total{device="both"}
        values: 0+120x30
      - series: smbdirect_device_port_sequence_errors_total{device="both"}
        values: 0+120x30
      - series: smbdirect_device_port_retries_total{device="sender"}
        values: 0+120x30
      - series: smbdirect_device_port_retries_total{device="receiver"}
        values: 0x30
      - series: smbdirect_device_port_sequence_errors_total{device="receiver"}
        values: 0+120x30
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - labels: '{alertname="SmbDirectPacketLoss", device="both"}'
            value: 1
          - labels: '{alertname="SmbDirectPacketLoss", device="sender"}'
            value: 1
          - labels: '{alertname="SmbDirectPacketLoss", device="receiver"}'
            value: 1

  - name: a receiver is not ready
    interval: 1m
    input_series:
      - series: smbdirect_device_port_rnr_total
        values: 0+120x30
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - labels: '{alertname="SmbDirectReceiverNotReady"}'
            value: 1

  - name: the window is too small
    interval: 1m
    input_series:
      - series: smbdirect_stall_seconds_total{cause="small-window"}
        values: 0+45x30
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - labels: '{alertname="SmbDirectSmallWindow", cause="small-window"}'
            value: 1

  - name: a reader is slow
    interval: 1m
    input_series:
      - series: smbdirect_stall_seconds_total{cause="slow-reader"}
        values: 0+45x30
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - labels: '{alertname="SmbDirectSlowReader", cause="slow-reader"}'
            value: 1

  - name: a peer withholds credits
    interval: 1m
    input_series:
      - series: smbdirect_stall_seconds_total{cause="peer-credits"}
        values: 0+45x30
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - labels: '{alertname="SmbDirectWaitingForCredits", cause="peer-credits"}'
            value: 1

  - name: queues are full
    interval: 1m
    input_series:
      - series: smbdirect_stall_seconds_total{cause="send-queue"}
        values: 0+45x30
      - series: smbdirect_stall_seconds_total{cause="memory-regions"}
        values: 0+45x30
      - series: smbdirect_stall_seconds_total{cause="rdma-contexts"}
        values: 0+45x30
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - labels: '{alertname="SmbDirectQueuesFull", cause="send-queue"}'
            value: 1
          - labels: '{alertname="SmbDirectQueuesFull", cause="memory-regions"}'
            value: 1
          - labels: '{alertname="SmbDirectQueuesFull", cause="rdma-contexts"}'
            value: 1
