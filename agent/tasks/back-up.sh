# Takes a backup, proves it by a trial restore, encrypts it, and sends it to Rollcall.

declare_task back-up node task_back_up is_installed is_joined is_kubeadms_node is_control_plane

BACKUP_DIR=$SNAPSHOT_DIR/unfinished-backup

# A member with no quorum gives a snapshot too, of unknown age.
require_quorum() {
  is_etcd_healthy && return
  echo "error: this node's etcd member is not healthy" >&2
  return 1
}

# back_up ID RECIPIENT
back_up() {
  local revision version file="$BACKUP_DIR/backup.age"
  ensure_age && fresh_folder "$BACKUP_DIR" && has_room_for_copies "$BACKUP_DIR" 3 && require_quorum || return 1
  ETCD_IMAGE=$(image_of "$ETCD_MANIFEST") version=$(etcd_status "$(local_etcd)" version)
  take_snapshot "$(local_etcd)" "$BACKUP_DIR/snapshot.db" && unpack_snapshot "$BACKUP_DIR" && rm -rf "$BACKUP_DIR/data" || return 1
  revision=$(revision_of "$BACKUP_DIR") && gather_files "$BACKUP_DIR" || return 1
  bundle_record "$BACKUP_DIR" "$1" "$revision" "$version" >"$BACKUP_DIR/record" && seal_bundle "$BACKUP_DIR" "$2" || return 1
  upload_parts "$1" "$file" || return 1
  persistently call_api 660 "$(stored registration credential)" "/v1/backups/$1/complete" \
    "{\"etags\":[$ETAGS],\"bytes\":$(wc -c <"$file"),\"sha256\":\"$(checksum_of "$file")\",\"revision\":$revision,\"recipient\":\"$2\",\"etcdVersion\":$(json_string "$version")}"
}

task_back_up() {
  local status
  is_made_of '0-9a-f' "$(argument backup)" && is_made_of '0-9a-z' "$(argument recipient)" || refuse backup || return
  back_up "$(argument backup)" "$(argument recipient)"
  status=$?
  rm -rf "$BACKUP_DIR"
  return "$status"
}
