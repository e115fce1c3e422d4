# Starts a control plane on the unpacked data, once the old one has stopped everywhere. Every part can be repeated.

declare_task start-restored node task_start_restored is_installed can_restore

# /registry/masterleases/ and the key after its last, in base64.
APISERVER_LEASES='{"key":"L3JlZ2lzdHJ5L21hc3RlcmxlYXNlcy8=","range_end":"L3JlZ2lzdHJ5L21hc3RlcmxlYXNlczA="}'

place_restored_data() {
  (umask 077 && mkdir -p "$(staged data)") && copy_folder "$RESTORE_DIR/data/member" "$(staged data)/member"
}

# await_pod POD TEST...
await_pod() {
  local pod="$1"
  shift
  within "$STATIC_POD_SECONDS" "$@" && return
  echo "error: $pod did not start. $(last_lines_of "$pod" "$RESTORE_DIR/ready")" >&2
  return 1
}

# An alarm outlasts a restore, and so would the old apiservers' places in the `kubernetes` Service.
await_restored_etcd() {
  await_pod etcd is_etcd_healthy || return 1
  [ "$(etcd_status "$(local_etcd)" header.revision)" -ge "$(argument revision)" ] ||
    { echo "error: etcd runs on other data than what was restored" >&2 && return 1; }
  [ -z "$(full_members)" ] || { defragment_own_member && disarm_nospace; } || return 1
  etcd_curl --show-error --fail --output /dev/null --data "$APISERVER_LEASES" "$(local_etcd)/v3/kv/deleterange"
}

put_back_static_pods() {
  local pod folder
  folder=$(stored fence folder)/manifests
  for pod; do [ ! -e "$folder/$pod.yaml" ] || place_file "$folder/$pod.yaml" "$KUBE_DIR/manifests/$pod.yaml" 600 || return 1; done
}

# A survivor keeps its certificates, its flags and its pods.
start_in_place() {
  is_joined || set_state restoring || return 1
  place_restored_data && put_back_static_pods etcd && await_restored_etcd &&
    put_back_static_pods kube-apiserver kube-controller-manager kube-scheduler
}

# This machine's own part comes from Rollcall, and the cluster's from the backup.
write_restore_configuration() {
  local version
  version=$(argument version)
  [ -z "$version" ] || is_made_of 'v0-9A-Za-z.+-' "$version" || refuse version || return
  {
    cat "$STATE_DIR/kubeadm.yaml" && echo --- &&
      sed "${version:+s/^kubernetesVersion: .*/kubernetesVersion: $version/}" "$RESTORE_DIR/ClusterConfiguration.yaml" &&
      echo && echo --- && cat "$RESTORE_DIR/KubeletConfiguration.yaml"
  } >"$RESTORE_DIR/kubeadm.yaml"
}

start_from_backup() {
  ! is_in_state fenced || wipe_fenced || return 1
  is_joined || set_state restoring init || return 1
  place_tree "$RESTORE_DIR/files" '' && place_restored_data && persistently fetch_requirements || return 1
  persistently as_node "/v1/restores/$(argument restore)/instructions" && stage_attempt init && write_restore_configuration || return 1
  restore_phase certs all && restore_phase kubeconfig all && restore_phase etcd local && restore_phase kubelet-start &&
    await_restored_etcd && restore_phase control-plane all
}

# A kubelet registers only as it starts.
delete_stale_node() {
  is_node_name "$1" || refuse "node name" || return
  as_admin delete node "$1" --ignore-not-found --wait=false || return 1
  [ "$1" != "$(stored registration name)" ] || systemctl restart kubelet.service
}

delete_stale_nodes() {
  local first=1 name
  as_admin get nodes --output 'jsonpath={range .items[*]}{"{"}"name":"{.metadata.name}","uid":"{.metadata.uid}"{"}\n"}{end}' >"$WORK/nodes" || return 1
  while [ "$first" -le "$(wc -l <"$WORK/nodes")" ]; do
    persistently as_node "/v1/restores/$(argument restore)/nodes" \
      "{\"nodes\":[$(sed -n "$first,$((first + NODES_PER_PAGE - 1))p" "$WORK/nodes" | paste -sd, -)]}" || return 1
    for name in $(words "$(reply stale)"); do delete_stale_node "$name" || return 1; done
    first=$((first + NODES_PER_PAGE))
  done
}

task_start_restored() {
  require_staged && is_number "$(argument revision)" || return 1
  [ "$(own_epoch)" = "$(argument epoch)" ] || { echo "error: this node is not in the restore's epoch" >&2 && return 1; }
  if is_from_backup; then start_from_backup; else start_in_place; fi || return 1
  await_pod kube-apiserver is_apiserver_ready "$(preferred_address)" && delete_stale_nodes && set_state joined || return 1
  rm -f "$STATE_DIR/progress"
  add_to_result restoredMemberId "\"$(etcd_status "$(local_etcd)" header.member_id)\""
}
