{{- range $pod := .Values.pods }}
---
apiVersion: v1
kind: Service
{{ include "remora.metadata" (list $ $pod) }}
spec:
  selector:
    {{- include "remora.labels" (list $ $pod) | nindent 4 }}
  ports:
    - {name: grpc, port: 7400, targetPort: grpc}
    {{- if $.Values.web }}
    - {name: web, port: 7402, targetPort: web}
    {{- end }}
{{- end }}
