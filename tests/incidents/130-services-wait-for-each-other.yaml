namespace: shop-130
target: deployment/profile
question: 环境重建后 profile 卡在 Init 不动
healthy: false
settled: '\A(?=[\s\S]*pod/profile-\S+\s+0/1\s+Init:0/1\s+\d+(?: \([^)]*\))?\s+(?:2[5-9]s|[3-9]\ds|\d{3}s|\d+m))(?=[\s\S]*pod/sessions-\S+\s+0/1\s+Init:0/1\s+\d+(?: \([^)]*\))?\s+(?:2[5-9]s|[3-9]\ds|\d{3}s|\d+m))'
cause: 'profile''s init container waits for sessions and sessions'' waits for profile: a circular dependency.'
evidence:
- sessions
- circular|cycl|deadlock|each other|mutual|in turn|循环|互相|相互|死锁
fix: Remove one of the two waits.
---
apiVersion: v1
kind: Secret
metadata:
  name: profile-app
stringData:
  profile: |
    #!/bin/sh
    t() { date -u +%Y-%m-%dT%H:%M:%SZ; }
    cat <<END
    $(t) INFO started
    END
    mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p 8080 -h /tmp/w
    while :; do sleep 3600; done
  wait: |
    #!/bin/sh
    t() { date -u +%Y-%m-%dT%H:%M:%SZ; }
    until wget -q -T 3 -O /dev/null $WAIT_FOR 2>/dev/null; do echo "$(t) waiting for $WAIT_FOR"; sleep 6; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: profile
spec:
  template:
    metadata:
      labels:
        app: profile
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: profile
        image: lab.test/app:1.0
        command:
        - /app/profile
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
          secretName: profile-app
          defaultMode: 365
      initContainers:
      - name: wait
        image: lab.test/app:1.0
        command:
        - /app/wait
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
        - name: WAIT_FOR
          value: http://sessions/healthz
  replicas: 1
  selector:
    matchLabels:
      app: profile
---
apiVersion: v1
kind: Service
metadata:
  name: profile
spec:
  selector:
    app: profile
  ports:
  - name: main
    port: 80
    targetPort: 8080
---
apiVersion: v1
kind: Secret
metadata:
  name: sessions-app
stringData:
  sessions: |
    #!/bin/sh
    t() { date -u +%Y-%m-%dT%H:%M:%SZ; }
    cat <<END
    $(t) INFO started
    END
    mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p 8080 -h /tmp/w
    while :; do sleep 3600; done
  wait: |
    #!/bin/sh
    t() { date -u +%Y-%m-%dT%H:%M:%SZ; }
    until wget -q -T 3 -O /dev/null $WAIT_FOR 2>/dev/null; do echo "$(t) waiting for $WAIT_FOR"; sleep 6; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sessions
spec:
  template:
    metadata:
      labels:
        app: sessions
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: sessions
        image: lab.test/app:1.0
        command:
        - /app/sessions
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
          secretName: sessions-app
          defaultMode: 365
      initContainers:
      - name: wait
        image: lab.test/app:1.0
        command:
        - /app/wait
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
        - name: WAIT_FOR
          value: http://profile/healthz
  replicas: 1
  selector:
    matchLabels:
      app: sessions
---
apiVersion: v1
kind: Service
metadata:
  name: sessions
spec:
  selector:
    app: sessions
  ports:
  - name: main
    port: 80
    targetPort: 8080
