namespace: shop-142
target: deployment/docs
question: docs 站点打开是 403，init 容器明明成功了
healthy: false
settled: pod/docs-\S+\s+(1/1|2/2)\s+Running\s+0\s+([2-9]\ds|\d{3}s|\d+m)
cause: The init container builds the site into volume workspace, but the server mounts the other emptyDir, site, which stays empty.
evidence:
- workspace
- volume|emptyDir|mount|卷|挂载
fix: Mount the same volume in both containers.
---
apiVersion: v1
kind: Secret
metadata:
  name: docs-app
stringData:
  docs: "#!/bin/sh\nts() { date -u +%FT%TZ; }\nup() { echo ok > /tmp/healthz; httpd -p ${1:-8080} -h /tmp; }\nidle() { while :; do sleep 3600; done; }\nup \nwhile :; do\n  [ -f /usr/share/nginx/html/index.html\
    \ ] || echo \"$(date '+%Y/%m/%d %T') [error] 30#30: *$RANDOM directory index of \\\"/usr/share/nginx/html/\\\" is forbidden, request: \\\"GET / HTTP/1.1\\\"\"\n  sleep 8\ndone\n"
  build: |
    #!/bin/sh
    ts() { date -u +%FT%TZ; }
    up() { echo ok > /tmp/healthz; httpd -p ${1:-8080} -h /tmp; }
    idle() { while :; do sleep 3600; done; }
    echo hi > /out/index.html; echo "hugo v0.128.0: 214 pages written to /out in 1830 ms"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: docs
spec:
  replicas: 1
  selector:
    matchLabels:
      app: docs
  template:
    metadata:
      labels:
        app: docs
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: docs
        image: lab.test/app:1.0
        command:
        - /app/docs
        resources:
          requests:
            cpu: 5m
            memory: 8Mi
          limits:
            memory: 64Mi
        volumeMounts:
        - name: app
          mountPath: /app
        - name: site
          mountPath: /usr/share/nginx/html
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
          secretName: docs-app
          defaultMode: 365
      - name: site
        emptyDir: {}
      - name: workspace
        emptyDir: {}
      initContainers:
      - name: build
        image: lab.test/app:1.0
        command:
        - /app/build
        resources:
          requests:
            cpu: 5m
            memory: 8Mi
          limits:
            memory: 64Mi
        volumeMounts:
        - name: app
          mountPath: /app
        - name: workspace
          mountPath: /out
  strategy:
    type: Recreate
---
apiVersion: v1
kind: Service
metadata:
  name: docs
spec:
  selector:
    app: docs
  ports:
  - name: http
    port: 80
    targetPort: 8080
