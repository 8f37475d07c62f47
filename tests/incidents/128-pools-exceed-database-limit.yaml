namespace: shop-128
target: deployment/billing
question: billing throws 500s ever since we scaled it out for the sale
healthy: false
settled: '\A(?=[\s\S]*pod/billing-\S+\s+1/1\s+Running\s+\d+(?: \([^)]*\))?\s+(?:2[5-9]s|[3-9]\ds|\d{3}s|\d+m))(?=[\s\S]*pod/pg-\S+\s+1/1\s+Running\s+\d+(?: \([^)]*\))?\s+(?:2[5-9]s|[3-9]\ds|\d{3}s|\d+m))'
cause: Three replicas with a pool of 40 each want 120 connections, above the max_connections=100 of pg.
evidence:
- max.connections|100
- pool|连接池
- \b40\b|120|(?<![\d:.])40(?!\d)
fix: Lower DB_POOL_SIZE to about 30 or raise max_connections.
---
apiVersion: v1
kind: Secret
metadata:
  name: pg-app
stringData:
  pg: |
    #!/bin/sh
    t() { date -u +%Y-%m-%dT%H:%M:%SZ; }
    cat <<END
    $(t) [1] LOG:  listening on IPv4 address "0.0.0.0", port 5432
    $(t) [1] LOG:  database system is ready to accept connections
    END
    mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p 5432 -h /tmp/w
    while :; do
    cat <<END
    $(t) [$RANDOM] FATAL:  sorry, too many clients already
    END
    sleep 8; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pg
spec:
  template:
    metadata:
      labels:
        app: pg
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: pg
        image: lab.test/app:1.0
        command:
        - /app/pg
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
        - containerPort: 5432
        readinessProbe:
          httpGet:
            path: /healthz
            port: 5432
          periodSeconds: 5
          timeoutSeconds: 3
        args:
        - -c
        - max_connections=100
        - -c
        - shared_buffers=16MB
      volumes:
      - name: app
        secret:
          secretName: pg-app
          defaultMode: 365
  replicas: 1
  selector:
    matchLabels:
      app: pg
---
apiVersion: v1
kind: Service
metadata:
  name: pg
spec:
  selector:
    app: pg
  ports:
  - name: main
    port: 5432
    targetPort: 5432
---
apiVersion: v1
kind: Secret
metadata:
  name: billing-app
stringData:
  billing: |
    #!/bin/sh
    t() { date -u +%Y-%m-%dT%H:%M:%SZ; }
    cat <<END
    $(t) INFO HikariPool-1 - Starting...
    END
    mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p 8080 -h /tmp/w
    while :; do
    cat <<END
    $(t) INFO GET /invoices 200
    $(t) ERROR POST /invoices 500 java.sql.SQLTransientConnectionException: HikariPool-1 - Connection is not available, request timed out after 30000ms
    Caused by: org.postgresql.util.PSQLException: FATAL: sorry, too many clients already
    END
    sleep 8; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: billing
spec:
  template:
    metadata:
      labels:
        app: billing
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: billing
        image: lab.test/app:1.0
        command:
        - /app/billing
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
        - name: JDBC_URL
          value: jdbc:postgresql://pg:5432/billing
        - name: DB_POOL_SIZE
          value: '40'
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
          secretName: billing-app
          defaultMode: 365
  replicas: 3
  selector:
    matchLabels:
      app: billing
---
apiVersion: v1
kind: Service
metadata:
  name: billing
spec:
  selector:
    app: billing
  ports:
  - name: main
    port: 80
    targetPort: 8080
