namespace: shop-87
target: deployment/payouts
question: payouts are all failing but the pods look green
healthy: false
settled: 1/1\s+Running
cause: The bank's certificate has expired, so every call fails.
evidence:
- certificate has expired
fix: Have the certificate renewed.
---
apiVersion: v1
kind: Secret
metadata: {name: payouts-app}
stringData:
  payouts: |
    #!/bin/sh
    echo ok > /tmp/healthz; httpd -p 8080 -h /tmp
    while :; do
      echo "$(date -u +%FT%TZ)" 'level=info msg="picked up payout"'
      echo "$(date -u +%FT%TZ)" 'level=warn msg="will retry payout" err="Post https://bank.example/v2/transfer: tls: failed to verify certificate: x509: certificate has expired or is not yet valid"'
      n=$((n + 1)); [ $n -lt 5 ] || sleep 5
    done
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: payouts}
spec:
  selector:
    matchLabels: {app: payouts}
  template:
    metadata:
      labels: {app: payouts}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: payouts
        image: lab.test/app:1.0
        command: [/app/payouts]
        resources:
          requests: {cpu: 5m, memory: 16Mi}
          limits: {memory: 64Mi}
        volumeMounts:
        - {name: app, mountPath: /app}
      volumes:
      - name: app
        secret: {secretName: payouts-app, defaultMode: 365}
