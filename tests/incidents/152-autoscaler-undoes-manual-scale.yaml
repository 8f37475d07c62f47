namespace: shop-152
target: deployment/gallery
question: I keep scaling gallery to 4 and seconds later it is back to 2. are the pods being evicted?
healthy: false
then:
- - scale
  - deployment/gallery
  - --replicas=4
settled: SuccessfulRescale
cause: HorizontalPodAutoscaler web-tier targets gallery with maxReplicas 2 and scales it back down.
evidence:
- hpa|autoscaler|web-tier|自动[扩伸]
- max|上限|最大
fix: Raise maxReplicas (and minReplicas) on web-tier instead of scaling by hand.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gallery
spec:
  selector:
    matchLabels:
      app: gallery
  template:
    metadata:
      labels:
        app: gallery
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: gallery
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
  replicas: 2
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: web-tier
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: gallery
  minReplicas: 1
  maxReplicas: 2
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 70
