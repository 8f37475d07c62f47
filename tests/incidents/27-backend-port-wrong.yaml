namespace: shop-27
target: deployment/billing
question: billing 调用汇率服务一直超时
healthy: false
settled: \A(?=[\s\S]*pod/billing-\S+\s+1/1\s+Running\s+0\s+(\d\d|\d+m))(?=[\s\S]*pod/rates-\S+\s+1/1\s+Running)
cause: billing calls the container's port 8080, and the Service offers 80.
evidence:
- '8080'
- \b80\b
fix: Drop :8080 from RATES_URL.
---
apiVersion: v1
kind: Secret
metadata: {name: billing-app}
stringData:
  billing: |
    #!/bin/sh
    echo ok > /tmp/healthz; httpd -p 8080 -h /tmp
    while :; do out=$(timeout 3 wget -qO- "$RATES_URL/healthz" 2>&1) || echo "WARN rates lookup failed: ${out:-timed out}"; sleep 10; done
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: billing}
spec:
  selector:
    matchLabels: {app: billing}
  template:
    metadata:
      labels: {app: billing}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: billing
        image: lab.test/app:1.0
        command: [/app/billing]
        volumeMounts:
        - {name: app, mountPath: /app}
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /healthz, port: 8080}
          periodSeconds: 5
          timeoutSeconds: 3
        env:
        - {name: RATES_URL, value: 'http://rates:8080'}
      volumes:
      - name: app
        secret: {secretName: billing-app, defaultMode: 365}
---
apiVersion: v1
kind: Secret
metadata: {name: rates-app}
stringData:
  rates: |
    #!/bin/sh
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: rates}
spec:
  selector:
    matchLabels: {app: rates}
  template:
    metadata:
      labels: {app: rates}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: rates
        image: lab.test/app:1.0
        command: [/app/rates]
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
        secret: {secretName: rates-app, defaultMode: 365}
---
apiVersion: v1
kind: Service
metadata: {name: rates}
spec:
  selector: {app: rates}
  ports:
  - {port: 80, targetPort: 8080}
