# Gets a snapshot and unpacks it beside etcd's own data. It stops nothing, and changes nothing that runs.

declare_task prepare-restore node task_prepare_restore is_installed can_restore

# etcd's own advice: it covers a week at 1,500 writes a second.
REVISION_BUMP=1000000000

check_machine() {
  if is_joined || is_in_state fenced || is_in_state restoring; then
    has_control_plane_of "$(argument caHash)" && return
    MISSING="this cluster's CA"
  else
    fetch_requirements || { echo "error: $PROBLEM" >&2 && return 1; }
    find_missing
    [ -n "$MISSING" ] || return 0
  fi
  echo "error: the machine lacks: $(printf '%s\n' "$MISSING" | paste -sd';' -)" >&2
  return 1
}

open_backup() {
  ensure_age && is_number "$(argument bytes)" && has_room "$RESTORE_DIR" $(($(argument bytes) * 3)) || return 1
  fetch_backup "$(argument restore)" "$RESTORE_DIR/backup.age" "$(argument sha256)"
  case $? in
    0) ;;
    2) add_to_result isBackupDamaged true && return 1 ;;
    *) return 1 ;;
  esac
  argument identity >"$WORK/identity" && open_bundle "$RESTORE_DIR" "$WORK/identity" || return 1
  [ "$(field caHash <"$RESTORE_DIR/record")" = "$(argument caHash)" ] || { echo "error: the backup has another CA" >&2 && return 1; }
  [ -e "$RESTORE_DIR/files$KUBE_DIR/pki/ca.key" ] || { echo "error: the CA is external, so only its owner can restore a backup" >&2 && return 1; }
  ETCD_IMAGE=$(field etcdImage <"$RESTORE_DIR/record")
  [ -n "$(stored_etcd_image)" ] || pull_images
}

# Through the runtime, which knows the machine's mirrors and credentials.
pull_images() {
  interruptibly timeout 1200 kubeadm config images pull --config "$RESTORE_DIR/ClusterConfiguration.yaml"
}

# unpack_as NAME PEER_URL DATA_DIR. A fresh token gives new ids, which no old member can take over.
unpack_as() {
  local revision bump highest
  highest=$(argument highestRevision)
  revision=$(revision_of "$RESTORE_DIR") || return 1
  bump=$((REVISION_BUMP + (highest > revision ? highest - revision : 0)))
  unpack_snapshot "$RESTORE_DIR" --name "$1" --initial-cluster "$1=$2" --initial-advertise-peer-urls "$2" \
    --initial-cluster-token "rollcall-$(random_hex 16)" --bump-revision "$bump" --mark-compacted || return 1
  rm "$RESTORE_DIR/snapshot.db" && sync -f "$RESTORE_DIR" || return 1
  write_file "$RESTORE_DIR/ready" 600 "restore=$(argument restore)${NEWLINE}data=$3" && add_to_result restoredRevision $((revision + bump))
}

prepare_restore() {
  if is_from_backup; then
    open_backup && unpack_as "$(stored registration name)" "https://$(url_host "$(argument address)"):2380" "$(field etcdDataDir <"$RESTORE_DIR/record")"
  else
    ETCD_IMAGE=$(image_of "$ETCD_MANIFEST")
    snapshot_survivor "$RESTORE_DIR" &&
      unpack_as "$(flag_of "$ETCD_MANIFEST" name)" "$(flag_of "$ETCD_MANIFEST" initial-advertise-peer-urls)" "$(flag_of "$ETCD_MANIFEST" data-dir)"
  fi
}

task_prepare_restore() {
  is_made_of '0-9a-f' "$(argument restore)" && is_number "$(argument highestRevision)" && is_made_of '0-9a-f.:' "$(argument address)" ||
    refuse restore || return
  check_machine && fresh_folder "$RESTORE_DIR" || return 1
  prepare_restore && return
  rm -rf "$RESTORE_DIR"
  return 1
}
