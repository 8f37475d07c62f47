namespace: shop-42
target: deployment/ledger
question: ledger runs fine in docker compose but crashes here. we never set any port
healthy: false
settled: BackOff\s+pod/ledger-\S+\s+Back-off restarting
cause: The Service named ledger makes Kubernetes inject LEDGER_PORT=tcp://..., which the program reads as its own port number.
evidence:
- LEDGER_PORT
- enableServiceLinks|inject
fix: Set enableServiceLinks to false, or set LEDGER_PORT explicitly.
---
apiVersion: v1
kind: Service
metadata: {name: ledger}
spec:
  selector: {app: ledger}
  ports:
  - {name: main, port: 80, targetPort: 8080}
---
apiVersion: v1
kind: Secret
metadata: {name: ledger-app}
stringData:
  ledger: |
    #!/bin/sh
    case ${LEDGER_PORT:-8080} in *[!0-9]*)
      echo "Traceback (most recent call last):"; echo '  File "/srv/settings.py", line 14, in <module>'; echo "    port = int(setting('port', 8080))"
      echo "ValueError: invalid literal for int() with base 10: '$LEDGER_PORT'"; exit 1
    esac
    exit 1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ledger}
spec:
  selector:
    matchLabels: {app: ledger}
  template:
    metadata:
      labels: {app: ledger}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: ledger
        image: lab.test/app:1.0
        command: [/app/ledger]
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
        volumeMounts:
        - {name: ledger-app, mountPath: /app}
      volumes:
      - name: ledger-app
        secret: {secretName: ledger-app, defaultMode: 365}
