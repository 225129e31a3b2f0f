{{- range $pod := .Values.pods }}
{{- $both := list $ $pod }}
{{- $values := $.Values }}
---
apiVersion: apps/v1
kind: StatefulSet
{{ include "remora.metadata" $both }}
spec:
  # A world has one server, so admit.sh keeps further replicas down.
  replicas: 1
  serviceName: {{ include "remora.name" $both }}
  selector:
    matchLabels:
      {{- include "remora.labels" $both | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "remora.labels" $both | nindent 8 }}
      annotations:
        checksum/config: {{ include "remora.config" $both | sha256sum | quote }}
        # A pod that loses its prefix must restart, to unlock those worlds for their new pod.
        remora/world-prefix: {{ $pod.worldPrefix | default "" | quote }}
        prometheus.io/scrape: "true"
        prometheus.io/port: "7401"
    spec:
      {{- include "remora.podSettings" $ | nindent 6 }}
      terminationGracePeriodSeconds: 120
      {{- with $values.gpu.runtimeClassName }}
      runtimeClassName: {{ . }}
      {{- end }}
      initContainers:
        - name: admit
          {{- include "remora.containerSettings" $ | nindent 10 }}
          command: [sh, -c, {{ $.Files.Get "scripts/admit.sh" | quote }}, admit.sh]
          args: {{ concat (list "$(POD)" "/var/lib/remora") ($values.cache.import | default list) | toJson }}
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          volumeMounts:
            - {name: cache, mountPath: /var/lib/remora}
      containers:
        - name: remora
          {{- include "remora.containerSettings" $ | nindent 10 }}
          env:
            # For a GPU newer than the build, the driver compiles the kernels, and keeps them here.
            - {name: CUDA_CACHE_PATH, value: /tmp/cuda}
          args:
            - --backend={{ $values.gpu.resource | empty | ternary "cpu" "cuda" }}
            - --listen=0.0.0.0:7400
            - --metrics=0.0.0.0:7401
            - --log-format=json
            - --config=/etc/remora/config/worlds.toml
            - --tokens=/etc/remora/tokens/tokens.toml
            - --tls-cert=/etc/remora/tls/tls.crt
            - --tls-key=/etc/remora/tls/tls.key
            - --cache-folder=/var/lib/remora
            {{- if $values.scenes }}
            - --scene-folder=/scenes
            {{- end }}
            {{- if $values.web }}
            - --web=0.0.0.0:7402
            {{- end }}
            {{- range $values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 7400}
            - {name: metrics, containerPort: 7401}
            {{- if $values.web }}
            - {name: web, containerPort: 7402}
            {{- end }}
          # Kubernetes' gRPC probes don't speak TLS.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
          # /healthz also fails while the server is full, which a restart would not help.
          livenessProbe:
            httpGet: {path: /metrics, port: metrics}
            timeoutSeconds: 5
          {{- $resources := deepCopy $values.resources }}
          {{- with $values.gpu.resource }}
          {{- $resources = merge $resources (dict "limits" (dict . 1) "requests" (dict . 1)) }}
          {{- end }}
          resources: {{ toJson $resources }}
          volumeMounts:
            - {name: config, mountPath: /etc/remora/config, readOnly: true}
            - {name: tokens, mountPath: /etc/remora/tokens, readOnly: true}
            - {name: tls, mountPath: /etc/remora/tls, readOnly: true}
            - {name: cache, mountPath: /var/lib/remora}
            - {name: tmp, mountPath: /tmp}
            {{- if $values.scenes }}
            - {name: scenes, mountPath: /scenes, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "remora.name" $both }}}
        - name: tokens
          secret: {secretName: {{ quote $values.tokensSecret }}, defaultMode: 0440}
        - name: tls
          secret: {secretName: {{ quote $values.tlsSecret }}, defaultMode: 0440}
        - name: cache
          persistentVolumeClaim: {claimName: {{ include "remora.claim" $ | quote }}}
        - name: tmp
          emptyDir: {}
        {{- with $values.scenes }}
        - name: scenes
          {{- toYaml . | nindent 10 }}
        {{- end }}
{{- end }}
