{{/* These take a list of the root and a pod. */}}

{{- define "remora.name" -}}
{{- $name := printf "%s-%s" (first .).Release.Name (last .).name -}}
{{- if gt (len $name) 52 }}{{ fail (printf "%s is longer than 52 characters" $name) }}{{ end -}}
{{- $name -}}
{{- end -}}

{{- define "remora.labels" -}}
app.kubernetes.io/name: remora
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ (last .).name | quote }}
{{- end -}}

{{- define "remora.metadata" -}}
metadata:
  name: {{ include "remora.name" . }}
  labels:
    {{- include "remora.labels" . | nindent 4 }}
    app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end -}}

{{- define "remora.config" -}}
{{- dict "worlds" ((last .).worlds | default dict) | toToml -}}
{{- end -}}
