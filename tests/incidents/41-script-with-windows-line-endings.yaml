namespace: shop-41
target: deployment/labels
question: LABELS wont start, says no such file but the file IS there
healthy: false
settled: BackOff\s+pod/labels-\S+\s+Back-off restarting
cause: The start script in ConfigMap labels-scripts has Windows line endings, so its interpreter is "/bin/sh\r".
evidence:
- CRLF|line ending|carriage return
- labels-scripts|start\.sh
fix: Save the script with Unix line endings.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: labels-scripts}
data:
  start.sh: "#!/bin/sh\r\necho starting\r\nexec httpd -f -p 8080\r\n"
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: labels}
spec:
  selector:
    matchLabels: {app: labels}
  template:
    metadata:
      labels: {app: labels}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: labels
        image: lab.test/app:1.0
        command: [/scripts/start.sh]
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
        volumeMounts:
        - {name: scripts, mountPath: /scripts}
      volumes:
      - name: scripts
        configMap: {name: labels-scripts, defaultMode: 365}
