namespace: shop-123
target: deployment/auth
question: node upgrade keeps retrying to evict the auth pods and never finishes, they look healthy to me
healthy: false
settled: (pod/auth-\S+\s+1/1\s+Running[\s\S]*){2}
cause: PodDisruptionBudget auth-budget has minAvailable 2 with only 2 replicas, so it allows no disruptions.
evidence:
- PDB|Disruption\s?Budget|auth-budget|中断预算
- min\s?Available|(0|zero|no) (\w+ )?disruptions|disruptions\s?allowed\W{1,3}0
fix: Lower minAvailable to 1 (or use maxUnavailable 1), or add a replica.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: auth
spec:
  replicas: 2
  selector:
    matchLabels:
      app: auth
  template:
    metadata:
      labels:
        app: auth
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: auth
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
apiVersion: v1
kind: Service
metadata:
  name: auth
spec:
  selector:
    app: auth
  ports:
  - name: http
    port: 80
    targetPort: 8080
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: auth-budget
spec:
  selector:
    matchLabels:
      app: auth
  minAvailable: 2
