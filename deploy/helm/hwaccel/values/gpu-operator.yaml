# Nodes of the NVIDIA GPU Operator, with its container runtime.
runtimeClassName: nvidia

# The Operator sets this label on GPU nodes, and pauses it for a driver upgrade or a
# MIG change. It then waits for the pods that have it in their nodeSelector: an
# affinity does not count (NVIDIA/k8s-driver-manager, WaitForPodsWithNodeSelector).
# Before version 26.7 there is no such label: use gpu-operator-older.yaml.
nodeSelector:
  nvidia.com/gpu.deploy.client: "true"
