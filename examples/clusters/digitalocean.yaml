# Fill in the id of an SSH key. Put a firewall on the tag prod that admits that tag, and TCP 6443 from yourself. Then run:
#   DIGITALOCEAN_TOKEN=... rollcall apply -f digitalocean.yaml --wait
kind: Cluster
name: prod
bootstrap: kubeadm
podCIDRs: [10.244.0.0/16]
nodeAddressCIDRs: [10.114.0.0/20] # The default VPC of the region.
cni: flannel
recovery:
  automatic: true
kubeadm:
  clusterConfiguration:
    kubernetesVersion: v1.34.3
---
kind: Provider
name: digitalocean
type: digitalocean
credentials:
  token: ${DIGITALOCEAN_TOKEN}
---
kind: MachinePool
name: control-plane
provider: digitalocean
role: control-plane
count: 3
agentSettings:
  ROLLCALL_CONTAINERD_VERSION: 2
template:
  region: fra1
  size: s-2vcpu-4gb
  image: debian-12-x64
  ssh_keys: [1111]
  tags: [prod]
---
kind: MachinePool
name: workers
provider: digitalocean
role: worker
count: 2
replaceUnhealthyAfterSeconds: 1800
agentSettings:
  ROLLCALL_CONTAINERD_VERSION: 2
template:
  region: fra1
  size: s-2vcpu-4gb
  image: debian-12-x64
  ssh_keys: [1111]
  tags: [prod]
---
# A way in that outlasts any one machine.
kind: ReservedIP
provider: digitalocean
address: auto
---
kind: BackupPolicy
everySeconds: 3600
