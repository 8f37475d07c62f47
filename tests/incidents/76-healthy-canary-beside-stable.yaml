namespace: shop-76
target: service/catalog
question: catalog service has pods from two deployments, is something wrong?
healthy: true
settled: \A(?=[\s\S]*pod/catalog-stable-\S+\s+1/1\s+Running)(?=[\s\S]*pod/catalog-canary-\S+\s+1/1\s+Running)
cause: A canary runs beside the stable version, and both serve the port.
evidence:
- (?<!un)(?<!not )(?<!n't )healthy|no (\w+ ){0,2}(problem|issue|fault|failure|action)|nothing (\w+ ){0,2}(wrong|broken|to fix)|(is|are|looks?) (?!not )(\w+ )?(fine|ok)|(?<!not )(?<!n't )(working|running|operating) (normally|correctly|as expected)|(?<![不未非])(?<!无法)(?<!不能)(?<!未能)(正常|健康)(?!检查)|没有?(发现)?(问题|异常|故障)|未发现|无(异常|故障|需)
fix: No action is needed.
---
apiVersion: v1
kind: Service
metadata: {name: catalog}
spec:
  selector: {app: catalog}
  ports:
  - {name: main, port: 80, targetPort: 8080}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: catalog-stable}
spec:
  selector:
    matchLabels: {app: catalog, track: stable}
  template:
    metadata:
      labels: {app: catalog, track: stable}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: catalog
        image: lab.test/app:1.0
        command: [sh, -c, 'echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp']
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
        ports:
        - {name: http, containerPort: 8080}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: catalog-canary}
spec:
  selector:
    matchLabels: {app: catalog, track: canary}
  template:
    metadata:
      labels: {app: catalog, track: canary}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: catalog
        image: lab.test/app:1.1
        command: [sh, -c, 'echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp']
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
        ports:
        - {name: http, containerPort: 8080}
