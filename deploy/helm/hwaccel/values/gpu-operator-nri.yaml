# Nodes of the NVIDIA GPU Operator with its NRI plugin, which has no runtime class.
# Install into the Operator's namespace, or add the release's to the toolkit's
# NRI_MANAGEMENT_CDI_DEVICE_NAMESPACES. In any other, the pod starts without GPUs.
nvidia:
  driver: nri

# gpu-operator.yaml explains this label.
nodeSelector:
  nvidia.com/gpu.deploy.client: "true"
