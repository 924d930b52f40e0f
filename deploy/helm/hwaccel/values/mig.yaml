# Add this to gpu-operator.yaml or eks.yaml on nodes with MIG instances.
nvidia:
  migMonitor: true
