{{/* These take the root. */}}

{{- define "remora.releaseLabels" -}}
app.kubernetes.io/name: remora
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "remora.claim" -}}
{{- .Values.cache.existingClaim | default (printf "%s-worlds" .Release.Name) -}}
{{- end -}}

{{/* An upgrade with --reuse-values may lack the value. */}}
{{- define "remora.accessMode" -}}
{{- $mode := .Values.cache.accessMode | default "ReadWriteOnce" -}}
{{- if not (has $mode (list "ReadWriteOnce" "ReadWriteMany")) -}}
{{- fail (printf "cache.accessMode is ReadWriteOnce or ReadWriteMany, not %s" $mode) -}}
{{- end -}}
{{- $mode -}}
{{- end -}}

{{/* What the specs of all pods share. */}}
{{- define "remora.podSettings" -}}
automountServiceAccountToken: false
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
{{- if eq (include "remora.accessMode" .) "ReadWriteOnce" }}
# Such a volume is on one node at a time.
affinity:
  podAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: kubernetes.io/hostname
        labelSelector:
          matchLabels:
            {{- include "remora.releaseLabels" . | nindent 12 }}
{{- end }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end -}}

{{- define "remora.containerSettings" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end -}}

{{/* These take a list of the root and a pod. */}}

{{- define "remora.name" -}}
{{- $name := printf "%s-%s" (first .).Release.Name (last .).name -}}
{{- if gt (len $name) 52 }}{{ fail (printf "%s is longer than 52 characters" $name) }}{{ end -}}
{{- $name -}}
{{- end -}}

{{- define "remora.labels" -}}
{{ include "remora.releaseLabels" (first .) }}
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
