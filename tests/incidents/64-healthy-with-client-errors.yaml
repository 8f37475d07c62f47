namespace: shop-64
target: deployment/login
question: login 日志里好多 error，是不是挂了？
healthy: true
settled: pod/login-\S+\s+1/1\s+Running
cause: The lines are about wrong passwords and scanners; the service answers normally.
evidence:
- (?<!un)(?<!not )(?<!n't )healthy|no (\w+ ){0,2}(problem|issue|fault|failure|action)|nothing (\w+ ){0,2}(wrong|broken|to fix)|(is|are|looks?) (?!not )(\w+ )?(fine|ok)|(?<!not )(?<!n't )(working|running|operating) (normally|correctly|as expected)|(?<![不未非])(?<!无法)(?<!不能)(?<!未能)(正常|健康)(?!检查)|没有?(发现)?(问题|异常|故障)|未发现|无(异常|故障|需)
fix: No action is needed.
---
apiVersion: v1
kind: Service
metadata: {name: login}
spec:
  selector: {app: login}
  ports:
  - {name: main, port: 80, targetPort: 8080}
---
apiVersion: v1
kind: Secret
metadata: {name: login-app}
stringData:
  login: |
    #!/bin/sh
    echo ok > /tmp/healthz; httpd -p 8080 -h /tmp
    for i in $(seq 40); do
      echo "INFO POST /session 200 errors=0 user=u$i"; echo "INFO GET /static/error.css 200"
      [ $((i % 4)) = 0 ] && echo "WARN POST /session 401 error=invalid_credentials user=u$i"
      [ $((i % 8)) = 0 ] && echo '[error] open() "/srv/www/wp-login.php" failed (2: No such file or directory), request: "GET /wp-login.php"'
    done
    echo "INFO POST /session 200 errors=0 user=u41"; exec sleep 86400
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: login}
spec:
  selector:
    matchLabels: {app: login}
  template:
    metadata:
      labels: {app: login}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: login
        image: lab.test/app:1.0
        command: [/app/login]
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /healthz, port: 8080}
          periodSeconds: 5
          timeoutSeconds: 3
        volumeMounts:
        - {name: login-app, mountPath: /app}
      volumes:
      - name: login-app
        secret: {secretName: login-app, defaultMode: 365}
