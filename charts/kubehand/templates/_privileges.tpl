{{/*
The CEL twin of agent/changes/privileges.py: one object's powers, as a list of text that can be compared. Takes a
prefix for the variables' names and an expression for the object. Older API servers cannot flatten lists, so each
container's list is joined and the whole is split again.

Lost restraints are left to the bot. It allows them in a rollback, which the API server cannot tell from a patch.
*/}}
{{- define "kubehand.privileges" -}}
{{- $side := first . -}}
{{- $v := print "variables." $side -}}
- name: {{ $side }}
  expression: {{ last . | quote }}
- name: {{ $side }}Template
  expression: "{{ $v }}.?spec.?jobTemplate.?spec.?template.or({{ $v }}.?spec.?template).orValue({{ $v }})"
- name: {{ $side }}Spec
  expression: "{{ $v }}Template.?spec.orValue({})"
- name: {{ $side }}Context
  expression: "{{ $v }}Spec.?securityContext.orValue({})"
- name: {{ $side }}Containers
  expression: >-
    {{ $v }}Spec.?containers.orValue([]) + {{ $v }}Spec.?initContainers.orValue([])
    + {{ $v }}Spec.?ephemeralContainers.orValue([])
- name: {{ $side }}HostVolumes
  expression: "{{ $v }}Spec.?volumes.orValue([]).filter(v, has(v.hostPath))"
- name: {{ $side }}Powers
  expression: >-
    {{ $v }}.?spec.?externalIPs.orValue([]).map(address, 'externalIPs ' + address)
    + ['hostNetwork', 'hostPID', 'hostIPC'].filter(key, {{ $v }}Spec[?key].orValue(false))
    + ['serviceAccountName ' + {{ $v }}Spec.?serviceAccountName.orValue('default')]
    + {{ $v }}Context.?sysctls.orValue([]).map(s, 'sysctl ' + s.name)
    + {{ $v }}Template.?metadata.?annotations.orValue({}).filter(key,
    key.startsWith('container.apparmor.security.beta.kubernetes.io/')
    && {{ $v }}Template.metadata.annotations[key] == 'unconfined')
    + {{ $v }}HostVolumes.map(v, 'hostPath ' + v.hostPath.path)
    + {{ $v }}Containers.map(c, (
    ['privileged', 'allowPrivilegeEscalation'].filter(key, c.?securityContext[?key].orValue(false))
    + c.?securityContext.?capabilities.?add.orValue([]).map(name, 'capability ' + name)
    + c.?ports.orValue([]).map(p, p.?hostPort.orValue(0) != 0, 'hostPort ' + string(p.hostPort))
    {{- range $field, $widest := dict "runAsUser" "0" "runAsGroup" "0" "fsGroup" "0" "procMount" "'Unmasked'" "seccompProfile.?type" "'Unconfined'" "appArmorProfile.?type" "'Unconfined'" "windowsOptions.?hostProcess" "true" }}
    + (c.?securityContext.?{{ $field }}.or({{ $v }}Context.?{{ $field }}) == optional.of(dyn({{ $widest }}))
    ? ['{{ replace "?" "" $field }} {{ replace "'" "" $widest }}'] : [])
    {{- end }}
    + (0 in {{ $v }}Context.?supplementalGroups.orValue([]) ? ['supplementalGroups 0'] : [])
    + [c.?securityContext.?seLinuxOptions.or({{ $v }}Context.?seLinuxOptions).?type.orValue('')]
    .map(name, name != '', 'seLinuxOptions ' + name)
    {{- range $verb, $test := dict "reads" "true" "writes" "!m.?readOnly.orValue(false)" }}
    + c.?volumeMounts.orValue([]).map(m, {{ $test }} && {{ $v }}HostVolumes.exists(v, v.name == m.name),
    '{{ $verb }} hostPath ' + {{ $v }}HostVolumes.filter(v, v.name == m.name)[0].hostPath.path
    + '/' + m.?subPath.or(m.?subPathExpr).orValue(''))
    {{- end }}
    ).map(power, string(c.name) + ': ' + power).join('\n')).join('\n').split('\n').filter(line, line != '')
{{- end -}}
