# GPU nodes of GKE Standard, with Google's driver installer. The pod is privileged,
# which Autopilot refuses. It may start before the driver, and reads the GPUs once that is there.
nvidia:
  driver: gke

affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: cloud.google.com/gke-accelerator, operator: Exists}
