namespace: shop-136
target: deployment/gateway
question: gateway returns 504 on every statement download since this morning
healthy: false
then:
- - set
  - env
  - deployment/gateway
  - UPSTREAM_TIMEOUT=300ms
- - rollout
  - status
  - deployment/gateway
  - --timeout=50s
- - set
  - env
  - deployment/gateway
  - LOG_LEVEL=debug
- - rollout
  - status
  - deployment/gateway
  - --timeout=50s
settled: '\A(?=[\s\S]*pod/statements-\S+\s+1/1\s+Running\s+\d+(?: \([^)]*\))?\s+(?:2[5-9]s|[3-9]\ds|\d{3}s|\d+m))(?=[\s\S]*pod/gateway-\S+\s+1/1\s+Running\s+\d+(?: \([^)]*\))?\s+(?:2[5-9]s|[3-9]\ds|\d{3}s|\d+m))(?=[\s\S]*Scaled down replica set gateway)'
cause: A rollout cut UPSTREAM_TIMEOUT from 30s to 300ms, while statements needs about 1.2 s to answer; the later LOG_LEVEL change is innocent.
evidence:
- UPSTREAM_TIMEOUT|timeout|超时
- 300 ?(ms|milli|毫秒)
fix: Restore UPSTREAM_TIMEOUT to 30s.
---
apiVersion: v1
kind: Secret
metadata:
  name: statements-app
stringData:
  statements: |
    #!/bin/sh
    t() { date -u +%Y-%m-%dT%H:%M:%SZ; }
    cat <<END
    $(t) INFO listening on :8080
    END
    mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p 8080 -h /tmp/w
    while :; do
    cat <<END
    $(t) INFO GET /statement.pdf 200 duration=$((1150+RANDOM%100))ms
    END
    sleep 8; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: statements
spec:
  template:
    metadata:
      labels:
        app: statements
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: statements
        image: lab.test/app:1.0
        command:
        - /app/statements
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        volumeMounts:
        - name: app
          mountPath: /app
        ports:
        - containerPort: 8080
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
          periodSeconds: 5
          timeoutSeconds: 3
      volumes:
      - name: app
        secret:
          secretName: statements-app
          defaultMode: 365
  replicas: 1
  selector:
    matchLabels:
      app: statements
---
apiVersion: v1
kind: Service
metadata:
  name: statements
spec:
  selector:
    app: statements
  ports:
  - name: main
    port: 80
    targetPort: 8080
---
apiVersion: v1
kind: Secret
metadata:
  name: gateway-app
stringData:
  gateway: |
    #!/bin/sh
    t() { date -u +%Y-%m-%dT%H:%M:%SZ; }
    cat <<END
    $(t) INFO listening on :8080
    END
    mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p 8080 -h /tmp/w
    while :; do
    if [ $UPSTREAM_TIMEOUT = 30s ]; then
    cat <<END
    $(t) INFO GET /statement.pdf 200
    END
    else
    cat <<END
    $(t) ERROR GET /statement.pdf 504 upstream=statements error="context deadline exceeded"
    END
    fi
    sleep 8; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  template:
    metadata:
      labels:
        app: gateway
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: gateway
        image: lab.test/app:1.0
        command:
        - /app/gateway
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        volumeMounts:
        - name: app
          mountPath: /app
        env:
        - name: UPSTREAM
          value: http://statements
        - name: UPSTREAM_TIMEOUT
          value: 30s
        - name: LOG_LEVEL
          value: info
        ports:
        - containerPort: 8080
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
          periodSeconds: 5
          timeoutSeconds: 3
      volumes:
      - name: app
        secret:
          secretName: gateway-app
          defaultMode: 365
  replicas: 1
  selector:
    matchLabels:
      app: gateway
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector:
    app: gateway
  ports:
  - name: main
    port: 80
    targetPort: 8080
