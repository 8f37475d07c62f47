namespace: shop-72
target: job/embed
question: Job embed failed, the node has plenty of disk
healthy: false
settled: job.batch/embed\s+Failed
cause: The program fills /dev/shm, which is a memory volume of 1Mi.
evidence:
- /dev/shm
- 1Mi
fix: Raise the sizeLimit of the volume.
---
apiVersion: v1
kind: Secret
metadata: {name: embed-app}
stringData:
  embed: |
    #!/bin/sh
    echo "loading batch 1"
    dd if=/dev/zero of=/dev/shm/batch bs=1M count=4 2>/dev/null && exit
    rm /dev/shm/batch
    echo "RuntimeError: unable to write to file </torch_18_4471>: No space left on device (28)"; exit 1
---
apiVersion: batch/v1
kind: Job
metadata: {name: embed}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      containers:
      - name: embed
        image: lab.test/app:1.0
        command: [/app/embed]
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
        volumeMounts:
        - {name: embed-app, mountPath: /app}
        - {name: shm, mountPath: /dev/shm}
      volumes:
      - name: embed-app
        secret: {secretName: embed-app, defaultMode: 365}
      - name: shm
        emptyDir: {medium: Memory, sizeLimit: 1Mi}
