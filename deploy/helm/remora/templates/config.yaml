{{- range $pod := .Values.pods }}
---
apiVersion: v1
kind: ConfigMap
{{ include "remora.metadata" (list $ $pod) }}
data:
  worlds.toml: |
    {{- include "remora.config" (list $ $pod) | nindent 4 }}
{{- end }}
