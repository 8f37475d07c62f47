namespace: shop-153
target: service/erp
question: erp is a service in front of our VM outside the cluster. the VM answers directly but going through the service gets connection refused
healthy: false
settled: job.batch|pod/purchasing\S*\s+1/1\s+Running
cause: The selectorless Service names its port sql but the hand-written EndpointSlice names it postgres, so the Service port has no backends.
evidence:
- (?<![a-z])sql
- postgres
- name|名
fix: Give the port the same name in the Service and the EndpointSlice.
---
apiVersion: v1
kind: Service
metadata:
  name: erp
spec:
  ports:
  - name: sql
    port: 5432
    targetPort: 5432
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: erp-1
  labels:
    kubernetes.io/service-name: erp
    endpointslice.kubernetes.io/managed-by: staff
addressType: IPv4
ports:
- name: postgres
  port: 5432
  protocol: TCP
endpoints:
- addresses:
  - 192.0.2.40
  conditions:
    ready: true
---
apiVersion: v1
kind: Secret
metadata:
  name: purchasing-app
stringData:
  purchasing: |
    #!/bin/sh
    echo ok > /tmp/healthz; httpd -p 8080 -h /tmp; echo "INFO listening on :8080"
    while :; do echo "ERROR sync failed: dial tcp $ERP_SERVICE_HOST:5432 (erp): connect: connection refused"; sleep 10; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: purchasing
spec:
  selector:
    matchLabels:
      app: purchasing
  template:
    metadata:
      labels:
        app: purchasing
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: purchasing
        image: lab.test/app:1.0
        command:
        - /app/purchasing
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
        volumeMounts:
        - name: purchasing-code
          mountPath: /app
      volumes:
      - name: purchasing-code
        secret:
          secretName: purchasing-app
          defaultMode: 365
  replicas: 1
