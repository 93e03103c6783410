# The coordinator, which sites reach on one port, 443. Set the image and LOADMESH_ADVERTISE. See docs/compose.md.
apiVersion: v1
kind: Service
metadata:
  name: loadmesh-coordinator
spec:
  # Plain TCP: TLS must reach the pod unopened.
  type: LoadBalancer
  # Keeps the callers' addresses, by which nodes are placed and crowds told apart.
  externalTrafficPolicy: Local
  selector: {app.kubernetes.io/name: loadmesh-coordinator}
  ports:
    - {name: control, port: 443, targetPort: control}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: loadmesh-coordinator
spec:
  serviceName: loadmesh-coordinator
  # One coordinator holds the state.
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: loadmesh-coordinator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: loadmesh-coordinator}
    spec:
      automountServiceAccountToken: false
      # They would add LOADMESH_* variables, which are settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise every start opens the private files to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: coordinator
          image: registry.example.org/loadmesh:local
          args: [coordinator]
          env:
            - {name: LOADMESH_ADVERTISE, value: "coordinator.example.org:443"}
            - {name: LOADMESH_ENROL_LISTEN, value: none}
            - {name: LOADMESH_API_LISTEN, value: "0.0.0.0:8400"}
            - {name: LOADMESH_STATE, value: /state/coordinator}
            - {name: LOADMESH_CREDENTIALS, value: /state/operator.json}
            # For the operator's commands, through `kubectl exec`.
            - {name: LOADMESH_API, value: "https://127.0.0.1:8400"}
            - {name: NUMBA_CACHE_DIR, value: /state/kernels}
          ports:
            - {name: control, containerPort: 7400}
            - {name: api, containerPort: 8400}
          startupProbe:
            httpGet: {path: /healthz, port: api, scheme: HTTPS}
            periodSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /healthz, port: api, scheme: HTTPS}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: api, scheme: HTTPS}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {cpu: "2", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /state}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
