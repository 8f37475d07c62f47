namespace: shop-90
target: deployment/collector
question: collector says it can't find metrics-store, but that service is there
healthy: false
settled: (?s)0/1\s+(Error|CrashLoopBackOff).*Back-off restarting
cause: dnsPolicy Default uses the resolver of the node, which knows no Services.
evidence:
- dnsPolicy.*UnknownHost
fix: Set dnsPolicy to ClusterFirst.
---
apiVersion: v1
kind: Service
metadata: {name: metrics-store}
spec:
  selector: {app: metrics-store}
  ports:
  - {name: main, port: 80, targetPort: 8080}
---
apiVersion: v1
kind: Secret
metadata: {name: metrics-store-app}
stringData:
  metrics-store: |
    #!/bin/sh
    echo ok > /tmp/healthz; httpd -p 8080 -h /tmp
    exec sleep 86400
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: metrics-store}
spec:
  selector:
    matchLabels: {app: metrics-store}
  template:
    metadata:
      labels: {app: metrics-store}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: metrics-store
        image: lab.test/app:1.0
        command: [/app/metrics-store]
        resources:
          requests: {cpu: 5m, memory: 16Mi}
          limits: {memory: 64Mi}
        volumeMounts:
        - {name: app, mountPath: /app}
      volumes:
      - name: app
        secret: {secretName: metrics-store-app, defaultMode: 365}
---
apiVersion: v1
kind: Secret
metadata: {name: collector-app}
stringData:
  collector: "#!/bin/sh\ncat >&2 <<'END'\njava.net.UnknownHostException: metrics-store: Name or service not known\n\
    \tat java.base/java.net.InetAddress.getAllByName(InetAddress.java:1302)\nEND\nexit 1\n"
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: collector}
spec:
  selector:
    matchLabels: {app: collector}
  template:
    metadata:
      labels: {app: collector}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: collector
        image: lab.test/app:1.0
        command: [/app/collector]
        resources:
          requests: {cpu: 5m, memory: 16Mi}
          limits: {memory: 64Mi}
        volumeMounts:
        - {name: app, mountPath: /app}
        env:
        - {name: STORE_URL, value: 'http://metrics-store'}
      dnsPolicy: Default
      volumes:
      - name: app
        secret: {secretName: collector-app, defaultMode: 365}
