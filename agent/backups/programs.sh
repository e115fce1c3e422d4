# age, and etcd's own programs. Those come from its image, so that they are of the version that wrote the data.

# Each function here works with the image that ETCD_IMAGE names.
ETCD_IMAGE=''
ETCD_CONTAINER=rollcall-etcd

ensure_age() {
  has age && return
  [ "${ROLLCALL_PREPARE:-0}" != 0 ] && with_packages install age && return
  echo "error: backups need the program age, and $(stored registration name) lacks it. Install the package of that name." >&2
  return 1
}

in_containerd() {
  ctr --address "$(runtime_socket)" --namespace k8s.io "$@" 8>&-
}

# containerd's name for it, which may have the default registry in front. Nothing under another runtime.
stored_etcd_image() {
  in_containerd images list --quiet 2>/dev/null | IMAGE=$ETCD_IMAGE awk '
    substr("/" $0, length($0) - length(ENVIRON["IMAGE"]) + 1) == "/" ENVIRON["IMAGE"] { print; exit }'
}

stop_etcd_container() {
  in_containerd tasks delete --force "$ETCD_CONTAINER"
  in_containerd containers delete "$ETCD_CONTAINER"
} >/dev/null 2>&1

# run_etcd_program FOLDER PROGRAM ARGUMENT...: it may write to that folder. Without containerd, the machine's own is run.
run_etcd_program() {
  local folder="$1" image
  shift
  image=$(stored_etcd_image)
  if [ -z "$image" ]; then
    has "$1" || { echo "error: containerd does not have the image $ETCD_IMAGE, and the machine has no $1" >&2 && return 1; }
    timeout 1800 "$@" 8>&-
    return
  fi
  stop_etcd_container
  in_containerd run --rm --net-host --mount "type=bind,src=$folder,dst=$folder,options=rbind:rw" "$image" "$ETCD_CONTAINER" "$@" </dev/null
}

# etcd_snapshot_tool FOLDER ARGUMENT... Images before 3.6.5 may lack etcdutl, and their etcdctl does the same.
etcd_snapshot_tool() {
  local folder="$1" program=etcdctl
  shift
  if run_etcd_program "$folder" etcdutl version >/dev/null 2>&1; then program=etcdutl; fi
  run_etcd_program "$folder" "$program" snapshot "$@"
}

# revision_of FOLDER: of its snapshot.db.
revision_of() {
  local revision
  revision=$(etcd_snapshot_tool "$1" status "$1/snapshot.db" --write-out json | json_field revision)
  is_number "$revision" || { echo "error: etcd cannot read the snapshot" >&2 && return 1; }
  echo "$revision"
}

# unpack_snapshot FOLDER OPTION...: from its snapshot.db into its `data`. This is what checks the snapshot's hash.
unpack_snapshot() {
  local folder="$1" output
  shift
  output=$(etcd_snapshot_tool "$folder" restore "$folder/snapshot.db" --data-dir "$folder/data" "$@" 2>&1) && return
  echo "error: the snapshot does not restore: $(printf '%s\n' "$output" | tail -n 2)" >&2
  return 1
}
