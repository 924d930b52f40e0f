# GPU nodes of EKS with the Amazon Linux 2023 NVIDIA image, whose default runtime is NVIDIA's.
# That runtime starts no pod without a driver, so a node must have one of these labels.
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: nvidia.com/gpu.present, operator: In, values: ["true"]}
        - matchExpressions:
            - {key: karpenter.k8s.aws/instance-gpu-manufacturer, operator: In, values: [nvidia]}
        - matchExpressions:
            - {key: eks.amazonaws.com/instance-gpu-manufacturer, operator: In, values: [nvidia]}
