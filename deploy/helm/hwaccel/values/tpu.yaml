# TPU nodes of GKE. Duty cycle and memory come from libtpu, which listens on
# localhost:8431 of the job's own pod. So only jobs with hostNetwork are read.
# The chips of other jobs are listed with their owners, and without those readings.
hostNetwork: true
nvidia:
  driver: none
podAttribution:
  enabled: true

affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: cloud.google.com/gke-tpu-accelerator, operator: Exists}
