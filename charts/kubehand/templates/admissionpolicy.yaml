{{- $namespaces := include "kubehand.namespaces" . | fromJson }}
{{- $kinds := concat .Values.changes.writable .Values.changes.deletable }}
{{- if has "pods" .Values.changes.deletable }}
  {{- $kinds = append $kinds "pods/eviction" }}
{{- end }}
{{- if and .Values.admissionPolicy.enabled $namespaces.write $kinds }}
# A second fence: the API server repeats the bot's own refusals, for whoever holds the bot's token.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "kubehand.globalName" . }}
  labels: {{- include "kubehand.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      {{- include "kubehand.rules" (list $kinds (dict "apiVersions" (list "*") "operations" (list "CREATE" "UPDATE" "DELETE"))) | trim | nindent 6 }}
  matchConditions:
    - name: is-kubehand
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "kubehand.account" . }}'
  variables:
    {{- include "kubehand.privileges" (list "old" "oldObject == null ? dyn({}) : dyn(oldObject)") | nindent 4 }}
    {{- include "kubehand.privileges" (list "new" "object == null ? dyn(oldObject) : dyn(object)") | nindent 4 }}
    {{- range list "old" "new" }}
    - name: {{ . }}Creator
      expression: variables.{{ . }}.?metadata.?annotations[?'kubehand.io/created-by'].orValue('')
    {{- end }}
    - name: gained
      expression: variables.newPowers.filter(power, !(power in variables.oldPowers))
  validations:
    - expression: size(variables.gained) == 0
      messageExpression: "'kubehand may not widen privileges: ' + variables.gained.join('; ')"
      message: kubehand may not widen privileges
      reason: Forbidden
    - expression: >-
        [variables.old, variables.new].all(o, ['name', 'part-of'].all(key,
        o.?metadata.?labels[?('app.kubernetes.io/' + key)].orValue('') != 'kubehand'))
      message: kubehand may not change its own objects
      reason: Forbidden
    - expression: >-
        request.operation != 'DELETE' || variables.oldCreator != ''
        || request.resource.resource + (request.resource.group == '' ? '' : '.' + request.resource.group)
        in {{ .Values.changes.deletable | default list | toJson }}
      message: kubehand may delete an object of this kind only if it created the object
      reason: Forbidden
    - expression: request.operation != 'UPDATE' || variables.oldCreator == variables.newCreator
      message: kubehand may not change the annotation kubehand.io/created-by
      reason: Forbidden
    - expression: >-
        request.operation != 'UPDATE' || ['ownerReferences', 'finalizers'].all(key,
        variables.old.metadata[?key].orValue([]) == variables.new.metadata[?key].orValue([]))
      message: kubehand may not change what decides when an object is deleted
      reason: Forbidden
    - expression: >-
        request.namespace.matches({{ include "kubehand.globs" $namespaces.write | quote }})
        && !request.namespace.matches({{ include "kubehand.protected" . | quote }})
      message: kubehand may not change anything in this namespace
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "kubehand.globalName" . }}
  labels: {{- include "kubehand.labels" . | nindent 4 }}
spec:
  policyName: {{ include "kubehand.globalName" . }}
  validationActions: [Deny]
{{- end }}
