{{- $homes := dict }}
{{- range $pod := .Values.pods }}
{{- range $world, $_ := $pod.worlds }}
{{- if not (regexMatch "^[a-z0-9_-]{1,63}$" $world) }}
{{- fail (printf "a world's name is 1 to 63 of a-z, 0-9, - and _, which %q is not" $world) }}
{{- end }}
{{- if hasKey $homes $world }}
{{- fail (printf "the world %s is on the pods %s and %s" $world (get $homes $world) $pod.name) }}
{{- end }}
{{- $_ := set $homes $world $pod.name }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
{{ include "remora.metadata" (list $ $pod) }}
data:
  worlds.toml: |
    {{- include "remora.config" (list $ $pod) | nindent 4 }}
{{- end }}
