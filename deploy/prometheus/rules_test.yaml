# promtool test rules rules_test.yaml
#
# One value a minute. A series that just ends is a pushed one, and a series that
# ends in `stale` is a scraped one. Each check lists every alert that fires.
rule_files: [rules.yaml]
evaluation_interval: 1m

tests:
  # 1. HwaccelDeviceMissing

  - name: a lost GPU and a hung adapter fire, and clear with the next report
    input_series:
      - &reporting {series: 'hwaccel_source_up{instance="n1", hwaccel_source_name="memory"}', values: 1x1500}
      - {series: 'hwaccel_fault{instance="n1", hw_id="GPU-3", hw_name="gpu3", hwaccel_fault_reason="lost"}', values: _x5 1x4}
      - {series: 'hwaccel_fault{instance="n1", hw_id="mlx5_4:1", hw_name="mlx5_4", hwaccel_fault_reason="unresponsive"}', values: _x7 1x2 stale}
    alert_rule_test:
      - eval_time: 6m
        alertname: HwaccelDeviceMissing
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, hw_id: GPU-3, hw_name: gpu3, reason: lost}
            exp_annotations:
              summary: "gpu3 on n1 is missing: lost"
              runbook_url: docs/alerts.md#hwacceldevicemissing
    promql_expr_test:
      - {eval_time: 5m, expr: &firing 'count by (alertname, hw_name, reason) (ALERTS{alertstate="firing"})', exp_samples: []}
      - eval_time: 9m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HwaccelDeviceMissing", hw_name="gpu3", reason="lost"}', value: 1}
          - {labels: '{alertname="HwaccelDeviceMissing", hw_name="mlx5_4", reason="unresponsive"}', value: 1}
      - {eval_time: 10m, expr: *firing, exp_samples: []}

  - name: one late answer stays quiet, although its pushed series lingers
    input_series:
      - *reporting
      - {series: 'hwaccel_fault{instance="n1", hw_id="GPU-3", hw_name="gpu3", hwaccel_fault_reason="unresponsive"}', values: _x5 1}
    promql_expr_test:
      - {eval_time: 5m, expr: *firing, exp_samples: []}
      - {eval_time: 6m, expr: *firing, exp_samples: []}
      - {eval_time: 8m, expr: *firing, exp_samples: []}

  - name: the alert outlasts a change of owner
    input_series:
      - *reporting
      - {series: 'hwaccel_fault{instance="n1", hw_id="GPU-3", hw_name="gpu3", hwaccel_fault_reason="lost", k8s_pod_name="trainer"}', values: 1x4}
      - {series: 'hwaccel_fault{instance="n1", hw_id="GPU-3", hw_name="gpu3", hwaccel_fault_reason="lost"}', values: _x5 1x4}
    promql_expr_test:
      - eval_time: 5m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HwaccelDeviceMissing", hw_name="gpu3", reason="lost"}', value: 1}

  - name: a GPU that is gone after a reboot is missed for a day
    input_series:
      - *reporting
      - {series: 'hwaccel_accelerator_info{instance="n1", hw_id="GPU-0", hw_name="gpu0"}', values: 1x1500}
      - {series: 'hwaccel_accelerator_info{instance="n1", hw_id="GPU-1", hw_name="gpu1"}', values: 1x9}
    alert_rule_test:
      - eval_time: 11m
        alertname: HwaccelDeviceMissing
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, reason: fewer_accelerators}
            exp_annotations:
              summary: "An accelerator on n1 is missing: fewer_accelerators"
              runbook_url: docs/alerts.md#hwacceldevicemissing
    promql_expr_test:
      - {eval_time: 9m, expr: *firing, exp_samples: []}
      - eval_time: 23h
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HwaccelDeviceMissing", reason="fewer_accelerators"}', value: 1}
      - {eval_time: 24h15m, expr: *firing, exp_samples: []}

  - name: a GPU that is scraped under two owners at once counts once
    input_series:
      - *reporting
      - {series: 'hwaccel_accelerator_info{instance="n1", hw_id="GPU-0", hw_name="gpu0", k8s_pod_name="a"}', values: 1x5 stale}
      - {series: 'hwaccel_accelerator_info{instance="n1", hw_id="GPU-0", hw_name="gpu0", k8s_pod_name="b"}', values: _x5 1x20}
    promql_expr_test:
      - {eval_time: 10m, expr: *firing, exp_samples: []}

  - name: the only GPU goes, and comes back
    input_series:
      - *reporting
      - {series: 'hwaccel_accelerator_info{instance="n1", hw_id="GPU-0", hw_name="gpu0"}', values: 1x9 _x10 1x9}
      - {series: 'hwaccel_accelerator_count{instance="n1"}', values: 1x9 0x9 1x9}
    promql_expr_test:
      - eval_time: 11m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HwaccelDeviceMissing", reason="fewer_accelerators"}', value: 1}
      - {eval_time: 20m, expr: *firing, exp_samples: []}

  - name: a replaced GPU, one passed through, and one that a container never had stay quiet
    input_series:
      - *reporting
      - {series: 'hwaccel_accelerator_info{instance="n1", hw_id="GPU-0", hw_name="gpu0"}', values: 1x9}
      - {series: 'hwaccel_accelerator_info{instance="n1", hw_id="GPU-4", hw_name="gpu4"}', values: _x10 1x30}
      - {series: 'hwaccel_accelerator_info{instance="n1", hw_id="GPU-1", hw_name="gpu1"}', values: 1x19}
      - {series: 'hwaccel_accelerator_unmonitored{instance="n1", hw_id="GPU-1", hw_name="gpu1", hwaccel_unmonitored_reason="passthrough"}', values: _x20 1x20}
      - {series: 'hwaccel_accelerator_unmonitored{instance="n1", hw_id="GPU-2", hw_name="gpu2", hwaccel_unmonitored_reason="not_shown"}', values: 1x40}
    promql_expr_test:
      - {eval_time: 12m, expr: *firing, exp_samples: []}
      - {eval_time: 18m, expr: *firing, exp_samples: []}
      - {eval_time: 30m, expr: *firing, exp_samples: []}

  # 2. HwaccelFatalDriverError

  - name: the first Xid fires at once, and clears after 15 minutes
    input_series:
      - *reporting
      - {series: 'hwaccel_driver_error_last_time_seconds{instance="n1", hw_id="GPU-3", hw_name="gpu3", hwaccel_driver_error_kind="xid", hwaccel_driver_error_code="79", hwaccel_driver_error_blame="hardware"}', values: _x5 290x30}
    alert_rule_test:
      - eval_time: 5m
        alertname: HwaccelFatalDriverError
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, hw_id: GPU-3, hw_name: gpu3, reason: driver_error, hwaccel_driver_error_kind: xid, hwaccel_driver_error_code: "79"}
            exp_annotations:
              summary: "gpu3 on n1 had a fatal error: xid 79"
              runbook_url: docs/alerts.md#hwaccelfataldrivererror
    promql_expr_test:
      - {eval_time: 4m, expr: *firing, exp_samples: []}
      - eval_time: 19m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HwaccelFatalDriverError", hw_name="gpu3", reason="driver_error"}', value: 1}
      - {eval_time: 20m, expr: *firing, exp_samples: []}

  - name: an SXid, and the verdicts of any vendor's driver
    input_series:
      - *reporting
      - {series: 'hwaccel_driver_error_last_time_seconds{instance="n1", hw_id="0000:83:00.0", hw_name="nvswitch0", hwaccel_driver_error_kind="sxid", hwaccel_driver_error_code="20034", hwaccel_driver_error_blame="hardware"}', values: 0x30}
      - {series: 'hwaccel_fault{instance="n1", hw_id="GPU-1", hw_name="gpu1", hwaccel_fault_reason="reset_required"}', values: 1x9}
      - {series: 'hwaccel_fault{instance="n1", hw_id="GPU-2", hw_name="gpu2", hwaccel_fault_reason="driver_reports_failure"}', values: 1x9}
    promql_expr_test:
      - eval_time: 1m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HwaccelFatalDriverError", hw_name="nvswitch0", reason="driver_error"}', value: 1}
          - {labels: '{alertname="HwaccelFatalDriverError", hw_name="gpu1", reason="reset_required"}', value: 1}
          - {labels: '{alertname="HwaccelFatalDriverError", hw_name="gpu2", reason="driver_reports_failure"}', value: 1}
      - {eval_time: 15m, expr: *firing, exp_samples: []}

  - name: an application's Xid, a notice, and an old Xid found in the kernel's log stay quiet
    input_series:
      - *reporting
      - {series: 'hwaccel_driver_error_last_time_seconds{instance="n1", hw_id="GPU-0", hw_name="gpu0", hwaccel_driver_error_kind="xid", hwaccel_driver_error_code="31", hwaccel_driver_error_blame="application"}', values: 0+60x30}
      - {series: 'hwaccel_driver_error_last_time_seconds{instance="n1", hw_id="GPU-0", hw_name="gpu0", hwaccel_driver_error_kind="xid", hwaccel_driver_error_code="45", hwaccel_driver_error_blame="none"}', values: 0+60x30}
      - {series: 'hwaccel_driver_error_last_time_seconds{instance="n1", hw_id="GPU-1", hw_name="gpu1", hwaccel_driver_error_kind="xid", hwaccel_driver_error_code="79", hwaccel_driver_error_blame="hardware"}', values: _x20 60x10}
    promql_expr_test:
      - {eval_time: 1m, expr: *firing, exp_samples: []}
      - {eval_time: 20m, expr: *firing, exp_samples: []}

  # 3. HwaccelMemoryFailing

  - name: a new uncorrected error fires, and clears after 15 minutes
    input_series:
      - *reporting
      - {series: 'hw_errors_total{instance="n1", hw_id="GPU-3", hw_name="gpu3", hw_type="gpu", hwaccel_error_source="memory", error_type="uncorrected"}', values: 2x4 3x30}
    alert_rule_test:
      - eval_time: 5m
        alertname: HwaccelMemoryFailing
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, hw_id: GPU-3, hw_name: gpu3, reason: new_uncorrected_errors}
            exp_annotations:
              summary: "gpu3 on n1 has failing memory: new_uncorrected_errors"
              runbook_url: docs/alerts.md#hwaccelmemoryfailing
    promql_expr_test:
      - {eval_time: 4m, expr: *firing, exp_samples: []}
      - eval_time: 18m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HwaccelMemoryFailing", hw_name="gpu3", reason="new_uncorrected_errors"}', value: 1}
      - {eval_time: 19m, expr: *firing, exp_samples: []}

  - name: an AMD block, an error that ends its pod, and repairs
    input_series:
      - *reporting
      - {series: 'hw_errors_total{instance="n1", hw_id="GPU-0", hw_name="gpu0", hw_type="gpu", hwaccel_error_source="gfx", error_type="uncorrected"}', values: 0x4 1x30}
      - {series: 'hw_errors_total{instance="n1", hw_id="GPU-1", hw_name="gpu1", hw_type="gpu", hwaccel_error_source="memory", error_type="uncorrected", k8s_pod_name="trainer"}', values: 0x4 stale}
      - {series: 'hw_errors_total{instance="n1", hw_id="GPU-1", hw_name="gpu1", hw_type="gpu", hwaccel_error_source="memory", error_type="uncorrected"}', values: _x5 1x30}
      - {series: 'hwaccel_fault{instance="n1", hw_id="GPU-2", hw_name="gpu2", hwaccel_fault_reason="remap_pending"}', values: 1x9}
      - {series: 'hwaccel_fault{instance="n1", hw_id="GPU-3", hw_name="gpu3", hwaccel_fault_reason="remap_failed"}', values: 1x9}
    promql_expr_test:
      - eval_time: 5m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HwaccelMemoryFailing", hw_name="gpu0", reason="new_uncorrected_errors"}', value: 1}
          - {labels: '{alertname="HwaccelMemoryFailing", hw_name="gpu1", reason="new_uncorrected_errors"}', value: 1}
          - {labels: '{alertname="HwaccelMemoryFailing", hw_name="gpu2", reason="remap_pending"}', value: 1}
          - {labels: '{alertname="HwaccelMemoryFailing", hw_name="gpu3", reason="remap_failed"}', value: 1}
      - {eval_time: 20m, expr: *firing, exp_samples: []}

  - name: corrected errors, an old count and a reset counter stay quiet
    input_series:
      - *reporting
      - {series: 'hw_errors_total{instance="n1", hw_id="GPU-0", hw_name="gpu0", hw_type="gpu", hwaccel_error_source="memory", error_type="corrected"}', values: 0+500x30}
      - {series: 'hw_errors_total{instance="n1", hw_id="GPU-1", hw_name="gpu1", hw_type="gpu", hwaccel_error_source="memory", error_type="uncorrected"}', values: 7x30}
      - {series: 'hwaccel_fault{instance="n1", hw_id="GPU-1", hw_name="gpu1", hwaccel_fault_reason="uncorrected_errors"}', values: 1x30}
      - {series: 'hw_errors_total{instance="n1", hw_id="GPU-2", hw_name="gpu2", hw_type="gpu", hwaccel_error_source="memory", error_type="uncorrected"}', values: 7x4 0x25}
    promql_expr_test:
      - {eval_time: 5m, expr: *firing, exp_samples: []}
      - {eval_time: 20m, expr: *firing, exp_samples: []}

  # 4. HwaccelInterconnectDegraded

  - name: links that are down fire, and clear when they are up
    input_series:
      - *reporting
      - {series: 'hwaccel_fault{instance="n1", hw_id="GPU-3", hw_name="gpu3", hwaccel_fault_reason="links_down"}', values: 1x9}
    alert_rule_test:
      - eval_time: 5m
        alertname: HwaccelInterconnectDegraded
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, hw_id: GPU-3, hw_name: gpu3, reason: links_down}
            exp_annotations:
              summary: "gpu3 on n1 has a degraded interconnect: links_down"
              runbook_url: docs/alerts.md#hwaccelinterconnectdegraded
    promql_expr_test:
      - {eval_time: 4m, expr: *firing, exp_samples: []}
      - {eval_time: 10m, expr: *firing, exp_samples: []}

  - name: a broken fabric, rising errors and a retrained link
    input_series:
      - *reporting
      - {series: 'hwaccel_fault{instance="n1", hw_id="GPU-0", hw_name="gpu0", hwaccel_fault_reason="fabric_unhealthy"}', values: 1x19}
      - {series: 'hw_errors_total{instance="n1", hw_id="GPU-1:nvlink", hw_name="gpu1", hw_parent="GPU-1", hw_type="network", hwaccel_error_source="link", error_type="crc"}', values: 0+50x10 500x30}
      - {series: 'hw_errors_total{instance="n1", hw_id="GPU-2:nvlink", hw_name="gpu2", hw_parent="GPU-2", hw_type="network", hwaccel_error_source="link", error_type="recovery"}', values: 0x4 1x35}
    promql_expr_test:
      - eval_time: 12m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HwaccelInterconnectDegraded", hw_name="gpu0", reason="fabric_unhealthy"}', value: 1}
          - {labels: '{alertname="HwaccelInterconnectDegraded", hw_name="gpu1", reason="link_errors"}', value: 1}
          - {labels: '{alertname="HwaccelInterconnectDegraded", hw_name="gpu2", reason="link_errors"}', value: 1}
      - {eval_time: 25m, expr: *firing, exp_samples: []}

  - name: a fabric that forms, an old count and a trickle of replays stay quiet
    input_series:
      - *reporting
      - {series: 'hwaccel_fault{instance="n1", hw_id="GPU-0", hw_name="gpu0", hwaccel_fault_reason="fabric_unhealthy"}', values: 1x3}
      - {series: 'hw_errors_total{instance="n1", hw_id="GPU-1:nvlink", hw_name="gpu1", hw_parent="GPU-1", hw_type="network", hwaccel_error_source="link", error_type="recovery"}', values: 9000x30}
      - {series: 'hw_errors_total{instance="n1", hw_id="GPU-2:nvlink", hw_name="gpu2", hw_parent="GPU-2", hw_type="network", hwaccel_error_source="link", error_type="replay"}', values: 0+5x30}
    promql_expr_test:
      - {eval_time: 5m, expr: *firing, exp_samples: []}
      - {eval_time: 7m, expr: *firing, exp_samples: []}
      - {eval_time: 25m, expr: *firing, exp_samples: []}

  # 5. HwaccelPortDownOrSlow

  - name: a port that stays down fires, and clears when it is up
    input_series:
      - *reporting
      - {series: 'hwaccel_fault{instance="n1", hw_id="mlx5_4:1", hw_name="mlx5_4", hwaccel_fault_reason="port_down"}', values: 1x9}
    alert_rule_test:
      - eval_time: 4m
        alertname: HwaccelPortDownOrSlow
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, hw_id: "mlx5_4:1", hw_name: mlx5_4, reason: port_down}
            exp_annotations:
              summary: "mlx5_4:1 on n1 is down or slow: port_down"
              runbook_url: docs/alerts.md#hwaccelportdownorslow
    promql_expr_test:
      - {eval_time: 3m, expr: *firing, exp_samples: []}
      - {eval_time: 10m, expr: *firing, exp_samples: []}

  - name: a compute port at half the rate of its sibling
    input_series:
      - *reporting
      - {series: 'hwaccel_affinity_info{instance="n1", hw_id="GPU-0", hw_name="gpu0", hwaccel_nic_id="mlx5_0:1", hwaccel_affinity_preferred="true"}', values: 1x40}
      - {series: 'hwaccel_affinity_info{instance="n1", hw_id="GPU-1", hw_name="gpu1", hwaccel_nic_id="mlx5_1:1", hwaccel_affinity_preferred="true"}', values: 1x40}
      - {series: 'hw_network_bandwidth_limit_bytes_per_second{instance="n1", hw_id="mlx5_0:1", hw_name="mlx5_0", hwaccel_link_kind="infiniband"}', values: 50e9x30}
      - {series: 'hw_network_bandwidth_limit_bytes_per_second{instance="n1", hw_id="mlx5_1:1", hw_name="mlx5_1", hwaccel_link_kind="infiniband"}', values: 25e9x9 50e9x20}
    promql_expr_test:
      - eval_time: 4m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HwaccelPortDownOrSlow", hw_name="mlx5_1", reason="port_slow"}', value: 1}
      - {eval_time: 10m, expr: *firing, exp_samples: []}

  - name: a short drop, a port never cabled, a storage port and another kind of link stay quiet
    input_series:
      - *reporting
      - {series: 'hwaccel_fault{instance="n1", hw_id="mlx5_4:1", hw_name="mlx5_4", hwaccel_fault_reason="port_down"}', values: 1x2}
      - {series: 'hw_network_up{instance="n1", hw_id="mlx5_5:1", hw_name="mlx5_5"}', values: 0x30}
      - {series: 'hwaccel_affinity_info{instance="n1", hw_id="GPU-0", hw_name="gpu0", hwaccel_nic_id="mlx5_0:1", hwaccel_affinity_preferred="true"}', values: 1x40}
      - {series: 'hw_network_bandwidth_limit_bytes_per_second{instance="n1", hw_id="mlx5_0:1", hw_name="mlx5_0", hwaccel_link_kind="infiniband"}', values: 50e9x30}
      - {series: 'hwaccel_affinity_info{instance="n1", hw_id="numa0", hw_name="numa0", hwaccel_nic_id="mlx5_1:1", hwaccel_affinity_preferred="true"}', values: 1x30}
      - {series: 'hw_network_bandwidth_limit_bytes_per_second{instance="n1", hw_id="mlx5_1:1", hw_name="mlx5_1", hwaccel_link_kind="infiniband"}', values: 25e9x30}
      - {series: 'hwaccel_affinity_info{instance="n1", hw_id="GPU-1", hw_name="gpu1", hwaccel_nic_id="mlx5_2:1", hwaccel_affinity_preferred="true"}', values: 1x40}
      - {series: 'hw_network_bandwidth_limit_bytes_per_second{instance="n1", hw_id="mlx5_2:1", hw_name="mlx5_2", hwaccel_link_kind="roce"}', values: 25e9x30}
    promql_expr_test:
      - {eval_time: 4m, expr: *firing, exp_samples: []}
      - {eval_time: 6m, expr: *firing, exp_samples: []}
      - {eval_time: 20m, expr: *firing, exp_samples: []}

  # 6. HwaccelPortFlappingOrDirty

  - name: the third drop in three hours fires, until the first is three hours old
    input_series:
      - *reporting
      - {series: 'hw_errors_total{instance="n1", hw_id="mlx5_4:1", hw_name="mlx5_4", hw_type="network", hwaccel_error_source="link", error_type="link_downed"}', values: 5x9 6x59 7x59 8x120}
    alert_rule_test:
      - eval_time: 2h11m
        alertname: HwaccelPortFlappingOrDirty
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, hw_id: "mlx5_4:1", hw_name: mlx5_4, reason: port_keeps_dropping}
            exp_annotations:
              summary: "mlx5_4:1 on n1 has an unsound link: port_keeps_dropping"
              runbook_url: docs/alerts.md#hwaccelportflappingordirty
    promql_expr_test:
      - {eval_time: 2h9m, expr: *firing, exp_samples: []}
      - eval_time: 3h5m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HwaccelPortFlappingOrDirty", hw_name="mlx5_4", reason="port_keeps_dropping"}', value: 1}
      - {eval_time: 3h10m, expr: *firing, exp_samples: []}

  - name: flapping, errors, timeouts and a counter at its ceiling
    input_series:
      - *reporting
      - {series: 'hwaccel_fault{instance="n1", hw_id="mlx5_0:1", hw_name="mlx5_0", hwaccel_fault_reason="port_flapping"}', values: 1x9}
      - {series: 'hw_errors_total{instance="n1", hw_id="mlx5_1:1", hw_name="mlx5_1", hw_type="network", hwaccel_error_source="link", error_type="symbol_error"}', values: 0+5x10 50x30}
      - {series: 'hw_errors_total{instance="n1", hw_id="mlx5_2:1", hw_name="mlx5_2", hw_type="network", hwaccel_error_source="link", error_type="local_ack_timeout_err"}', values: 0+500x10 5000x30}
      - {series: 'hwaccel_counter_saturated{instance="n1", hw_id="mlx5_3:1", hw_name="mlx5_3", error_type="link_downed"}', values: 1x9}
      - {series: 'hw_network_up{instance="n1", hw_id="mlx5_3:1", hw_name="mlx5_3"}', values: 1x40}
    promql_expr_test:
      - eval_time: 9m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HwaccelPortFlappingOrDirty", hw_name="mlx5_0", reason="port_flapping"}', value: 1}
          - {labels: '{alertname="HwaccelPortFlappingOrDirty", hw_name="mlx5_1", reason="port_errors"}', value: 1}
          - {labels: '{alertname="HwaccelPortFlappingOrDirty", hw_name="mlx5_2", reason="port_timeouts"}', value: 1}
          - {labels: '{alertname="HwaccelPortFlappingOrDirty", hw_name="mlx5_3", reason="counter_saturated"}', value: 1}
      - eval_time: 10m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HwaccelPortFlappingOrDirty", hw_name="mlx5_1", reason="port_errors"}', value: 1}
          - {labels: '{alertname="HwaccelPortFlappingOrDirty", hw_name="mlx5_2", reason="port_timeouts"}', value: 1}
      - {eval_time: 25m, expr: *firing, exp_samples: []}

  - name: old counts, two drops, a dead peer, congestion and a port never cabled stay quiet
    input_series:
      - *reporting
      - {series: 'hw_errors_total{instance="n1", hw_id="mlx5_0:1", hw_name="mlx5_0", hw_type="network", hwaccel_error_source="link", error_type="symbol_error"}', values: 4000x60}
      - {series: 'hw_errors_total{instance="n1", hw_id="mlx5_0:1", hw_name="mlx5_0", hw_type="network", hwaccel_error_source="link", error_type="link_downed"}', values: 40x9 41x29 42x20}
      - {series: 'hw_errors_total{instance="n1", hw_id="mlx5_1:1", hw_name="mlx5_1", hw_type="network", hwaccel_error_source="link", error_type="local_ack_timeout_err"}', values: 0x9 400x50}
      - {series: 'hw_errors_total{instance="n1", hw_id="mlx5_1:1", hw_name="mlx5_1", hw_type="network", hwaccel_error_source="link", error_type="out_of_buffer"}', values: 0+9000x60}
      - {series: 'hwaccel_counter_saturated{instance="n1", hw_id="mlx5_1:1", hw_name="mlx5_1", error_type="port_xmit_wait"}', values: 1x60}
      - {series: 'hw_network_up{instance="n1", hw_id="mlx5_1:1", hw_name="mlx5_1"}', values: 1x60}
      - {series: 'hwaccel_counter_saturated{instance="n1", hw_id="mlx5_2:1", hw_name="mlx5_2", error_type="symbol_error"}', values: 1x60}
      - {series: 'hw_network_up{instance="n1", hw_id="mlx5_2:1", hw_name="mlx5_2"}', values: 0x60}
    promql_expr_test:
      - {eval_time: 15m, expr: *firing, exp_samples: []}
      - {eval_time: 50m, expr: *firing, exp_samples: []}

  # 7. HwaccelSlowdown

  - name: six slow minutes of ten fire, and fewer clear
    input_series:
      - *reporting
      - {series: 'hwaccel_throttle_active{instance="n1", hw_id="GPU-3", hw_name="gpu3", hwaccel_throttle_reason="hw_power_brake"}', values: 0x9 1x9 0x20}
    alert_rule_test:
      - eval_time: 16m
        alertname: HwaccelSlowdown
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, hw_id: GPU-3, hw_name: gpu3, reason: throttled, hwaccel_throttle_reason: hw_power_brake}
            exp_annotations:
              summary: "gpu3 on n1 is slowed by heat or its power supply: hw_power_brake"
              runbook_url: docs/alerts.md#hwaccelslowdown
    promql_expr_test:
      - {eval_time: 15m, expr: *firing, exp_samples: []}
      - eval_time: 23m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HwaccelSlowdown", hw_name="gpu3", reason="throttled"}', value: 1}
      - {eval_time: 24m, expr: *firing, exp_samples: []}

  - name: thermal throttling, a core and a memory at their limits, and thermal pressure
    input_series:
      - *reporting
      - {series: 'hwaccel_throttle_active{instance="n1", hw_id="GPU-0", hw_name="gpu0", hwaccel_throttle_reason="thermal"}', values: 1x9 0x20}
      - {series: 'hw_temperature_celsius{instance="n1", hw_id="GPU-1", hw_name="gpu1", hw_sensor_location="core"}', values: 90x9 60x20}
      - {series: 'hw_temperature_limit_celsius{instance="n1", hw_id="GPU-1", hw_name="gpu1", hw_sensor_location="core", hw_limit_type="high.degraded"}', values: 89x30}
      - {series: 'hw_temperature_celsius{instance="n1", hw_id="GPU-2", hw_name="gpu2", hw_sensor_location="memory"}', values: 95x9 60x20}
      - {series: 'hw_temperature_limit_celsius{instance="n1", hw_id="GPU-2", hw_name="gpu2", hw_sensor_location="memory", hw_limit_type="max"}', values: 95x30}
      - {series: 'hwaccel_thermal_pressure{instance="n1", hw_id="GPU-3", hw_name="gpu3", hwaccel_thermal_level="heavy"}', values: 1x9 0x20}
    promql_expr_test:
      - eval_time: 9m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HwaccelSlowdown", hw_name="gpu0", reason="throttled"}', value: 1}
          - {labels: '{alertname="HwaccelSlowdown", hw_name="gpu1", reason="too_hot"}', value: 1}
          - {labels: '{alertname="HwaccelSlowdown", hw_name="gpu2", reason="too_hot"}', value: 1}
          - {labels: '{alertname="HwaccelSlowdown", hw_name="gpu3", reason="too_hot"}', value: 1}
      - {eval_time: 15m, expr: *firing, exp_samples: []}

  - name: the power cap, five slow minutes, a warm core and a spike stay quiet
    input_series:
      - *reporting
      - {series: 'hwaccel_throttle_active{instance="n1", hw_id="GPU-0", hw_name="gpu0", hwaccel_throttle_reason="power_cap"}', values: 1x30}
      - {series: 'hwaccel_throttle_active{instance="n1", hw_id="GPU-1", hw_name="gpu1", hwaccel_throttle_reason="hw_thermal"}', values: 0x9 1x4 0x20}
      - {series: 'hwaccel_fault{instance="n1", hw_id="GPU-1", hw_name="gpu1", hwaccel_fault_reason="hardware_slowdown"}', values: _x10 1x4}
      - {series: 'hw_temperature_celsius{instance="n1", hw_id="GPU-2", hw_name="gpu2", hw_sensor_location="core"}', values: 88x12 95x2 88x20}
      - {series: 'hw_temperature_limit_celsius{instance="n1", hw_id="GPU-2", hw_name="gpu2", hw_sensor_location="core", hw_limit_type="max"}', values: 87x30}
      - {series: 'hw_temperature_limit_celsius{instance="n1", hw_id="GPU-2", hw_name="gpu2", hw_sensor_location="core", hw_limit_type="high.degraded"}', values: 89x30}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: []}
      - {eval_time: 16m, expr: *firing, exp_samples: []}

  # 8. HwaccelPCIeDegraded

  - name: a narrow link fires, and clears when it is retrained
    input_series:
      - *reporting
      - {series: 'hwaccel_fault{instance="n1", hw_id="GPU-3", hw_name="gpu3", hwaccel_fault_reason="pcie_width"}', values: 1x19}
    alert_rule_test:
      - eval_time: 10m
        alertname: HwaccelPCIeDegraded
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, hw_id: GPU-3, hw_name: gpu3, reason: pcie_width}
            exp_annotations:
              summary: "gpu3 on n1 has a degraded PCIe link: pcie_width"
              runbook_url: docs/alerts.md#hwaccelpciedegraded
    promql_expr_test:
      - {eval_time: 9m, expr: *firing, exp_samples: []}
      - {eval_time: 20m, expr: *firing, exp_samples: []}

  - name: a busy GPU and a compute port at a low generation, replays and an uncorrected error
    input_series:
      - *reporting
      - {series: 'hwaccel_pcie_generation_current{instance="n1", hw_id="GPU-0", hw_name="gpu0"}', values: 3x19 5x20}
      - {series: 'hwaccel_pcie_generation_max{instance="n1", hw_id="GPU-0", hw_name="gpu0"}', values: 5x40}
      - {series: 'hwaccel_pcie_width_current{instance="n1", hw_id="GPU-0", hw_name="gpu0"}', values: 16x40}
      - {series: 'hwaccel_pcie_width_max{instance="n1", hw_id="GPU-0", hw_name="gpu0"}', values: 16x40}
      - {series: 'hw_gpu_utilization_ratio{instance="n1", hw_id="GPU-0", hw_name="gpu0", hw_gpu_task="general"}', values: 0.95x40}
      - {series: 'hwaccel_pcie_generation_current{instance="n1", hw_id="mlx5_0:1", hw_name="mlx5_0"}', values: 4x19 5x20}
      - {series: 'hwaccel_pcie_generation_max{instance="n1", hw_id="mlx5_0:1", hw_name="mlx5_0"}', values: 5x40}
      - {series: 'hwaccel_pcie_width_current{instance="n1", hw_id="mlx5_0:1", hw_name="mlx5_0"}', values: 16x40}
      - {series: 'hwaccel_pcie_width_max{instance="n1", hw_id="mlx5_0:1", hw_name="mlx5_0"}', values: 16x40}
      - {series: 'hwaccel_affinity_info{instance="n1", hw_id="GPU-0", hw_name="gpu0", hwaccel_nic_id="mlx5_0:1", hwaccel_affinity_preferred="true"}', values: 1x40}
      - {series: 'hw_errors_total{instance="n1", hw_id="GPU-1", hw_name="gpu1", hw_type="gpu", hwaccel_error_source="pcie", error_type="replay"}', values: 0+200x10 2000x30}
      - {series: 'hw_errors_total{instance="n1", hw_id="GPU-2", hw_name="gpu2", hw_type="gpu", hwaccel_error_source="pcie", error_type="uncorrected"}', values: 0x4 1x35}
    promql_expr_test:
      - eval_time: 16m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HwaccelPCIeDegraded", hw_name="gpu0", reason="pcie_speed"}', value: 1}
          - {labels: '{alertname="HwaccelPCIeDegraded", hw_name="mlx5_0", reason="pcie_speed"}', value: 1}
          - {labels: '{alertname="HwaccelPCIeDegraded", hw_name="gpu1", reason="pcie_errors"}', value: 1}
          - {labels: '{alertname="HwaccelPCIeDegraded", hw_name="gpu2", reason="pcie_errors"}', value: 1}
      - {eval_time: 25m, expr: *firing, exp_samples: []}

  - name: an idle GPU, one on the processor's package, old counts and a trickle stay quiet
    input_series:
      - *reporting
      - {series: 'hwaccel_pcie_generation_current{instance="n1", hw_id="GPU-0", hw_name="gpu0"}', values: 1x40}
      - {series: 'hwaccel_pcie_generation_max{instance="n1", hw_id="GPU-0", hw_name="gpu0"}', values: 5x40}
      - {series: 'hwaccel_pcie_width_current{instance="n1", hw_id="GPU-0", hw_name="gpu0"}', values: 16x40}
      - {series: 'hwaccel_pcie_width_max{instance="n1", hw_id="GPU-0", hw_name="gpu0"}', values: 16x40}
      - {series: 'hw_gpu_utilization_ratio{instance="n1", hw_id="GPU-0", hw_name="gpu0", hw_gpu_task="general"}', values: 0x40}
      - {series: 'hwaccel_pcie_generation_current{instance="n1", hw_id="GPU-1", hw_name="gpu1"}', values: 1x40}
      - {series: 'hwaccel_pcie_generation_max{instance="n1", hw_id="GPU-1", hw_name="gpu1"}', values: 5x40}
      - {series: 'hwaccel_pcie_width_current{instance="n1", hw_id="GPU-1", hw_name="gpu1"}', values: 1x40}
      - {series: 'hwaccel_pcie_width_max{instance="n1", hw_id="GPU-1", hw_name="gpu1"}', values: 16x40}
      - {series: 'hw_gpu_utilization_ratio{instance="n1", hw_id="GPU-1", hw_name="gpu1", hw_gpu_task="general"}', values: 0.95x40}
      - {series: 'hw_errors_total{instance="n1", hw_id="GPU-2", hw_name="gpu2", hw_type="gpu", hwaccel_error_source="pcie", error_type="uncorrected"}', values: 3x40}
      - {series: 'hw_errors_total{instance="n1", hw_id="GPU-2", hw_name="gpu2", hw_type="gpu", hwaccel_error_source="pcie", error_type="corrected"}', values: 5000+5x40}
    promql_expr_test:
      - {eval_time: 30m, expr: *firing, exp_samples: []}

  # 9. HwaccelJobStalled

  - name: a spinning GPU names its present pod, and clears when it works again
    input_series:
      - *reporting
      - {series: 'hw_gpu_utilization_ratio{instance="n1", hw_id="GPU-3", hw_name="gpu3", hw_gpu_task="general"}', values: 1x40}
      - {series: 'hw_power_watts{instance="n1", hw_id="GPU-3", hw_name="gpu3", hw_type="gpu"}', values: 130x19 650x20}
      - {series: 'hwaccel_power_limit_watts{instance="n1", hw_id="GPU-3", hw_name="gpu3", hw_limit_type="enforced"}', values: 700x40}
      - {series: 'hwaccel_workload_info{instance="n1", hw_id="GPU-3", hw_name="gpu3", k8s_namespace_name="ml", k8s_pod_name="trainer"}', values: 1x40}
    alert_rule_test:
      - eval_time: 10m
        alertname: HwaccelJobStalled
        exp_alerts:
          - exp_labels: {severity: info, instance: n1, hw_id: GPU-3, hw_name: gpu3, reason: busy_at_low_power, k8s_namespace_name: ml, k8s_pod_name: trainer}
            exp_annotations:
              summary: "gpu3 on n1 holds up pod ml/trainer: busy_at_low_power"
              runbook_url: docs/alerts.md#hwacceljobstalled
    promql_expr_test:
      - {eval_time: 9m, expr: *firing, exp_samples: []}
      - {eval_time: 20m, expr: *firing, exp_samples: []}

  - name: a spinning GPU whose owner is not known
    input_series:
      - *reporting
      - {series: 'hw_gpu_utilization_ratio{instance="n1", hw_id="GPU-3", hw_name="gpu3", hw_gpu_task="general"}', values: 1x40}
      - {series: 'hw_power_watts{instance="n1", hw_id="GPU-3", hw_name="gpu3", hw_type="gpu"}', values: 130x40}
      - {series: 'hwaccel_power_limit_watts{instance="n1", hw_id="GPU-3", hw_name="gpu3", hw_limit_type="enforced"}', values: 700x40}
    alert_rule_test:
      - eval_time: 10m
        alertname: HwaccelJobStalled
        exp_alerts:
          - exp_labels: {severity: info, instance: n1, hw_id: GPU-3, hw_name: gpu3, reason: busy_at_low_power}
            exp_annotations:
              summary: "gpu3 on n1 holds up its job: busy_at_low_power"
              runbook_url: docs/alerts.md#hwacceljobstalled
    promql_expr_test:
      - eval_time: 10m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HwaccelJobStalled", hw_name="gpu3", reason="busy_at_low_power"}', value: 1}

  - name: a GPU that is slower than its job's GPUs on another node
    input_series:
      - *reporting
      - {series: 'hwaccel_workload_info{instance="n1", hw_id="GPU-0", hw_name="gpu0", slurm_job_id="77"}', values: 1x40}
      - {series: 'hwaccel_clock_current_hertz{instance="n1", hw_id="GPU-0", hw_name="gpu0", hwaccel_clock_domain="graphics"}', values: 1200e6x19 1980e6x20}
      - {series: 'hw_gpu_utilization_ratio{instance="n1", hw_id="GPU-0", hw_name="gpu0", hw_gpu_task="general"}', values: 0.95x40}
      - {series: 'hwaccel_source_up{instance="n2", hwaccel_source_name="memory"}', values: 1x40}
      - {series: 'hwaccel_workload_info{instance="n2", hw_id="GPU-1", hw_name="gpu1", slurm_job_id="77"}', values: 1x40}
      - {series: 'hwaccel_clock_current_hertz{instance="n2", hw_id="GPU-1", hw_name="gpu1", hwaccel_clock_domain="graphics"}', values: 1980e6x40}
      - {series: 'hw_gpu_utilization_ratio{instance="n2", hw_id="GPU-1", hw_name="gpu1", hw_gpu_task="general"}', values: 0.95x40}
      - {series: 'hwaccel_workload_info{instance="n2", hw_id="GPU-2", hw_name="gpu2", slurm_job_id="77"}', values: 1x40}
      - {series: 'hwaccel_clock_current_hertz{instance="n2", hw_id="GPU-2", hw_name="gpu2", hwaccel_clock_domain="graphics"}', values: 1965e6x40}
      - {series: 'hw_gpu_utilization_ratio{instance="n2", hw_id="GPU-2", hw_name="gpu2", hw_gpu_task="general"}', values: 0.95x40}
    alert_rule_test:
      - eval_time: 10m
        alertname: HwaccelJobStalled
        exp_alerts:
          - exp_labels: {severity: info, instance: n1, hw_id: GPU-0, hw_name: gpu0, reason: straggler, slurm_job_id: "77"}
            exp_annotations:
              summary: "gpu0 on n1 holds up job 77: straggler"
              runbook_url: docs/alerts.md#hwacceljobstalled
    promql_expr_test:
      - {eval_time: 9m, expr: *firing, exp_samples: []}
      - {eval_time: 20m, expr: *firing, exp_samples: []}

  - name: hard work, idleness, a short wait, another job's clock and a busy partition stay quiet
    input_series:
      - *reporting
      - {series: 'hw_gpu_utilization_ratio{instance="n1", hw_id="GPU-0", hw_name="gpu0", hw_gpu_task="general"}', values: 1x40}
      - {series: 'hw_power_watts{instance="n1", hw_id="GPU-0", hw_name="gpu0", hw_type="gpu"}', values: 650x40}
      - {series: 'hwaccel_power_limit_watts{instance="n1", hw_id="GPU-0", hw_name="gpu0", hw_limit_type="enforced"}', values: 700x40}
      - {series: 'hw_gpu_utilization_ratio{instance="n1", hw_id="GPU-1", hw_name="gpu1", hw_gpu_task="general"}', values: 0x40}
      - {series: 'hw_power_watts{instance="n1", hw_id="GPU-1", hw_name="gpu1", hw_type="gpu"}', values: 70x40}
      - {series: 'hwaccel_power_limit_watts{instance="n1", hw_id="GPU-1", hw_name="gpu1", hw_limit_type="enforced"}', values: 700x40}
      - {series: 'hw_gpu_utilization_ratio{instance="n1", hw_id="GPU-2", hw_name="gpu2", hw_gpu_task="general"}', values: 1x40}
      - {series: 'hw_power_watts{instance="n1", hw_id="GPU-2", hw_name="gpu2", hw_type="gpu"}', values: 130x7 650x30}
      - {series: 'hwaccel_power_limit_watts{instance="n1", hw_id="GPU-2", hw_name="gpu2", hw_limit_type="enforced"}', values: 700x40}
      - {series: 'hwaccel_workload_info{instance="n1", hw_id="GPU-3", hw_name="gpu3", slurm_job_id="77"}', values: 1x40}
      - {series: 'hwaccel_clock_current_hertz{instance="n1", hw_id="GPU-3", hw_name="gpu3", hwaccel_clock_domain="graphics"}', values: 1980e6x40}
      - {series: 'hw_gpu_utilization_ratio{instance="n1", hw_id="GPU-3", hw_name="gpu3", hw_gpu_task="general"}', values: 0.95x40}
      - {series: 'hwaccel_workload_info{instance="n1", hw_id="GPU-4", hw_name="gpu4", slurm_job_id="77"}', values: 1x40}
      - {series: 'hwaccel_clock_current_hertz{instance="n1", hw_id="GPU-4", hw_name="gpu4", hwaccel_clock_domain="graphics"}', values: 1900e6x40}
      - {series: 'hw_gpu_utilization_ratio{instance="n1", hw_id="GPU-4", hw_name="gpu4", hw_gpu_task="general"}', values: 0.95x40}
      - {series: 'hwaccel_workload_info{instance="n1", hw_id="GPU-5", hw_name="gpu5", slurm_job_id="77"}', values: 1x40}
      - {series: 'hwaccel_clock_current_hertz{instance="n1", hw_id="GPU-5", hw_name="gpu5", hwaccel_clock_domain="graphics"}', values: 345e6x40}
      - {series: 'hw_gpu_utilization_ratio{instance="n1", hw_id="GPU-5", hw_name="gpu5", hw_gpu_task="general"}', values: 0x40}
      - {series: 'hwaccel_workload_info{instance="n1", hw_id="GPU-6", hw_name="gpu6", slurm_job_id="78"}', values: 1x40}
      - {series: 'hwaccel_clock_current_hertz{instance="n1", hw_id="GPU-6", hw_name="gpu6", hwaccel_clock_domain="graphics"}', values: 1200e6x40}
      - {series: 'hw_gpu_utilization_ratio{instance="n1", hw_id="GPU-6", hw_name="gpu6", hw_gpu_task="general"}', values: 0.95x40}
      - {series: 'hwaccel_workload_info{instance="n1", hw_id="MIG-a", hw_name="gpu6", hw_parent="GPU-6", slurm_job_id="77"}', values: 1x40}
    promql_expr_test:
      - {eval_time: 10m, expr: *firing, exp_samples: []}
      - {eval_time: 30m, expr: *firing, exp_samples: []}

  # 10. HwaccelNodeNotFit

  - name: a node that stops pushing fires, and clears when it is back
    input_series:
      - {series: 'hwaccel_source_up{instance="n1", hwaccel_source_name="memory"}', values: 1x9 _x20 1x9}
    alert_rule_test:
      - eval_time: 12m
        alertname: HwaccelNodeNotFit
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, reason: silent}
            exp_annotations:
              summary: "n1 is not fit for work, or not observed: silent"
              runbook_url: docs/alerts.md#hwaccelnodenotfit
    promql_expr_test:
      - {eval_time: 11m, expr: *firing, exp_samples: []}
      - eval_time: 29m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HwaccelNodeNotFit", reason="silent"}', value: 1}
      - {eval_time: 30m, expr: *firing, exp_samples: []}

  - name: a scraped node that is gone for good is forgotten after an hour
    input_series:
      - {series: 'hwaccel_source_up{instance="n1", hwaccel_source_name="memory"}', values: 1x9 stale}
    promql_expr_test:
      - eval_time: 12m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HwaccelNodeNotFit", reason="silent"}', value: 1}
      - eval_time: 1h8m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HwaccelNodeNotFit", reason="silent"}', value: 1}
      - {eval_time: 1h10m, expr: *firing, exp_samples: []}

  - name: a driver that does not answer, no driver, a driver's complaint and an unmet requirement
    input_series:
      - *reporting
      - {series: 'hwaccel_source_up{instance="n1", hwaccel_source_name="nvidia"}', values: 0x9 1x20}
      - {series: 'hwaccel_accelerator_unmonitored{instance="n1", hw_id="GPU-0", hw_name="gpu0", hwaccel_unmonitored_reason="no_driver"}', values: 1x9}
      - {series: 'hwaccel_fault{instance="n1", hw_id="GPU-1", hw_name="gpu1", hwaccel_fault_reason="driver_reports_fault"}', values: 1x9}
      - {series: 'hwaccel_requirement_status{instance="n1", hwaccel_requirement_name="train", hwaccel_requirement_field="overall", hwaccel_requirement_state="unsatisfied"}', values: 1x9 0x20}
    promql_expr_test:
      - eval_time: 2m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HwaccelNodeNotFit", reason="source_down"}', value: 1}
          - {labels: '{alertname="HwaccelNodeNotFit", hw_name="gpu0", reason="no_driver"}', value: 1}
          - {labels: '{alertname="HwaccelNodeNotFit", hw_name="gpu1", reason="driver_reports_fault"}', value: 1}
          - {labels: '{alertname="HwaccelNodeNotFit", reason="requirement_unmet"}', value: 1}
      - {eval_time: 10m, expr: *firing, exp_samples: []}

  - name: the summary names the source
    input_series:
      - *reporting
      - {series: 'hwaccel_source_up{instance="n1", hwaccel_source_name="nvidia"}', values: 0x9}
    alert_rule_test:
      - eval_time: 2m
        alertname: HwaccelNodeNotFit
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, hwaccel_source_name: nvidia, reason: source_down}
            exp_annotations:
              summary: "n1 is not fit for work, or not observed: source_down (nvidia)"
              runbook_url: docs/alerts.md#hwaccelnodenotfit
    promql_expr_test:
      - {eval_time: 1m, expr: *firing, exp_samples: []}

  - name: a restart, one failed read, a source whose hardware left and released GPUs stay quiet
    input_series:
      - {series: 'hwaccel_source_up{instance="n1", hwaccel_source_name="memory"}', values: 1x4 _x2 1x20}
      - {series: 'hwaccel_source_up{instance="n1", hwaccel_source_name="nvidia"}', values: 1x4 _x2 0 1x20}
      - {series: 'hwaccel_source_up{instance="n1", hwaccel_source_name="amd"}', values: 1x4 _x2 0}
      - {series: 'hwaccel_accelerator_info{instance="n1", hw_id="GPU-0", hw_name="gpu0"}', values: 1x4}
      - {series: 'hwaccel_accelerator_unmonitored{instance="n1", hw_id="GPU-0", hw_name="gpu0", hwaccel_unmonitored_reason="released"}', values: _x7 1x20}
      - {series: 'hwaccel_requirement_status{instance="n1", hwaccel_requirement_name="train", hwaccel_requirement_field="overall", hwaccel_requirement_state="unknown"}', values: 1x30}
    promql_expr_test:
      - {eval_time: 6m, expr: *firing, exp_samples: []}
      - {eval_time: 7m, expr: *firing, exp_samples: []}
      - {eval_time: 10m, expr: *firing, exp_samples: []}
