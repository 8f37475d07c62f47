namespace: shop-75
target: pod/toolbox
question: toolbox exits straight away
healthy: false
settled: pod/toolbox\s+0/1\s+Error
cause: The command is run in /tmp, and the script it names is in /app.
evidence:
- /tmp/report\.sh
- /app/report\.sh
- can't open|no such file
fix: Set workingDir to /app, or give the full path.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: tools}
data: {report.sh: echo done}
---
apiVersion: v1
kind: Pod
metadata: {name: toolbox}
spec:
  terminationGracePeriodSeconds: 1
  containers:
  - name: toolbox
    image: lab.test/app:1.0
    command: [sh, report.sh]
    resources:
      requests: {cpu: 2m, memory: 16Mi}
      limits: {memory: 64Mi}
    workingDir: /tmp
    volumeMounts:
    - {name: tools, mountPath: /app}
  restartPolicy: Never
  volumes:
  - name: tools
    configMap: {name: tools}
