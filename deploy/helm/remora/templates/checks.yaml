{{- /* Refuses values that would give a world two servers, or leave its files behind. */}}

{{- range $key := list "replicas" "replicaCount" }}
{{- if hasKey $.Values $key }}
{{- fail (printf "there is no value %s: each entry of pods is one server" $key) }}
{{- end }}
{{- end }}

{{- $names := dict }}
{{- $homes := dict }}
{{- range $pod := .Values.pods }}
{{- if hasKey $names $pod.name }}
{{- fail (printf "two pods are named %s" $pod.name) }}
{{- end }}
{{- $_ := set $names $pod.name true }}
{{- if not (regexMatch "^[a-z0-9_-]{0,63}$" ($pod.worldPrefix | default "")) }}
{{- fail (printf "no world's name can start with %q" $pod.worldPrefix) }}
{{- end }}
{{- range $world, $_ := $pod.worlds }}
{{- if not (regexMatch "^[a-z0-9_-]{1,63}$" $world) }}
{{- fail (printf "a world's name is 1 to 63 of a-z, 0-9, - and _, which %q is not" $world) }}
{{- end }}
{{- if hasKey $homes $world }}
{{- fail (printf "the world %s is on the pods %s and %s" $world (get $homes $world) $pod.name) }}
{{- end }}
{{- $_ := set $homes $world $pod.name }}
{{- end }}
{{- end }}

{{- range $pod := .Values.pods }}
{{- with $prefix := $pod.worldPrefix }}
{{- range $world, $home := $homes }}
{{- if and (ne $home $pod.name) (hasPrefix $prefix $world) }}
{{- fail (printf "the world %s is on the pod %s, but has the worldPrefix of %s" $world $home $pod.name) }}
{{- end }}
{{- end }}
{{- range $other := $.Values.pods }}
{{- if and (ne $other.name $pod.name) (hasPrefix $prefix ($other.worldPrefix | default "")) }}
{{- fail (printf "the worldPrefix of the pod %s starts with that of %s" $other.name $pod.name) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- /* The rest looks at the cluster, and so finds nothing under `helm template`. */}}
{{- $claim := include "remora.claim" . }}
{{- $imports := .Values.cache.import | default list }}
{{- $ours := include "remora.releaseLabels" . | fromYaml }}
{{- $used := list }}
{{- if has $claim $imports }}
{{- fail (printf "cache.import lists %s, which is the claim in use" $claim) }}
{{- end }}

{{- range (lookup "v1" "PersistentVolumeClaim" .Release.Namespace "").items }}
{{- $labels := pick (.metadata.labels | default dict) "app.kubernetes.io/name" "app.kubernetes.io/instance" }}
{{- if and (deepEqual $labels $ours) (not .metadata.deletionTimestamp) }}
{{- $used = append $used .metadata.name }}
{{- end }}
{{- end }}

{{- $elsewhere := list }}
{{- range $set := (lookup "apps/v1" "StatefulSet" .Release.Namespace "").items }}
{{- $labels := pick (.metadata.labels | default dict) "app.kubernetes.io/name" "app.kubernetes.io/instance" }}
{{- if deepEqual $labels $ours }}
{{- $mounted := "" }}
{{- range .spec.template.spec.volumes }}
{{- if eq .name "cache" }}
{{- $mounted = .persistentVolumeClaim.claimName }}
{{- $used = append $used $mounted }}
{{- end }}
{{- end }}
{{- if ne $mounted $claim }}
{{- $elsewhere = append $elsewhere $set.metadata.name }}
{{- end }}
{{- end }}
{{- end }}

{{- $left := list }}
{{- range uniq $used }}
{{- if and (ne . $claim) (not (has . $imports)) }}
{{- $left = append $left . }}
{{- end }}
{{- end }}
{{- with $left }}
{{- fail (printf "saved edits would be left behind. Add --set 'cache.import={%s}', or delete the claims that were imported already" (join "," .)) }}
{{- end }}
{{- with $elsewhere }}
{{- fail (printf "servers still save to another claim than %s. Stop them first: kubectl delete statefulset --namespace %s --cascade=foreground %s" $claim $.Release.Namespace (join " " .)) }}
{{- end }}
