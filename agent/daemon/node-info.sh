# What the machine runs, spelt as a Node's status.nodeInfo spells it. It seldom changes, so few heartbeats carry it.

NODE_INFO_READ_SECONDS=60
# Unchanged, it is still sent this often, for a database that was restored.
NODE_INFO_SEND_SECONDS=600

# os_image FILE... The first that exists is read, and never run.
os_image() {
  local file
  for file; do
    [ -r "$file" ] || continue
    { field PRETTY_NAME <"$file"; field NAME <"$file"; } | tr -d '\r' | sed -n "1{s/^[\"']//; s/[\"'] *\$//; s/\\\\\\(.\\)/\\1/g; p;}"
    return
  done
}

architecture() {
  case $1 in
    x86_64) echo amd64 ;;
    aarch64) echo arm64 ;;
    armv*) echo arm ;;
    *) printf '%s\n' "$1" ;;
  esac
}

# cgroup_version FOLDER. A hybrid machine counts as 1, since its controllers are all there.
cgroup_version() {
  if [ -e "$1/cgroup.controllers" ]; then echo 2; elif [ -d "$1/memory" ]; then echo 1; else echo null; fi
}

# The kubelet's own word comes first, as a machine may have several runtimes. kubeadm has kept it in each of these files.
runtime_socket() {
  local socket
  socket=$(cat /var/lib/kubelet/kubeadm-flags.env /var/lib/kubelet/instance-config.yaml /var/lib/kubelet/config.yaml 2>/dev/null |
    sed -n 's|.*[Rr]untime-*[Ee]ndpoint[=:" ]*unix://\([^" ]*\).*|\1|p' | sed -n 1p)
  for socket in ${socket:-$(required criSocket)}; do echo "${socket#unix://}" && return; done
  for socket in /run/containerd/containerd.sock /run/crio/crio.sock /run/cri-dockerd.sock; do
    [ ! -S "$socket" ] || { echo "$socket" && return; }
  done
}

# running_program NAME SERVICE: a new binary on the disk counts only once the service has restarted.
running_program() {
  local pid
  pid=$(has_systemd && systemctl show --property MainPID --value "$2" 2>/dev/null)
  if holds "/proc/${pid:-0}/comm" "$1"; then echo "/proc/$pid/exe"; else echo "$1"; fi
}

# runtime_version SOCKET: such as containerd://1.7.28. Nothing for a runtime that a distribution embeds, as k3s does.
runtime_version() {
  local name program
  case ${1#/var} in
    /run/containerd/containerd.sock) name=containerd program=$(running_program containerd containerd.service) ;;
    /run/crio/crio.sock) name=cri-o program=$(running_program crio crio.service) ;;
    /run/cri-dockerd.sock) name=cri-dockerd program=$(running_program cri-dockerd cri-docker.service) ;;
    *) return ;;
  esac
  $(time_limit "$MAX_CHECK_SECONDS") "$program" --version </dev/null 2>&1 9>&- | awk -v name="$name" '
    { for (i = 2; i <= NF; i++) if ($i ~ /^v?[0-9]+\.[0-9]+\.[0-9]/) { sub(/^v/, "", $i); print name "://" $i; exit } }'
}

# etcd_version LAST: a member that is restarting has not changed its version yet.
etcd_version() {
  local version
  [ -e "$ETCD_MANIFEST" ] || return 0
  version=$(etcd_curl --fail --max-time 1 "$(local_etcd)/version" 9>&- | json_field etcdserver)
  printf '%s\n' "${version:-$1}"
}

etcd_cluster_id() {
  [ ! -e "$ETCD_MANIFEST" ] || etcd_curl --fail --max-time 1 --data '{}' "$(local_etcd)/v3/maintenance/status" 9>&- | json_field header.cluster_id
}

# Whatever a file or a program says, the heartbeat must stay valid and small.
node_info_field() {
  printf '"%s":%s,' "$1" "$(json_string "$(printf '%.128s' "$2" | printable)")"
}

# node_info_json ETCD_VERSION
node_info_json() {
  printf '{'
  node_info_field osImage "$(os_image /etc/os-release /usr/lib/os-release)"
  node_info_field kernelVersion "$(uname -r)"
  node_info_field architecture "$(architecture "$(uname -m)")"
  node_info_field containerRuntimeVersion "$(runtime_version "$(runtime_socket)")"
  node_info_field etcdVersion "$1"
  node_info_field configuration "$(running_configuration)"
  node_info_field bootID "$(boot_id)"
  node_info_field agentDigest "$AGENT_DIGEST"
  node_info_field etcdClusterId "$(etcd_cluster_id)"
  epoch_field
  printf '"rebootRequired":%s,"certificates":%s,"problem":%s,' "$(boolean is_reboot_required)" "$(certificates_json)" "$(problem_json)"
  printf '"cgroupVersion":%s}' "$(cgroup_version /sys/fs/cgroup)"
}

# Has the next heartbeat look again.
expire_node_info() {
  NODE_INFO_AGE=$NODE_INFO_READ_SECONDS
}

# Sets NODE_INFO_DUE to what the next heartbeat must carry, if anything.
refresh_node_info() {
  local info
  [ "${NODE_INFO_AGE:-$NODE_INFO_READ_SECONDS}" -ge "$NODE_INFO_READ_SECONDS" ] || return 0
  NODE_INFO_AGE=0
  ETCD_VERSION_SEEN=$(etcd_version "${ETCD_VERSION_SEEN:-}")
  info=$(node_info_json "$ETCD_VERSION_SEEN")
  if [ "$info" != "${NODE_INFO:-}" ] || [ "${NODE_INFO_SENT_AGE:-0}" -ge "$NODE_INFO_SEND_SECONDS" ]; then NODE_INFO_DUE=$info; fi
  NODE_INFO=$info
}

# After a heartbeat that was stored. Time is counted in intervals, which needs no clock.
age_node_info() {
  [ -z "${NODE_INFO_DUE:-}" ] || NODE_INFO_SENT_AGE=0
  NODE_INFO_DUE='' NODE_INFO_AGE=$((NODE_INFO_AGE + INTERVAL)) NODE_INFO_SENT_AGE=$((NODE_INFO_SENT_AGE + INTERVAL))
}

# After one that was not: the node may be about to register again, under a record that knows nothing.
resend_node_info() {
  NODE_INFO_DUE=$NODE_INFO
}
