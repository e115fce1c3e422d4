kind: Cluster
name: demo
podCIDRs: [10.244.0.0/19]
policy: { heartbeatSeconds: 2, missedBeats: 4, goneAfterSeconds: 15 }
---
kind: Provider
name: hetzner
type: hetzner
endpoint: STAND_IN
credentials: { token: stand-in }
---
kind: MachinePool
name: cp
provider: hetzner
role: control-plane
count: 3
zones: [fsn1, nbg1, hel1]
template: { server_type: cx23, image: debian-12 }
---
kind: MachinePool
name: workers
provider: hetzner
role: worker
count: 3
template: { server_type: cx23, image: debian-12 }
