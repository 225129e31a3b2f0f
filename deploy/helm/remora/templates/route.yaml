{{- if .Values.gateway.enabled }}
{{- $gateway := .Values.gateway }}
{{- range $pod := .Values.pods }}
{{- $both := list $ $pod }}
{{- $worlds := $pod.worlds | default dict }}
{{- if not (or $worlds $pod.worldPrefix) }}
{{- fail (printf "the pod %s needs worlds or a worldPrefix" $pod.name) }}
{{- end }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
{{ include "remora.metadata" $both }}
spec:
  parentRefs: {{ toJson $gateway.parentRefs }}
  {{- with $gateway.hostnames }}
  hostnames: {{ toJson . }}
  {{- end }}
  rules:
    - backendRefs:
        - {name: {{ include "remora.name" $both }}, port: 7400}
      matches:
        {{- range $world, $_ := $worlds }}
        - headers:
            - {type: Exact, name: remora-world, value: {{ quote $world }}}
        {{- end }}
        {{- with $pod.worldPrefix }}
        - headers:
            - {type: RegularExpression, name: remora-world, value: {{ printf "^%s.*$" . | quote }}}
        {{- end }}
    {{- if hasKey $worlds "default" }}
    # Calls that name no world. Any rule with a header comes before this one.
    - backendRefs:
        - {name: {{ include "remora.name" $both }}, port: 7400}
    {{- end }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
{{ include "remora.metadata" $both }}
spec:
  targetRefs:
    - {group: "", kind: Service, name: {{ include "remora.name" $both }}}
  validation:
    hostname: {{ quote $gateway.serverName }}
    {{- with $gateway.caConfigMap }}
    caCertificateRefs:
      - {group: "", kind: ConfigMap, name: {{ quote . }}}
    {{- else }}
    wellKnownCACertificates: System
    {{- end }}
{{- /* A GRPCRoute has no timeouts of its own, so each controller needs its own way to lift them. */}}
{{- if $.Capabilities.APIVersions.Has "gateway.envoyproxy.io/v1alpha1/BackendTrafficPolicy" }}
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: BackendTrafficPolicy
{{ include "remora.metadata" $both }}
spec:
  targetRefs:
    - {group: gateway.networking.k8s.io, kind: GRPCRoute, name: {{ include "remora.name" $both }}}
  # Envoy would end a download or a bake after 15 s, and a silent stream after 5 minutes. This
  # lifts both.
  timeout:
    http: {requestTimeout: 0s}
  # The default of 1,024 would leave no room for an edit beside a server's 1,024 streams.
  circuitBreaker: {maxParallelRequests: 16384}
{{- end }}
{{- end }}
{{- end }}
