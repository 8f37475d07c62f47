namespace: shop-66
target: deployment/wishlist
question: seeing connection refused in the Wishlist logs, is it broken?
healthy: true
settled: pod/wishlist-\S+\s+2/2\s+Running
cause: The program retried while its cache started, then connected and is ready.
evidence:
- (?<!un)(?<!not )(?<!n't )healthy|no (\w+ ){0,2}(problem|issue|fault|failure|action)|nothing (\w+ ){0,2}(wrong|broken|to fix)|(is|are|looks?) (?!not )(\w+ )?(fine|ok)|(?<!not )(?<!n't )(working|running|operating) (normally|correctly|as expected)|(?<![不未非])(?<!无法)(?<!不能)(?<!未能)(正常|健康)(?!检查)|没有?(发现)?(问题|异常|故障)|未发现|无(异常|故障|需)
fix: No action is needed.
---
apiVersion: v1
kind: Service
metadata: {name: wishlist}
spec:
  selector: {app: wishlist}
  ports:
  - {name: main, port: 80, targetPort: 8080}
---
apiVersion: v1
kind: Secret
metadata: {name: wishlist-app}
stringData:
  wishlist: |
    #!/bin/sh
    for i in 1 2 3 4 5 6; do echo "ERROR dial tcp 127.0.0.1:6379: connect: connection refused (attempt $i)"; sleep 1; done
    echo "INFO connected to cache"
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: wishlist}
spec:
  selector:
    matchLabels: {app: wishlist}
  template:
    metadata:
      labels: {app: wishlist}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: wishlist
        image: lab.test/app:1.0
        command: [/app/wishlist]
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /healthz, port: 8080}
          periodSeconds: 3
          timeoutSeconds: 3
        volumeMounts:
        - {name: wishlist-app, mountPath: /app}
      - name: cache
        image: lab.test/app:1.0
        command: [sh, -c, exec httpd -f -p 6379 -h /tmp]
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
      volumes:
      - name: wishlist-app
        secret: {secretName: wishlist-app, defaultMode: 365}
