namespace: shop-93
target: deployment/reviews
question: reviews worked in compose, here it just crashes
healthy: false
settled: (?s)0/1\s+(Error|CrashLoopBackOff).*Back-off restarting
cause: DB_HOST is localhost, but the database runs behind the Service postgres.
evidence:
- DB_HOST
- localhost|127.0.0.1
fix: Set DB_HOST to postgres.
---
apiVersion: v1
kind: Service
metadata: {name: postgres}
spec:
  selector: {app: postgres}
  ports:
  - {name: main, port: 5432, targetPort: 8080}
---
apiVersion: v1
kind: Secret
metadata: {name: postgres-app}
stringData:
  postgres: |
    #!/bin/sh
    echo ok > /tmp/healthz; httpd -p 8080 -h /tmp
    exec sleep 86400
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: postgres}
spec:
  selector:
    matchLabels: {app: postgres}
  template:
    metadata:
      labels: {app: postgres}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: postgres
        image: lab.test/app:1.0
        command: [/app/postgres]
        resources:
          requests: {cpu: 5m, memory: 16Mi}
          limits: {memory: 64Mi}
        volumeMounts:
        - {name: app, mountPath: /app}
      volumes:
      - name: app
        secret: {secretName: postgres-app, defaultMode: 365}
---
apiVersion: v1
kind: Secret
metadata: {name: reviews-app}
stringData:
  reviews: "#!/bin/sh\ncat >&2 <<'END'\n/usr/local/bundle/gems/pg-1.5.4/lib/pg/connection.rb:696:in `connect': connection\
    \ to server at \"127.0.0.1\", port 5432 failed: Connection refused (PG::ConnectionBad)\n\tfrom /srv/config/boot.rb:9:in\
    \ `<main>'\nEND\nexit 1\n"
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: reviews}
spec:
  selector:
    matchLabels: {app: reviews}
  template:
    metadata:
      labels: {app: reviews}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: reviews
        image: lab.test/app:1.0
        command: [/app/reviews]
        resources:
          requests: {cpu: 5m, memory: 16Mi}
          limits: {memory: 64Mi}
        volumeMounts:
        - {name: app, mountPath: /app}
        env:
        - {name: DB_HOST, value: localhost}
        - {name: DB_NAME, value: reviews}
      volumes:
      - name: app
        secret: {secretName: reviews-app, defaultMode: 365}
