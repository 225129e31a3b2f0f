{{- range $pod := .Values.pods }}
{{- $both := list $ $pod }}
{{- $values := $.Values }}
---
apiVersion: apps/v1
kind: StatefulSet
{{ include "remora.metadata" $both }}
spec:
  # A second replica would be a second, different copy of each world.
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
        prometheus.io/scrape: "true"
        prometheus.io/port: "7401"
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 120
      {{- with $values.gpu.runtimeClassName }}
      runtimeClassName: {{ . }}
      {{- end }}
      imagePullSecrets: {{ toJson $values.image.pullSecrets }}
      nodeSelector: {{ toJson $values.nodeSelector }}
      tolerations: {{ toJson $values.tolerations }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: remora
          image: "{{ $values.image.repository }}:{{ $values.image.tag | default $.Chart.AppVersion }}"
          imagePullPolicy: {{ $values.image.pullPolicy }}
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
            {{- range $values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 7400}
            - {name: metrics, containerPort: 7401}
          # Kubernetes' gRPC probes don't speak TLS.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          {{- $resources := deepCopy $values.resources }}
          {{- with $values.gpu.resource }}
          {{- $resources = merge $resources (dict "limits" (dict . 1) "requests" (dict . 1)) }}
          {{- end }}
          resources: {{ toJson $resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/remora/config, readOnly: true}
            - {name: tokens, mountPath: /etc/remora/tokens, readOnly: true}
            - {name: tls, mountPath: /etc/remora/tls, readOnly: true}
            - {name: cache, mountPath: /var/lib/remora}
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
        {{- with $values.scenes }}
        - name: scenes
          {{- toYaml . | nindent 10 }}
        {{- end }}
  volumeClaimTemplates:
    - metadata: {name: cache}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $values.cache.storageClassName }}
        storageClassName: {{ . }}
        {{- end }}
        resources:
          requests: {storage: {{ $values.cache.size }}}
{{- end }}
