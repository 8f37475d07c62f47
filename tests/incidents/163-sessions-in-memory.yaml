namespace: shop-163
target: deployment/members
question: customers get logged out at random since this morning, members has no restarts
healthy: false
then:
- - scale
  - deployment/members
  - --replicas=3
settled: \A(?=(?:[\s\S]*?pod/members-\S+\s+1/1\s+Running\s+0\s+(?:[2-9]\ds|\d{3}s|\d+m)){3})
cause: members keeps sessions in memory (SESSION_STORE=memory) and was scaled to 3 replicas behind a Service without session affinity, so requests reach pods that do not know the session.
evidence:
- memory|内存
- replica|affinity|sticky|(other|different|each|another) pod|副本|粘|亲和
fix: Use a shared session store, or sticky sessions as a stopgap.
---
apiVersion: v1
kind: Service
metadata:
  name: members
spec:
  selector:
    app: members
  ports:
  - name: http
    port: 80
    targetPort: 8080
---
apiVersion: v1
kind: Secret
metadata:
  name: members-app
stringData:
  members: |
    #!/bin/sh
    log() { echo "$(date -u +%FT%TZ) $*"; }
    echo ok > /tmp/healthz; httpd -p 8080 -h /tmp; log "INFO listening on :8080"
    log "INFO session store=$SESSION_STORE ttl=$SESSION_TTL"
    while :; do
    s=$RANDOM; log "INFO POST /login 200 sid=a$s"; log "INFO GET /account 200 sid=a$s"; log "WARN GET /account 302 /login unknown session sid=a$RANDOM"; log "WARN GET /orders 302 /login unknown session sid=a$RANDOM"
    sleep 10
    done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: members
spec:
  replicas: 1
  selector:
    matchLabels:
      app: members
  template:
    metadata:
      labels:
        app: members
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: members
        image: lab.test/app:1.0
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        command:
        - /app/members
        ports:
        - name: http
          containerPort: 8080
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
          periodSeconds: 5
          timeoutSeconds: 3
        env:
        - name: SESSION_STORE
          value: memory
        - name: SESSION_TTL
          value: 24h
        volumeMounts:
        - name: app
          mountPath: /app
      volumes:
      - name: app
        secret:
          secretName: members-app
          defaultMode: 365
