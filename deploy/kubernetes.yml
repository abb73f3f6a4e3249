# Each pod keeps its volume, and with it its local state and its place in the jobs' groups.
apiVersion: v1
kind: Service
metadata:
  name: jobs
spec:
  clusterIP: None
  selector: { app: jobs }
  ports: [{ name: metrics, port: 9464 }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: jobs
spec:
  serviceName: jobs
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: jobs }
  template:
    metadata:
      labels: { app: jobs }
    spec:
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext: { runAsNonRoot: true, fsGroup: 1000 }
      containers:
        - name: runner
          image: registry.example.com/jobs:1.0.0
          args: [run, --threads, '2', --port, '9464', --host, 0.0.0.0]
          env:
            - { name: WEIR_BROKERS, value: 'kafka:9092' }
            - { name: WEIR_REGISTRY, value: 'http://schema-registry:8081' }
          envFrom:
            - secretRef: { name: jobs, optional: true }
          ports: [{ name: metrics, containerPort: 9464 }]
          startupProbe:
            httpGet: { path: /livez, port: metrics }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /livez, port: metrics }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            timeoutSeconds: 5
          resources:
            requests: { cpu: '2', memory: 1536Mi }
            limits: { memory: 1536Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: state, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: {} }
  volumeClaimTemplates:
    - metadata: { name: state }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
