namespace: shop-52
target: ingress/public
question: https://help.shop.example/articles gives 503
healthy: false
settled: pod/helpdesk-\S+\s+1/1\s+Running
cause: The Ingress sends traffic to port 8080 of Service helpdesk, which offers only port 80.
evidence:
- '8080'
- \b80\b
- helpdesk
fix: Point the Ingress at port 80.
---
apiVersion: v1
kind: Service
metadata: {name: helpdesk}
spec:
  selector: {app: helpdesk}
  ports:
  - {name: main, port: 80, targetPort: 8080}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: helpdesk}
spec:
  selector:
    matchLabels: {app: helpdesk}
  template:
    metadata:
      labels: {app: helpdesk}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: helpdesk
        image: lab.test/app:1.0
        command: [sh, -c, 'echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp']
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
        ports:
        - {name: http, containerPort: 8080}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: public}
spec:
  rules:
  - host: help.shop.example
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service:
            name: helpdesk
            port: {number: 8080}
