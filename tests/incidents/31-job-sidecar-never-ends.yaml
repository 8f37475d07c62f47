namespace: shop-31
target: job/export
question: export finished its work an hour ago but the job still runs
healthy: false
settled: pod/export-\S+\s+1/2
cause: The proxy container keeps running after the export has completed.
evidence:
- proxy
- sidecar|keeps running
fix: Make the proxy a native sidecar.
---
apiVersion: v1
kind: Secret
metadata: {name: export-app}
stringData:
  export: |
    #!/bin/sh
    echo "exported 12 tables"
  proxy: |
    #!/bin/sh
    exec sleep 99999
---
apiVersion: batch/v1
kind: Job
metadata: {name: export}
spec:
  template:
    metadata:
      labels: {app: export}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: export
        image: lab.test/app:1.0
        command: [/app/export]
        volumeMounts:
        - {name: app, mountPath: /app}
      - name: proxy
        image: lab.test/app:1.0
        command: [/app/proxy]
        volumeMounts:
        - {name: app, mountPath: /app}
      volumes:
      - name: app
        secret: {secretName: export-app, defaultMode: 365}
      restartPolicy: Never
