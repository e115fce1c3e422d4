# Make a private network, a firewall, and an SSH key named admin. Flannel takes the public interface unless it is told
# otherwise (see docs/addons.md), so open UDP 8472 between the servers, and TCP 6443 to yourself. Fill in the ids, and run:
#   HCLOUD_TOKEN=... rollcall apply -f hetzner.yaml --wait
kind: Cluster
name: prod
bootstrap: kubeadm
podCIDRs: [10.244.0.0/16]
nodeAddressCIDRs: [10.0.0.0/16] # The private network.
cni: flannel
recovery:
  automatic: true
kubeadm:
  clusterConfiguration:
    kubernetesVersion: v1.34.3
---
kind: Provider
name: hetzner
type: hetzner
credentials:
  token: ${HCLOUD_TOKEN}
---
kind: MachinePool
name: control-plane
provider: hetzner
role: control-plane
count: 3
zones: [fsn1, nbg1, hel1]
agentSettings:
  ROLLCALL_CONTAINERD_VERSION: 2
template:
  server_type: cx23
  image: debian-12
  ssh_keys: [admin]
  networks: [1111]
  firewalls:
    - firewall: 2222
---
kind: MachinePool
name: workers
provider: hetzner
role: worker
count: 2
replaceUnhealthyAfterSeconds: 1800
zones: [fsn1, nbg1, hel1]
agentSettings:
  ROLLCALL_CONTAINERD_VERSION: 2
template:
  server_type: cx23
  image: debian-12
  ssh_keys: [admin]
  networks: [1111]
  firewalls:
    - firewall: 2222
---
# A way in that outlasts any one machine.
kind: ReservedIP
provider: hetzner
address: auto
---
kind: BackupPolicy
everySeconds: 3600
