namespace: shop-26
target: deployment/fx
question: fx shows stale rates, pods are green
healthy: false
settled: \A(?=[\s\S]*pod/fx-\S+\s+1/1\s+Running\s+0\s+(\d\d|\d+m))(?=[\s\S]*pod/rates-api-\S+\s+1/1\s+Running)
cause: RATES_URL names rate-api, and the Service is rates-api.
evidence:
- rate-api
- rates-api
fix: Correct RATES_URL.
---
apiVersion: v1
kind: Secret
metadata: {name: fx-app}
stringData:
  fx: |
    #!/bin/sh
    echo ok > /tmp/healthz; httpd -p 8080 -h /tmp
    while :; do out=$(timeout 3 wget -qO- "$RATES_URL/healthz" 2>&1) || echo "WARN rates lookup failed: ${out:-timed out}"; sleep 10; done
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: fx}
spec:
  selector:
    matchLabels: {app: fx}
  template:
    metadata:
      labels: {app: fx}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: fx
        image: lab.test/app:1.0
        command: [/app/fx]
        volumeMounts:
        - {name: app, mountPath: /app}
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /healthz, port: 8080}
          periodSeconds: 5
          timeoutSeconds: 3
        env:
        - {name: RATES_URL, value: 'http://rate-api'}
      volumes:
      - name: app
        secret: {secretName: fx-app, defaultMode: 365}
---
apiVersion: v1
kind: Secret
metadata: {name: rates-api-app}
stringData:
  rates-api: |
    #!/bin/sh
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: rates-api}
spec:
  selector:
    matchLabels: {app: rates-api}
  template:
    metadata:
      labels: {app: rates-api}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: rates-api
        image: lab.test/app:1.0
        command: [/app/rates-api]
        volumeMounts:
        - {name: app, mountPath: /app}
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /healthz, port: 8080}
          periodSeconds: 5
          timeoutSeconds: 3
      volumes:
      - name: app
        secret: {secretName: rates-api-app, defaultMode: 365}
---
apiVersion: v1
kind: Service
metadata: {name: rates-api}
spec:
  selector: {app: rates-api}
  ports:
  - {port: 80, targetPort: 8080}
