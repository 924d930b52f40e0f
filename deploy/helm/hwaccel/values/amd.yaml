# Nodes with AMD GPUs. The pod is privileged. Without deviceAccess it is not, and
# reports all but the GPUs' architecture, partitions and XGMI wiring.
nvidia:
  driver: none
amd:
  deviceAccess: true

# The label of the AMD GPU Operator's rule for Node Feature Discovery.
nodeSelector:
  feature.node.kubernetes.io/amd-gpu: "true"
