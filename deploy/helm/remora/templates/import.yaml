{{- /* A job for each claim, as they may be on different nodes. A job can't be changed, so each
revision has its own, which do nothing once the files are there. */}}
{{- range $index, $claim := .Values.cache.import }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $.Release.Name | trunc 40 }}-import-{{ $.Release.Revision }}-{{ $index }}
  labels:
    {{- include "remora.releaseLabels" $ | nindent 4 }}
    app.kubernetes.io/managed-by: {{ $.Release.Service }}
spec:
  template:
    metadata:
      labels:
        {{- include "remora.releaseLabels" $ | nindent 8 }}
    spec:
      {{- include "remora.podSettings" $ | nindent 6 }}
      restartPolicy: OnFailure
      containers:
        - name: import
          {{- include "remora.containerSettings" $ | nindent 10 }}
          command: [sh, -c, {{ $.Files.Get "scripts/import.sh" | quote }}, import.sh]
          args: [{{ quote $claim }}, /mnt, /var/lib/remora]
          volumeMounts:
            - {name: old, mountPath: /mnt, readOnly: true}
            - {name: cache, mountPath: /var/lib/remora}
      volumes:
        - name: old
          persistentVolumeClaim: {claimName: {{ quote $claim }}, readOnly: true}
        - name: cache
          persistentVolumeClaim: {claimName: {{ include "remora.claim" $ | quote }}}
{{- end }}
