question: payroll-export 一直在重启，帮我看看是啥原因
group: question
runbooks: runbooks
settled: \A(?=[\s\S]*BackOff\s+pod/payroll-export-\S+\s+Back-off restarting)(?=[\s\S]*pod/timesheets-\S+\s+1/1\s+Running)
cause: The process exits because the table salary_bands does not exist; migration 0058 has not been applied.
evidence:
- salary\\?_bands|0058|迁移|migration
- 不存在|缺|没|未|找不到|not exist|missing|not (been )?applied
- '[\u4e00-\u9fff]{2}'
---
apiVersion: v1
kind: Secret
metadata: {name: payroll-export-app}
stringData:
  payroll-export: |
    #!/bin/sh
    echo "INFO connected to database"
    echo "fatal: table salary_bands does not exist, migration 0058 has not been applied"
    exit 1
    echo "INFO listening on :8080"
    exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: payroll-export}
spec:
  replicas: 1
  selector: {matchLabels: {app: payroll-export}}
  template:
    metadata: {labels: {app: payroll-export}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: payroll-export
        image: lab.test/app:1.0
        command: [/app/payroll-export]
        volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, secret: {secretName: payroll-export-app, defaultMode: 0555}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: timesheets}
spec:
  replicas: 1
  selector: {matchLabels: {app: timesheets}}
  template:
    metadata: {labels: {app: timesheets}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: timesheets
        image: lab.test/app:1.0
        command: [sleep, '86400']
