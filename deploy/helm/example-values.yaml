# Two GPUs behind a gateway.
pods:
  - name: a
    worlds:
      default: {}
      hall: {scene: /scenes/hall.gltf, sky: [4000, 5000, 7000], cells: 8388608}
  - name: b
    worldPrefix: b-

cache:
  accessMode: ReadWriteMany
  storageClassName: shared-files

scenes:
  persistentVolumeClaim: {claimName: scenes, readOnly: true}

gateway:
  enabled: true
  hostnames: [light.example.com]
  caConfigMap: remora-ca
