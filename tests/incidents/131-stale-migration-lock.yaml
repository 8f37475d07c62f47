namespace: shop-131
target: deployment/contracts
question: contracts never gets ready, no crash, no errors. probe too strict?
healthy: false
settled: 'pod/contracts-\S+\s+0/1\s+Running\s+\d+(?: \([^)]*\))?\s+(?:2[5-9]s|[3-9]\ds|\d{3}s|\d+m)'
cause: Liquibase waits for a changelog lock still held by a pod that no longer exists, so the server never starts.
evidence:
- liquibase|change.?log
- lock|锁
fix: Release the lock in DATABASECHANGELOGLOCK.
---
apiVersion: v1
kind: Secret
metadata:
  name: contracts-app
stringData:
  contracts: |
    #!/bin/sh
    t() { date -u +%Y-%m-%dT%H:%M:%SZ; }
    cat <<END
    $(t)  INFO 1 --- [main] c.s.ContractsApplication : Starting ContractsApplication using Java 21
    $(t)  INFO 1 --- [main] com.zaxxer.hikari.HikariDataSource : HikariPool-1 - Start completed.
    $(t)  INFO 1 --- [main] liquibase.lockservice : Currently locked by contracts-6c9d7f5b48-x2lqp since $(date -u +%F) 00:14
    END
    while :; do
    cat <<END
    $(t)  INFO 1 --- [main] liquibase.lockservice : Waiting for changelog lock....
    END
    sleep 8; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: contracts
spec:
  template:
    metadata:
      labels:
        app: contracts
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: contracts
        image: lab.test/app:1.0
        command:
        - /app/contracts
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
          value: jdbc:postgresql://postgres:5432/contracts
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
          secretName: contracts-app
          defaultMode: 365
  replicas: 1
  selector:
    matchLabels:
      app: contracts
---
apiVersion: v1
kind: Secret
metadata:
  name: postgres-app
stringData:
  postgres: |
    #!/bin/sh
    t() { date -u +%Y-%m-%dT%H:%M:%SZ; }
    cat <<END
    $(t) [1] LOG:  listening on IPv4 address "0.0.0.0", port 5432
    $(t) [1] LOG:  database system is ready to accept connections
    END
    mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p 5432 -h /tmp/w
    while :; do sleep 3600; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: postgres
spec:
  template:
    metadata:
      labels:
        app: postgres
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: postgres
        image: lab.test/app:1.0
        command:
        - /app/postgres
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
      volumes:
      - name: app
        secret:
          secretName: postgres-app
          defaultMode: 365
  replicas: 1
  selector:
    matchLabels:
      app: postgres
---
apiVersion: v1
kind: Service
metadata:
  name: postgres
spec:
  selector:
    app: postgres
  ports:
  - name: main
    port: 5432
    targetPort: 5432
