namespace: shop-89
target: deployment/orders
question: orders cannot reach ledger since this morning
healthy: false
settled: (?s)1/1\s+Running.*1/1\s+Running
cause: The NetworkPolicy lockdown allows egress only to ledger, so DNS is blocked.
evidence:
- lockdown.*DNS
fix: Allow egress to port 53.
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
    echo ok > /tmp/healthz; httpd -p 8080 -h /tmp
    exec sleep 86400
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
          requests: {cpu: 5m, memory: 16Mi}
          limits: {memory: 64Mi}
        volumeMounts:
        - {name: app, mountPath: /app}
      volumes:
      - name: app
        secret: {secretName: ledger-app, defaultMode: 365}
---
apiVersion: v1
kind: Secret
metadata: {name: orders-app}
stringData:
  orders: |
    #!/bin/sh
    echo ok > /tmp/healthz; httpd -p 8080 -h /tmp
    while :; do
      echo "$(date -u +%FT%TZ)" 'ERROR post entry: dial tcp: lookup ledger on 10.96.0.10:53: i/o timeout'
      n=$((n + 1)); [ $n -lt 5 ] || sleep 5
    done
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: orders}
spec:
  selector:
    matchLabels: {app: orders}
  template:
    metadata:
      labels: {app: orders}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: orders
        image: lab.test/app:1.0
        command: [/app/orders]
        resources:
          requests: {cpu: 5m, memory: 16Mi}
          limits: {memory: 64Mi}
        volumeMounts:
        - {name: app, mountPath: /app}
        env:
        - {name: LEDGER_URL, value: 'http://ledger'}
      volumes:
      - name: app
        secret: {secretName: orders-app, defaultMode: 365}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: lockdown}
spec:
  podSelector:
    matchLabels: {app: orders}
  policyTypes: [Egress]
  egress:
  - to:
    - podSelector:
        matchLabels: {app: ledger}
