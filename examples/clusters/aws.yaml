# Fill in a Debian or Ubuntu image, a public subnet in each zone, and a security group that admits its own members. Then run:
#   AWS_ACCESS_KEY_ID=... AWS_SECRET_ACCESS_KEY=... rollcall apply -f aws.yaml --wait
kind: Cluster
name: prod
bootstrap: kubeadm
podCIDRs: [10.244.0.0/16]
cni: flannel
recovery:
  automatic: true
kubeadm:
  clusterConfiguration:
    kubernetesVersion: v1.34.3
---
kind: Provider
name: aws
type: aws
region: eu-west-1
credentials:
  accessKeyId: ${AWS_ACCESS_KEY_ID}
  secretAccessKey: ${AWS_SECRET_ACCESS_KEY}
---
kind: MachinePool
name: control-plane
provider: aws
role: control-plane
count: 3
zones: [subnet-1111, subnet-2222, subnet-3333]
agentSettings:
  ROLLCALL_CONTAINERD_VERSION: 2
template:
  ImageId: ami-1111
  InstanceType: t3.medium
  SecurityGroupIds: [sg-1111]
  BlockDeviceMappings:
    - DeviceName: /dev/xvda
      Ebs: { VolumeSize: 40, VolumeType: gp3, DeleteOnTermination: true }
  # Keeps pods on the pod network from reading the user-data.
  MetadataOptions: { HttpTokens: required, HttpPutResponseHopLimit: 1 }
---
kind: MachinePool
name: workers
provider: aws
role: worker
count: 2
replaceUnhealthyAfterSeconds: 1800
zones: [subnet-1111, subnet-2222, subnet-3333]
agentSettings:
  ROLLCALL_CONTAINERD_VERSION: 2
template:
  ImageId: ami-1111
  InstanceType: t3.medium
  SecurityGroupIds: [sg-1111]
  BlockDeviceMappings:
    - DeviceName: /dev/xvda
      Ebs: { VolumeSize: 40, VolumeType: gp3, DeleteOnTermination: true }
  # Keeps pods on the pod network from reading the user-data.
  MetadataOptions: { HttpTokens: required, HttpPutResponseHopLimit: 1 }
---
# A way in that outlasts any one machine.
kind: ReservedIP
provider: aws
address: auto
---
kind: BackupPolicy
everySeconds: 3600
