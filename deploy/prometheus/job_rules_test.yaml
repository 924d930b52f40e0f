# promtool test rules job_rules_test.yaml
#
# One value a minute.
rule_files: [job_rules.yaml]
evaluation_interval: 1m

tests:
  - name: A, B and A again each pay for their own time and energy
    input_series:
      - {series: 'hwaccel_workload_time_seconds_total{instance="n1", hw_id="g", k8s_namespace_name="a", hwaccel_workload_state="working"}', values: 0+60x30 stale _x9 0+60x15 stale}
      - {series: 'hwaccel_workload_energy_joules_total{instance="n1", hw_id="g", k8s_namespace_name="a"}', values: 0+36000x30 stale _x9 0+36000x15 stale}
      # The first scrape of B comes half a minute after its start.
      - {series: 'hwaccel_workload_time_seconds_total{instance="n1", hw_id="g", k8s_namespace_name="b", hwaccel_workload_state="idle"}', values: _x31 30+60x7 450x1}
      - {series: 'hwaccel_workload_time_seconds_total{instance="n1", hw_id="g", k8s_namespace_name="b", hwaccel_workload_state="starved"}', values: _x31 0x7 45 90}
      - {series: 'hwaccel_workload_energy_joules_total{instance="n1", hw_id="g", k8s_namespace_name="b"}', values: _x31 3600+3600x9}
    promql_expr_test:
      - eval_time: 80m
        expr: &minutes round(60 * sum by (k8s_namespace_name, slurm_job_account, slurm_job_user, partition) (sum_over_time(hwaccel:usage:gpu_hours[2h])))
        exp_samples: [{labels: '{k8s_namespace_name="a"}', value: 45}, {labels: '{k8s_namespace_name="b"}', value: 9}]
      - eval_time: 80m
        expr: round(60 * sum_over_time(hwaccel:usage:idle_gpu_hours[2h]))
        exp_samples: [{labels: '{k8s_namespace_name="b"}', value: 9}]
      - eval_time: 80m
        expr: round(1000 * sum_over_time(hwaccel:usage:kilowatt_hours[2h]))
        exp_samples: [{labels: '{k8s_namespace_name="a"}', value: 450}, {labels: '{k8s_namespace_name="b"}', value: 10}]

  - name: a short outage loses nothing, and a long one bills nothing twice
    input_series:
      - {series: 'hwaccel_workload_time_seconds_total{hw_id="g", slurm_job_account="short", slurm_job_user="ada", pod="old"}', values: 0+60x19}
      - {series: 'hwaccel_workload_time_seconds_total{hw_id="g", slurm_job_account="short", slurm_job_user="ada", pod="new"}', values: _x30 1800+60x30}
      - {series: 'hwaccel_workload_time_seconds_total{hw_id="m", hw_parent="h", slurm_job_account="long"}', values: 0+60x19 _x30 3000+60x10}
    promql_expr_test:
      - eval_time: 80m
        expr: *minutes
        exp_samples: [{labels: '{slurm_job_account="short", slurm_job_user="ada"}', value: 60}, {labels: '{slurm_job_account="long", partition="true"}', value: 29}]

  - name: one of four pods runs at 900 MHz, through a pause of the whole job and until it recovers
    input_series:
      - {series: 'hwaccel_workload_info{instance="n1", hw_id="g1", k8s_namespace_name="ml", k8s_pod_name="w1", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n1", hw_id="g1", hw_gpu_task="general"}', values: 1x19 0x2 1x37}
      - {series: 'hwaccel_clock_current_hertz{instance="n1", hw_id="g1", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n2", hw_id="g2", k8s_namespace_name="ml", k8s_pod_name="w2", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n2", hw_id="g2", hw_gpu_task="general"}', values: 1x19 0x2 1x37}
      - {series: 'hwaccel_clock_current_hertz{instance="n2", hw_id="g2", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n3", hw_id="g3", k8s_namespace_name="ml", k8s_pod_name="w3", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n3", hw_id="g3", hw_gpu_task="general"}', values: 1x19 0x2 1x37}
      - {series: 'hwaccel_clock_current_hertz{instance="n3", hw_id="g3", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n4", hw_id="g4", k8s_namespace_name="ml", k8s_pod_name="w4", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n4", hw_id="g4", hw_gpu_task="general"}', values: 1x19 0x2 1x37}
      - {series: 'hwaccel_clock_current_hertz{instance="n4", hw_id="g4", hwaccel_clock_domain="graphics"}', values: 900x45 1980x14}
      - {series: 'hwaccel_throttle_active{instance="n4", hw_id="g4", hwaccel_throttle_reason="hw_thermal"}', values: 1x60}
      - {series: 'hwaccel_throttle_active{instance="n4", hw_id="another", hwaccel_throttle_reason="power_cap"}', values: 1x60}
      - {series: 'hwaccel_fault{instance="n4", hw_name="gpu0", hwaccel_fault_reason="too_hot"}', values: 1x60}
    alert_rule_test:
      - {eval_time: 9m, alertname: HwaccelWorkerSlow, exp_alerts: []}
      - eval_time: 11m
        alertname: HwaccelWorkerSlow
        exp_alerts:
          - exp_labels: {severity: info, instance: n4, reason: low_clock, k8s_namespace_name: ml, k8s_pod_name: w4, workload: ml/PyTorchJob/llm}
            exp_annotations:
              summary: "Pod w4 on n4 holds up ml/PyTorchJob/llm: its clock is 0.45 of its peers'"
              cause: throttled by hw_thermal, gpu0 too_hot
              runbook_url: docs/workloads.md#hwaccelworkerslow
      - eval_time: 30m
        alertname: HwaccelWorkerSlow
        exp_alerts:
          - exp_labels: {severity: info, instance: n4, reason: low_clock, k8s_namespace_name: ml, k8s_pod_name: w4, workload: ml/PyTorchJob/llm}
            exp_annotations:
              summary: "Pod w4 on n4 holds up ml/PyTorchJob/llm: its clock is 0.45 of its peers'"
              cause: throttled by hw_thermal, gpu0 too_hot
              runbook_url: docs/workloads.md#hwaccelworkerslow
      - {eval_time: 56m, alertname: HwaccelWorkerSlow, exp_alerts: []}

  - name: one of four nodes of a Slurm job waits for its data, and the others for it
    input_series:
      - {series: 'hwaccel_workload_info{instance="n1", hw_id="g1", slurm_job_id="77"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n1", hw_id="g1", hw_gpu_task="general"}', values: 1x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n1", hw_id="g1", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n2", hw_id="g2", slurm_job_id="77"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n2", hw_id="g2", hw_gpu_task="general"}', values: 1x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n2", hw_id="g2", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n3", hw_id="g3", slurm_job_id="77"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n3", hw_id="g3", hw_gpu_task="general"}', values: 1x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n3", hw_id="g3", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n4", hw_id="g4", slurm_job_id="77"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n4", hw_id="g4", hw_gpu_task="general"}', values: 0.3x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n4", hw_id="g4", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_cpu_throttled_time_seconds_total{instance="n4", slurm_job_id="77"}', values: 0x30 30+30x29}
      - {series: 'hwaccel_workload_pressure_time_seconds_total{instance="n4", slurm_job_id="77", hwaccel_pressure_resource="io"}', values: 0x30 30+30x29}
      - {series: 'hwaccel_workload_pressure_time_seconds_total{instance="n4", slurm_job_id="78", hwaccel_pressure_resource="cpu"}', values: 0+60x60}
    alert_rule_test:
      - eval_time: 11m
        alertname: HwaccelWorkerSlow
        exp_alerts:
          - exp_labels: {severity: info, instance: n4, reason: low_load, slurm_job_id: "77", workload: slurm/77}
            exp_annotations:
              summary: "n4 holds up slurm/77: its load is 0.30 of its peers'"
              cause: not known
              runbook_url: docs/workloads.md#hwaccelworkerslow
      - eval_time: 50m
        alertname: HwaccelWorkerSlow
        exp_alerts:
          - exp_labels: {severity: info, instance: n4, reason: low_load, slurm_job_id: "77", workload: slurm/77}
            exp_annotations:
              summary: "n4 holds up slurm/77: its load is 0.30 of its peers'"
              cause: at its CPU limit, waits for io
              runbook_url: docs/workloads.md#hwaccelworkerslow

  - name: one worker writes checkpoints of 7 minutes while the others spin
    input_series:
      - {series: 'hwaccel_workload_info{instance="n1", hw_id="g1", k8s_namespace_name="ml", k8s_pod_name="w1", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n1", hw_id="g1", hw_gpu_task="general"}', values: 1x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n1", hw_id="g1", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n2", hw_id="g2", k8s_namespace_name="ml", k8s_pod_name="w2", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n2", hw_id="g2", hw_gpu_task="general"}', values: 1x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n2", hw_id="g2", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n3", hw_id="g3", k8s_namespace_name="ml", k8s_pod_name="w3", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n3", hw_id="g3", hw_gpu_task="general"}', values: 1x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n3", hw_id="g3", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n4", hw_id="g4", k8s_namespace_name="ml", k8s_pod_name="w4", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n4", hw_id="g4", hw_gpu_task="general"}', values: 1x9 0x6 1x9 0x6 1x26}
      - {series: 'hwaccel_clock_current_hertz{instance="n4", hw_id="g4", hwaccel_clock_domain="graphics"}', values: 1980x9 345x6 1980x9 345x6 1980x26}
    promql_expr_test:
      - {eval_time: 60m, expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', exp_samples: []}

  - name: one worker evaluates for 20 minutes while the others sleep
    input_series:
      - {series: 'hwaccel_workload_info{instance="n1", hw_id="g1", k8s_namespace_name="ml", k8s_pod_name="w1", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n1", hw_id="g1", hw_gpu_task="general"}', values: 1x9 0x19 1x30}
      - {series: 'hwaccel_clock_current_hertz{instance="n1", hw_id="g1", hwaccel_clock_domain="graphics"}', values: 1980x9 345x19 1980x30}
      - {series: 'hwaccel_workload_info{instance="n2", hw_id="g2", k8s_namespace_name="ml", k8s_pod_name="w2", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n2", hw_id="g2", hw_gpu_task="general"}', values: 1x9 0x19 1x30}
      - {series: 'hwaccel_clock_current_hertz{instance="n2", hw_id="g2", hwaccel_clock_domain="graphics"}', values: 1980x9 345x19 1980x30}
      - {series: 'hwaccel_workload_info{instance="n3", hw_id="g3", k8s_namespace_name="ml", k8s_pod_name="w3", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n3", hw_id="g3", hw_gpu_task="general"}', values: 1x9 0x19 1x30}
      - {series: 'hwaccel_clock_current_hertz{instance="n3", hw_id="g3", hwaccel_clock_domain="graphics"}', values: 1980x9 345x19 1980x30}
      - {series: 'hwaccel_workload_info{instance="n4", hw_id="g4", k8s_namespace_name="ml", k8s_pod_name="w4", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n4", hw_id="g4", hw_gpu_task="general"}', values: 1x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n4", hw_id="g4", hwaccel_clock_domain="graphics"}', values: 1980x60}
    promql_expr_test:
      - {eval_time: 60m, expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', exp_samples: []}

  - name: a worker is only a little slower
    input_series:
      - {series: 'hwaccel_workload_info{instance="n1", hw_id="g1", k8s_namespace_name="ml", k8s_pod_name="w1", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n1", hw_id="g1", hw_gpu_task="general"}', values: 1x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n1", hw_id="g1", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n2", hw_id="g2", k8s_namespace_name="ml", k8s_pod_name="w2", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n2", hw_id="g2", hw_gpu_task="general"}', values: 1x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n2", hw_id="g2", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n3", hw_id="g3", k8s_namespace_name="ml", k8s_pod_name="w3", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n3", hw_id="g3", hw_gpu_task="general"}', values: 1x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n3", hw_id="g3", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n4", hw_id="g4", k8s_namespace_name="ml", k8s_pod_name="w4", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n4", hw_id="g4", hw_gpu_task="general"}', values: 0.85x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n4", hw_id="g4", hwaccel_clock_domain="graphics"}', values: 1650x60}
    promql_expr_test:
      - {eval_time: 60m, expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', exp_samples: []}

  - name: all workers pause often, and one more so
    input_series:
      - {series: 'hwaccel_workload_info{instance="n1", hw_id="g1", k8s_namespace_name="ml", k8s_pod_name="w1", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n1", hw_id="g1", hw_gpu_task="general"}', values: 0.5x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n1", hw_id="g1", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n2", hw_id="g2", k8s_namespace_name="ml", k8s_pod_name="w2", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n2", hw_id="g2", hw_gpu_task="general"}', values: 0.5x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n2", hw_id="g2", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n3", hw_id="g3", k8s_namespace_name="ml", k8s_pod_name="w3", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n3", hw_id="g3", hw_gpu_task="general"}', values: 0.5x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n3", hw_id="g3", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n4", hw_id="g4", k8s_namespace_name="ml", k8s_pod_name="w4", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n4", hw_id="g4", hw_gpu_task="general"}', values: 0.1x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n4", hw_id="g4", hwaccel_clock_domain="graphics"}', values: 1980x60}
    promql_expr_test:
      - {eval_time: 60m, expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', exp_samples: []}

  - name: the slow pod is of another job
    input_series:
      - {series: 'hwaccel_workload_info{instance="n1", hw_id="g1", k8s_namespace_name="ml", k8s_pod_name="w1", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n1", hw_id="g1", hw_gpu_task="general"}', values: 1x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n1", hw_id="g1", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n2", hw_id="g2", k8s_namespace_name="ml", k8s_pod_name="w2", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n2", hw_id="g2", hw_gpu_task="general"}', values: 1x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n2", hw_id="g2", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n3", hw_id="g3", k8s_namespace_name="ml", k8s_pod_name="w3", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n3", hw_id="g3", hw_gpu_task="general"}', values: 1x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n3", hw_id="g3", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n4", hw_id="g4", k8s_namespace_name="ml", k8s_pod_name="w4", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="other"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n4", hw_id="g4", hw_gpu_task="general"}', values: 1x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n4", hw_id="g4", hwaccel_clock_domain="graphics"}', values: 900x60}
    promql_expr_test:
      - {eval_time: 60m, expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', exp_samples: []}

  - name: the slow pod has another model
    input_series:
      - {series: 'hwaccel_workload_info{instance="n1", hw_id="g1", k8s_namespace_name="ml", k8s_pod_name="w1", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n1", hw_id="g1", hw_gpu_task="general"}', values: 1x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n1", hw_id="g1", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n2", hw_id="g2", k8s_namespace_name="ml", k8s_pod_name="w2", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n2", hw_id="g2", hw_gpu_task="general"}', values: 1x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n2", hw_id="g2", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n3", hw_id="g3", k8s_namespace_name="ml", k8s_pod_name="w3", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n3", hw_id="g3", hw_gpu_task="general"}', values: 1x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n3", hw_id="g3", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n4", hw_id="g4", k8s_namespace_name="ml", k8s_pod_name="w4", hwaccel_workload_job_kind="PyTorchJob", hwaccel_workload_job_name="llm", hw_model="A100"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n4", hw_id="g4", hw_gpu_task="general"}', values: 1x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n4", hw_id="g4", hwaccel_clock_domain="graphics"}', values: 1410x60}
    promql_expr_test:
      - {eval_time: 60m, expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', exp_samples: []}

  - name: a replica of a server has no requests
    input_series:
      - {series: 'hwaccel_workload_info{instance="n1", hw_id="g1", k8s_namespace_name="ml", k8s_pod_name="w1", hwaccel_workload_job_kind="Deployment", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n1", hw_id="g1", hw_gpu_task="general"}', values: 1x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n1", hw_id="g1", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n2", hw_id="g2", k8s_namespace_name="ml", k8s_pod_name="w2", hwaccel_workload_job_kind="Deployment", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n2", hw_id="g2", hw_gpu_task="general"}', values: 1x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n2", hw_id="g2", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n3", hw_id="g3", k8s_namespace_name="ml", k8s_pod_name="w3", hwaccel_workload_job_kind="Deployment", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n3", hw_id="g3", hw_gpu_task="general"}', values: 1x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n3", hw_id="g3", hwaccel_clock_domain="graphics"}', values: 1980x60}
      - {series: 'hwaccel_workload_info{instance="n4", hw_id="g4", k8s_namespace_name="ml", k8s_pod_name="w4", hwaccel_workload_job_kind="Deployment", hwaccel_workload_job_name="llm"}', values: 1x60}
      - {series: 'hw_gpu_utilization_ratio{instance="n4", hw_id="g4", hw_gpu_task="general"}', values: 0x60}
      - {series: 'hwaccel_clock_current_hertz{instance="n4", hw_id="g4", hwaccel_clock_domain="graphics"}', values: 345x60}
    promql_expr_test:
      - {eval_time: 60m, expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', exp_samples: []}
