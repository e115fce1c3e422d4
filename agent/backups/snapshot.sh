# A snapshot of etcd through its JSON gateway, which needs neither etcdctl nor a way into the pod.

# Outside the state directory, which a reset removes.
SNAPSHOT_DIR=/var/backups/rollcall
HASH_BYTES=32

# fresh_folder PATH: empty and private, since a snapshot holds every Secret of the cluster.
fresh_folder() {
  rm -rf "$1" && (umask 077 && mkdir -p "$1")
}

# has_room FOLDER BYTES. etcd may share the disk, and stops when that is full.
has_room() {
  local free_kib
  free_kib=$(df -Pk "$1" | awk 'NR == 2 { print $4 }')
  [ "$free_kib" -gt $(($2 / 1024)) ] && return
  echo "error: $1 has $free_kib KiB free, and $(($2 / 1024)) KiB are needed" >&2
  return 1
}

# has_room_for_copies FOLDER COUNT: of this node's etcd database.
has_room_for_copies() {
  local bytes
  bytes=$(etcd_status "$(local_etcd)" dbSize)
  is_number "$bytes" || { echo "error: etcd does not answer on $(local_etcd)" >&2 && return 1; }
  has_room "$1" $((bytes * $2))
}

# etcd ends a snapshot with the SHA-256 of the rest, so one that was cut short cannot pass.
is_whole_snapshot() {
  [ "$(head -c "-$HASH_BYTES" "$1" | sha256sum | cut -d' ' -f1)" = "$(tail -c "$HASH_BYTES" "$1" | od -An -v -tx1 | tr -d ' \n')" ]
}

# take_snapshot URL FILE
take_snapshot() {
  (umask 077 && : >"$2") || return 1
  etcd_curl --show-error --fail --max-time 1800 --data '{}' "$1/v3/maintenance/snapshot" |
    awk -F'"blob":"' 'NF > 1 { print substr($2, 1, index($2, "\"") - 1) }' | base64 -d >"$2"
  is_whole_snapshot "$2" && return
  rm -f "$2"
  echo "error: the snapshot does not match its checksum" >&2
  return 1
}
