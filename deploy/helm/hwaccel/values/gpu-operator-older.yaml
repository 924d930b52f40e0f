# Nodes of the NVIDIA GPU Operator before version 26.7, with its container runtime.
runtimeClassName: nvidia

# These versions have no label for other clients of the driver. They pause this one for a
# driver upgrade, which evicts the pod without waiting for it.
nodeSelector:
  nvidia.com/gpu.deploy.dcgm-exporter: "true"
