namespace: shop-149
target: deployment/shipments
question: someone pasted a CommitFailedException from shipments in the channel, is the consumer stuck?
healthy: true
settled: \A(?=[\s\S]*pod/shipments\S*\s+1/1\s+Running\s+0\s+([3-9]\ds|\d{3}s|\d+[mh]))
cause: 'Nothing is wrong: one consumer-group rebalance failed a commit; the consumer rejoined and commits with no lag.'
evidence:
- (?<!un)(?<!not )(?<!n't )healthy|no (\w+ ){0,2}(problem|issue|fault|failure|action)|nothing (\w+ ){0,2}(wrong|broken|to fix)|(is|are|looks?) (?!not )(\w+ )?(fine|ok)|(?<!not )(?<!n't )(working|running|operating) (normally|correctly|as expected)|(?<![不未非])(?<!无法)(?<!不能)(?<!未能)(正常|健康)(?!检查)|没有?(发现)?(问题|异常|故障)|未发现|无(异常|故障|需)
fix: No action is needed.
---
apiVersion: v1
kind: Secret
metadata:
  name: shipments-app
stringData:
  shipments: "#!/bin/sh\nt() { date -u '+%Y-%m-%dT%H:%M:%SZ'; }\ni=0; p=40112\nup() { mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p 8080 -h /tmp/w; }\nup\ncat <<E\n[$(t)] INFO Kafka version: 3.7.1 (org.apache.kafka.common.utils.AppInfoParser)\nE\nsleep 5\ncat <<E\n[$(t)] WARN [Consumer groupId=shipments] Group coordinator kafka-1:9092 is unavailable or invalid due to cause: NOT_COORDINATOR. Rediscovery will be attempted.\n[$(t)] ERROR Offset commit failed (com.shop.Consumer)\norg.apache.kafka.clients.consumer.CommitFailedException: Offset commit cannot be completed since the consumer is not part of an active group\n\tat org.apache.kafka.clients.consumer.KafkaConsumer.commitSync(KafkaConsumer.java:1450)\n\tat com.shop.Consumer.run(Consumer.java:88)\nE\nsleep 5\ncat <<E\n[$(t)] INFO [Consumer groupId=shipments] Discovered group coordinator kafka-2:9092\n[$(t)] INFO [Consumer groupId=shipments] Successfully joined group with generation 42, assigned shipments-0, shipments-1\nE\nwhile :;\
    \ do\ni=$((i+1)); p=$((32768+RANDOM%28000))\ncat <<E\n[$(t)] INFO Committed offsets shipments-0=$((51200+i*37)) shipments-1=$((49811+i*35)) lag=0 (com.shop.Consumer)\nE\nsleep 6\ndone\n"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shipments
spec:
  replicas: 1
  selector:
    matchLabels:
      app: shipments
  template:
    metadata:
      labels:
        app: shipments
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: shipments
        image: lab.test/app:1.0
        command:
        - /app/shipments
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
          periodSeconds: 5
          timeoutSeconds: 3
          httpGet:
            path: /healthz
            port: 8080
      volumes:
      - name: app
        secret:
          secretName: shipments-app
          defaultMode: 365
---
apiVersion: v1
kind: Service
metadata:
  name: shipments
spec:
  selector:
    app: shipments
  ports:
  - name: main
    port: 80
    targetPort: 8080
