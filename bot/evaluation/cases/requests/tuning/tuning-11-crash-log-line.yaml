question: got paged for receipts, it won't stay up. any idea what's going on?
group: question
runbooks: runbooks
settled: \A(?=[\s\S]*BackOff\s+pod/receipts-\S+\s+Back-off restarting)(?=[\s\S]*pod/sitemap-\S+\s+1/1\s+Running)
cause: The process exits because its signing certificate has expired.
evidence:
- cert|signer\.pem
- expir|no longer valid|out of date
---
apiVersion: v1
kind: Secret
metadata: {name: receipts-app}
stringData:
  receipts: |
    #!/bin/sh
    echo "INFO loading signing material"
    echo "fatal: certificate receipts-signer.pem has expired"
    exit 1
    echo "INFO listening on :8080"
    exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: receipts}
spec:
  replicas: 1
  selector: {matchLabels: {app: receipts}}
  template:
    metadata: {labels: {app: receipts}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: receipts
        image: lab.test/app:1.0
        command: [/app/receipts]
        volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, secret: {secretName: receipts-app, defaultMode: 0555}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: sitemap}
spec:
  replicas: 1
  selector: {matchLabels: {app: sitemap}}
  template:
    metadata: {labels: {app: sitemap}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: sitemap
        image: lab.test/app:1.0
        command: [sleep, '86400']
