namespace: shop-151
target: deployment/suggest
question: suggest runs fine in docker compose but crashes on the cluster, same image, no env set. why
healthy: false
settled: BackOff\s+pod/suggest\S*\s+Back-off restarting
cause: Service links make the kubelet inject SUGGEST_PORT=tcp://IP:80 for the Service named suggest, and the application reads that variable as its integer listen port.
evidence:
- SUGGEST_PORT
- service.?links?|inject|automatic|auto-?(set|generat|populat)|注入|自动
fix: 'Set enableServiceLinks: false, or set SUGGEST_PORT=8080 explicitly.'
---
apiVersion: v1
kind: Service
metadata:
  name: suggest
spec:
  selector:
    app: suggest
  ports:
  - name: http
    port: 80
    targetPort: 8080
---
apiVersion: v1
kind: Secret
metadata:
  name: suggest-app
stringData:
  suggest: |
    #!/bin/sh
    echo "INFO loading settings from environment (prefix SUGGEST_)"
    p=${SUGGEST_PORT:-8080}
    case $p in *[!0-9]*) echo "pydantic_core.ValidationError: 1 validation error for Settings"; echo port; echo "  Input should be a valid integer [type=int_parsing, input_value='$p', input_type=str]"; exit 1;; esac
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: suggest
spec:
  selector:
    matchLabels:
      app: suggest
  template:
    metadata:
      labels:
        app: suggest
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: suggest
        image: lab.test/app:1.0
        command:
        - /app/suggest
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        ports:
        - name: http
          containerPort: 8080
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
          periodSeconds: 5
          timeoutSeconds: 3
        volumeMounts:
        - name: suggest-code
          mountPath: /app
      volumes:
      - name: suggest-code
        secret:
          secretName: suggest-app
          defaultMode: 365
  replicas: 1
