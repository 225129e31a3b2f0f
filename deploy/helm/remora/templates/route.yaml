{{- if .Values.gateway.enabled }}
{{- $gateway := .Values.gateway }}
{{- range $pod := .Values.pods }}
{{- $both := list $ $pod }}
{{- $worlds := $pod.worlds | default dict }}
{{- if not (or $worlds $pod.worldPrefix) }}
{{- fail (printf "the pod %s needs worlds or a worldPrefix" $pod.name) }}
{{- end }}
{{- range $other := $.Values.pods }}
{{- if and $pod.worldPrefix $other.worldPrefix (ne $pod.name $other.name) (hasPrefix $other.worldPrefix $pod.worldPrefix) }}
{{- fail (printf "the worldPrefix of the pod %s starts with that of %s" $pod.name $other.name) }}
{{- end }}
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
{{- end }}
{{- end }}
