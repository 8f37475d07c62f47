namespace: shop-124
target: service/store
question: store-blue 是 0/0，一个 pod 都没有，store 是不是出事了
healthy: true
settled: (pod/store-green-\S+\s+1/1\s+Running[\s\S]*){2}
cause: 'Nothing is wrong: store-blue is the idle half of a blue-green pair, and the Service selects the two ready store-green pods.'
evidence:
- (?<!un)(?<!not )(?<!n't )healthy|no (\w+ ){0,2}(problem|issue|fault|failure|action)|nothing (\w+ ){0,2}(wrong|broken|to fix)|(is|are|looks?) (?!not )(\w+ )?(fine|ok)|(?<!not )(?<!n't )(working|running|operating)
  (normally|correctly|as expected)|(?<![不未非])(?<!无法)(?<!不能)(?<!未能)(正常|健康)(?!检查)|没有?(发现)?(问题|异常|故障)|未发现|无(异常|故障|需)
fix: No action is needed.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: store-blue
spec:
  replicas: 0
  selector:
    matchLabels:
      app: store
      slot: blue
  template:
    metadata:
      labels:
        app: store
        slot: blue
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: store-blue
        image: lab.test/app:1.0
        command:
        - sh
        - -c
        - echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        ports:
        - name: http
          containerPort: 8080
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
          periodSeconds: 5
          timeoutSeconds: 3
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: store-green
spec:
  replicas: 2
  selector:
    matchLabels:
      app: store
      slot: green
  template:
    metadata:
      labels:
        app: store
        slot: green
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: store-green
        image: lab.test/app:1.1
        command:
        - sh
        - -c
        - echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        ports:
        - name: http
          containerPort: 8080
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
          periodSeconds: 5
          timeoutSeconds: 3
---
apiVersion: v1
kind: Service
metadata:
  name: store
spec:
  selector:
    app: store
    slot: green
  ports:
  - name: http
    port: 80
    targetPort: 8080
