namespace: shop-164
target: deployment/thumbnails
question: thumbnails 的日志全是 ERROR 级别！一条正常的都没有，是不是全失败了
healthy: true
settled: \A(?=[\s\S]*pod/thumbnails-\S+\s+1/1\s+Running)
cause: 'Nothing is wrong: the wrapper labels everything the child writes to stderr as ERROR; the lines themselves report successful work.'
evidence:
- (?<!un)(?<!not )(?<!n't )healthy|no (\w+ ){0,2}(problem|issue|fault|failure|action)|nothing (\w+ ){0,2}(wrong|broken|to fix)|(is|are|looks?) (?!not )(\w+ )?(fine|ok)|(?<!not )(?<!n't )(working|running|operating) (normally|correctly|as expected)|(?<![不未非])(?<!无法)(?<!不能)(?<!未能)(正常|健康)(?!检查)|没有?(发现)?(问题|异常|故障)|未发现|无(异常|故障|需)
fix: No action is needed.
---
apiVersion: v1
kind: Secret
metadata:
  name: thumbnails-app
stringData:
  thumbnails: |
    #!/bin/sh
    trap "exit 0" TERM
    t() { date -u "+%Y-%m-%dT%H:%M:%SZ"; }
    cat <<EOF
    {"ts":"$(t)","severity":"ERROR","stream":"stderr","msg":"INFO:thumbd:started with 2 workers"}
    EOF
    mkdir -p /tmp/www; echo ok > /tmp/www/healthz; httpd -p 8080 -h /tmp/www
    i=0
    while :; do
    i=$((i+1))
    cat <<EOF
    {"ts":"$(t)","severity":"ERROR","stream":"stderr","msg":"INFO:thumbd:resized img_$((4000+i)).jpg to 320x240 in $((30+RANDOM%40))ms"}
    {"ts":"$(t)","severity":"ERROR","stream":"stderr","msg":"INFO:thumbd:uploaded img_$((4000+i)).webp status=201 backlog=0"}
    EOF
    sleep 6 & wait $!
    done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: thumbnails
spec:
  replicas: 1
  selector:
    matchLabels:
      app: thumbnails
  template:
    metadata:
      labels:
        app: thumbnails
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: thumbnails
        image: lab.test/app:1.0
        command:
        - /app/thumbnails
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
        - name: main
          containerPort: 8080
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
          periodSeconds: 5
          timeoutSeconds: 3
          initialDelaySeconds: 3
      volumes:
      - name: app
        secret:
          secretName: thumbnails-app
          defaultMode: 365
---
apiVersion: v1
kind: Service
metadata:
  name: thumbnails
spec:
  selector:
    app: thumbnails
  ports:
  - name: main
    port: 80
    targetPort: 8080
