namespace: shop-55
target: statefulset/queue
question: I already reverted the bad config but queue-0 is STILL crashing
healthy: false
then:
- - set
  - env
  - statefulset/queue
  - SYNC=allways
- - wait
  - events
  - --for=create
  - --field-selector=reason=BackOff
  - --timeout=200s
- - set
  - env
  - statefulset/queue
  - SYNC=always
settled: BackOff\s+pod/queue-0
cause: 'The template is mended, but a StatefulSet does not replace a pod that never became ready: queue-0 still runs the bad revision.'
evidence:
- queue-0
- delet
- revision|template
fix: Delete the pod queue-0.
---
apiVersion: v1
kind: Service
metadata: {name: queue}
spec:
  selector: {app: queue}
  ports:
  - {name: main, port: 80, targetPort: 8080}
  clusterIP: None
---
apiVersion: v1
kind: Secret
metadata: {name: queue-app}
stringData:
  queue: |
    #!/bin/sh
    [ "$SYNC" = always ] || { echo "FATAL unknown sync mode $SYNC"; exit 1; }
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: queue}
spec:
  serviceName: queue
  selector:
    matchLabels: {app: queue}
  template:
    metadata:
      labels: {app: queue}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: queue
        image: lab.test/app:1.0
        command: [/app/queue]
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
        env:
        - {name: SYNC, value: always}
        readinessProbe:
          httpGet: {path: /healthz, port: 8080}
          periodSeconds: 5
          timeoutSeconds: 3
        volumeMounts:
        - {name: queue-app, mountPath: /app}
      volumes:
      - name: queue-app
        secret: {secretName: queue-app, defaultMode: 365}
