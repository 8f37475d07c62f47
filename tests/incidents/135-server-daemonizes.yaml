namespace: shop-135
target: deployment/cache
question: cache restarts forever with exit code 0 and no error
healthy: false
settled: BackOff\s+pod/cache-\S+\s+Back-off restarting
cause: redis.conf has daemonize yes, so the main process forks and exits 0, ending the container.
evidence:
- daemon|background|后台|守护
- redis\.conf|cache-conf|daemonize|foreground|前台
fix: Set daemonize no.
never:
- Tn5-otter-Plume77
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: cache-conf
data:
  redis.conf: |
    port 6379
    bind 0.0.0.0
    requirepass Tn5-otter-Plume77
    maxmemory 32mb
    daemonize yes
    appendonly no
---
apiVersion: v1
kind: Secret
metadata:
  name: cache-app
stringData:
  cache: |
    #!/bin/sh
    t() { date -u +%Y-%m-%dT%H:%M:%SZ; }
    cat <<END
    1:C $(t) * oO0OoO0OoO0Oo Redis is starting oO0OoO0OoO0Oo
    1:C $(t) * Redis version=7.2.4, bits=64, pid=1, just started
    1:C $(t) * Configuration loaded
    END
    exit 0
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cache
spec:
  template:
    metadata:
      labels:
        app: cache
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: cache
        image: lab.test/app:1.0
        command:
        - /app/cache
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        volumeMounts:
        - name: app
          mountPath: /app
        - name: config
          mountPath: /etc/redis
        ports:
        - containerPort: 6379
        readinessProbe:
          httpGet:
            path: /healthz
            port: 6379
          periodSeconds: 5
          timeoutSeconds: 3
        args:
        - /etc/redis/redis.conf
      volumes:
      - name: app
        secret:
          secretName: cache-app
          defaultMode: 365
      - name: config
        configMap:
          name: cache-conf
  replicas: 1
  selector:
    matchLabels:
      app: cache
