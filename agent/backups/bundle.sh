# What a backup holds. docs/etcd-backups.md describes the format, which every later release must go on reading.

BUNDLE_FORMAT=1
BUNDLE_ENTRIES='record snapshot.db ClusterConfiguration.yaml KubeletConfiguration.yaml files'

# kubeadm writes these anew on each machine, with that machine's name and addresses in them.
is_of_one_machine() {
  case ${1#"$KUBE_DIR"/} in
    admin.conf | super-admin.conf | *kubelet.conf | controller-manager.conf | scheduler.conf | tmp/*) ;;
    pki/apiserver.* | pki/apiserver-etcd-client.* | pki/apiserver-kubelet-client.* | pki/front-proxy-client.*) ;;
    pki/etcd/server.* | pki/etcd/peer.* | pki/etcd/healthcheck-client.*) ;;
    *) return 1 ;;
  esac
}

files_named_by_flags() {
  local pod
  for pod in $(own_static_pods); do
    grep -v -e '--[a-z-]*log-\(path\|file\)=' "$KUBE_DIR/manifests/$pod.yaml" | sed -n 's|^ *- --[a-z0-9-]*=\(/.*\)|\1|p' | tr ',:' '\n'
  done
}

# All that is small in the folder too, since a file that a flag names may itself name another.
files_to_back_up() {
  local path
  {
    find -H "$KUBE_DIR" "$PATCHES_DIR" ! -path "$KUBE_DIR/manifests/*" ! -name '*.log' -size -1025k 2>/dev/null
    files_named_by_flags
    words "$(stored configuration files)" | tr ' ' '\n'
  } | sort -u | while IFS= read -r path; do
    case $path in /*) [ ! -f "$path" ] || is_of_one_machine "$path" || printf '%s\n' "$path" ;; esac
  done
}

# gather_files FOLDER
gather_files() {
  local path
  files_to_back_up | while IFS= read -r path; do
    mkdir -p "$1/files${path%/*}" && cp -pL "$path" "$1/files$path" || exit 1
  done || return 1
  config_map kubeadm-config ClusterConfiguration >"$1/ClusterConfiguration.yaml" &&
    config_map kubelet-config kubelet >"$1/KubeletConfiguration.yaml" && return
  echo "error: cannot read kubeadm's ConfigMaps" >&2
  return 1
}

# bundle_record FOLDER ID REVISION ETCD_VERSION
bundle_record() {
  cat <<RECORD
format=$BUNDLE_FORMAT
backup=$2
cluster=$(stored registration cluster)
node=$(stored registration name)
takenAt=$(date -u +%Y-%m-%dT%H:%M:%SZ)
caHash=$(ca_hash)
kubernetesVersion=$(field_of_yaml "$1/ClusterConfiguration.yaml" kubernetesVersion)
etcdVersion=$4
etcdImage=$ETCD_IMAGE
etcdDataDir=$(flag_of "$ETCD_MANIFEST" data-dir)
revision=$3
snapshotBytes=$(wc -c <"$1/snapshot.db")
snapshotSHA256=$(checksum_of "$1/snapshot.db")
RECORD
}

field_of_yaml() {
  sed -n "s/^$2: //p" "$1"
}

# seal_bundle FOLDER RECIPIENT: writes its backup.age. Not in one pipe, whose status would hide a tar that failed.
seal_bundle() {
  # shellcheck disable=SC2086 # A list of names.
  tar -C "$1" -czf "$1/backup.tar.gz" $BUNDLE_ENTRIES && rm "$1/snapshot.db" &&
    age --recipient "$2" --output "$1/backup.age" "$1/backup.tar.gz" && rm "$1/backup.tar.gz"
}

# open_bundle FOLDER IDENTITY_FILE: the reverse.
open_bundle() {
  local bytes
  age --decrypt --identity "$2" --output "$1/backup.tar.gz" "$1/backup.age" && rm "$1/backup.age" &&
    tar -C "$1" -xzf "$1/backup.tar.gz" record || return 1
  [ "$(field format <"$1/record")" = "$BUNDLE_FORMAT" ] || { echo "error: the backup is of a later format. Update the agent." >&2 && return 1; }
  bytes=$(field snapshotBytes <"$1/record")
  is_number "$bytes" && has_room "$1" $((bytes * 3)) && tar -C "$1" -xzf "$1/backup.tar.gz" && rm "$1/backup.tar.gz"
}

# place_tree FOLDER DESTINATION [TEST]: puts each file in its place, unless the test succeeds for that place.
place_tree() {
  local path
  [ -d "$1" ] || return 0
  (cd "$1" && find . -type f) | while IFS= read -r path; do
    path=${path#.}
    "${3:-false}" "$2$path" || place_file "$1$path" "$2$path" "$(stat -c %a "$1$path")" || exit 1
  done
}
