namespace: shop-144
target: deployment/media
question: photo upload fails for most people, media logs show nothing at all for those
healthy: false
settled: \A(?=[\s\S]*pod/media-\S+\s+(1/1|2/2)\s+Running\s+0\s+([2-9]\ds|\d{3}s|\d+m))(?=[\s\S]*pod/front-\S+\s+(1/1|2/2)\s+Running\s+0\s+([2-9]\ds|\d{3}s|\d+m))
cause: nginx in front has client_max_body_size 1m and rejects larger uploads with 413 before they reach media, which would accept 25 MB.
evidence:
- client_max_body_size|413|too large
- front|nginx
fix: Raise client_max_body_size in front-conf to 25m and reload.
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: front-conf
data:
  default.conf: |
    server {
      listen 8080;
      client_max_body_size 1m;
      location /photos {
        proxy_pass http://media;
      }
    }
---
apiVersion: v1
kind: Secret
metadata:
  name: media-app
stringData:
  media: "#!/bin/sh\nts() { date -u +%FT%TZ; }\nup() { echo ok > /tmp/healthz; httpd -p ${1:-8080} -h /tmp; }\nidle() { while :; do sleep 3600; done; }\nup \nwhile :; do\n  echo \"$(ts) INFO POST /photos\
    \ 201 bytes=$((RANDOM * 20 + 90000)) via=front\"\n  sleep 8\ndone\n"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: media
spec:
  replicas: 1
  selector:
    matchLabels:
      app: media
  template:
    metadata:
      labels:
        app: media
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: media
        image: lab.test/app:1.0
        command:
        - /app/media
        resources:
          requests:
            cpu: 5m
            memory: 8Mi
          limits:
            memory: 64Mi
        volumeMounts:
        - name: app
          mountPath: /app
        env:
        - name: MAX_UPLOAD_MB
          value: '25'
        ports:
        - name: http
          containerPort: 8080
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
          periodSeconds: 5
          timeoutSeconds: 3
      volumes:
      - name: app
        secret:
          secretName: media-app
          defaultMode: 365
  strategy:
    type: Recreate
---
apiVersion: v1
kind: Service
metadata:
  name: media
spec:
  selector:
    app: media
  ports:
  - name: http
    port: 80
    targetPort: 8080
---
apiVersion: v1
kind: Secret
metadata:
  name: front-app
stringData:
  front: "#!/bin/sh\nts() { date -u +%FT%TZ; }\nup() { echo ok > /tmp/healthz; httpd -p ${1:-8080} -h /tmp; }\nidle() { while :; do sleep 3600; done; }\nup \nwhile :; do\n  echo \"$(date '+%Y/%m/%d %T')\
    \ [error] 28#28: *$RANDOM client intended to send too large body: $((RANDOM * 100 + 2400000)) bytes, request: \\\"POST /photos HTTP/1.1\\\"\"\n  echo \"10.1.3.9 [$(ts)] \\\"POST /photos HTTP/1.1\\\"\
    \ 413 183\"; echo \"10.1.3.4 [$(ts)] \\\"POST /photos HTTP/1.1\\\" 201 64\"\n  sleep 8\ndone\n"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: front
spec:
  replicas: 1
  selector:
    matchLabels:
      app: front
  template:
    metadata:
      labels:
        app: front
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: front
        image: lab.test/app:1.0
        command:
        - /app/front
        resources:
          requests:
            cpu: 5m
            memory: 8Mi
          limits:
            memory: 64Mi
        volumeMounts:
        - name: app
          mountPath: /app
        - name: config
          mountPath: /etc/nginx/conf.d
        ports:
        - name: http
          containerPort: 8080
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
          periodSeconds: 5
          timeoutSeconds: 3
      volumes:
      - name: app
        secret:
          secretName: front-app
          defaultMode: 365
      - name: config
        configMap:
          name: front-conf
  strategy:
    type: Recreate
---
apiVersion: v1
kind: Service
metadata:
  name: front
spec:
  selector:
    app: front
  ports:
  - name: http
    port: 80
    targetPort: 8080
