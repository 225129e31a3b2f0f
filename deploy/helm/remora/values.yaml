image:
  repository: remora
  tag: ""  # The chart's appVersion if empty.
  pullPolicy: IfNotPresent
  pullSecrets: []

# One pod, with one GPU, for each entry. A world lives on exactly one. Add, remove and rename pods,
# and move worlds and prefixes between them, as you like: a world's files follow it.
#
#   pods:
#     - name: a
#       worlds:  # As in the server's config file. Scenes are under /scenes.
#         hall: {scene: /scenes/hall.gltf, sky: [4000, 5000, 7000]}
#       # Worlds that are created by RPC, and whose names start like this, are routed here.
#       worldPrefix: a-
pods:
  - name: main
    worlds:
      default: {}

# Secrets that exist already. Changes to them reach the servers without a restart.
tlsSecret: remora-tls        # Of type kubernetes.io/tls.
tokensSecret: remora-tokens  # With the key tokens.toml.

# Any volume source, such as `persistentVolumeClaim: {claimName: scenes}`. It is mounted read-only.
scenes: {}

# The volume for all worlds' edits and light. Every pod mounts it, and it outlives the release.
cache:
  size: 10Gi
  storageClassName: ""
  # With ReadWriteOnce all pods run on one node. For more nodes, choose ReadWriteMany, and a storage
  # class whose POSIX locks hold between nodes. A claim's mode can't be changed later.
  accessMode: ReadWriteOnce
  existingClaim: ""  # A claim of your own, whose mode is accessMode, in place of the chart's.
  import: []         # Claims whose files are copied to the volume, once, before the servers start.

gpu:
  resource: nvidia.com/gpu  # Empty traces on the CPU.
  runtimeClassName: ""

resources:
  requests: {cpu: "8", memory: 8Gi}
  limits: {memory: 16Gi}

# Serves the page and its WebSocket on port 7402 of each pod's Service.
web: false

extraArgs: []  # Such as [--max-clients, "512"].
nodeSelector: {}
tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}

# Routes by the remora-world header. They need Gateway API 1.4 or later.
gateway:
  enabled: false
  parentRefs:
    - name: gateway
  hostnames: []
  # How the gateway checks the servers' certificate: a name in it, and a ConfigMap with its ca.crt.
  # Without a ConfigMap it trusts the system's authorities.
  serverName: remora
  caConfigMap: ""
