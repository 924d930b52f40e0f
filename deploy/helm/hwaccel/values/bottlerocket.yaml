# Add this to eks.yaml on Bottlerocket, which Auto Mode uses too. Its runtime honors NVIDIA_VISIBLE_DEVICES only with
# CAP_SYS_ADMIN in the bounding set (github.com/bottlerocket-os/bottlerocket/issues/3992).
# A collector that is not root cannot use the capability.
securityContext:
  capabilities:
    add: [SYS_ADMIN]

# Bottlerocket has no cloud-init.
hostPaths:
  /run/cloud-init: null
