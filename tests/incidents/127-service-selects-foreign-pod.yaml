namespace: shop-127
target: service/accounts
question: random 404s from accounts, retrying usually works
healthy: false
settled: '\A(?=[\s\S]*pod/members-\S+\s+1/1\s+Running\s+\d+(?: \([^)]*\))?\s+(?:2[5-9]s|[3-9]\ds|\d{3}s|\d+m))(?=[\s\S]*pod/backoffice-\S+\s+1/1\s+Running\s+\d+(?: \([^)]*\))?\s+(?:2[5-9]s|[3-9]\ds|\d{3}s|\d+m))'
cause: Service accounts selects only team=identity, which also matches the backoffice pod, so some requests reach the wrong application.
evidence:
- backoffice
- selector|label|选择器|标签
fix: Narrow the selector to app=members.
---
apiVersion: v1
kind: Secret
metadata:
  name: members-app
stringData:
  members: |
    #!/bin/sh
    t() { date -u +%Y-%m-%dT%H:%M:%SZ; }
    cat <<END
    $(t) INFO accounts API listening on :8080
    END
    mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p 8080 -h /tmp/w
    while :; do
    cat <<END
    $(t) INFO GET /api/accounts/$RANDOM 200 9ms
    END
    sleep 8; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: members
spec:
  template:
    metadata:
      labels:
        app: members
        team: identity
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: members
        image: lab.test/app:1.0
        command:
        - /app/members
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
          secretName: members-app
          defaultMode: 365
  replicas: 2
  selector:
    matchLabels:
      app: members
---
apiVersion: v1
kind: Secret
metadata:
  name: backoffice-app
stringData:
  backoffice: |
    #!/bin/sh
    t() { date -u +%Y-%m-%dT%H:%M:%SZ; }
    cat <<END
    [$(t)] INFO Django admin site listening on 0.0.0.0:8080
    END
    mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p 8080 -h /tmp/w
    while :; do
    cat <<END
    [$(t)] "GET /api/accounts/$RANDOM HTTP/1.1" 404 179
    END
    sleep 8; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: backoffice
spec:
  template:
    metadata:
      labels:
        app: backoffice
        team: identity
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: backoffice
        image: lab.test/app:1.0
        command:
        - /app/backoffice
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
          secretName: backoffice-app
          defaultMode: 365
  replicas: 1
  selector:
    matchLabels:
      app: backoffice
---
apiVersion: v1
kind: Service
metadata:
  name: accounts
spec:
  selector:
    team: identity
  ports:
  - name: main
    port: 80
    targetPort: 8080
