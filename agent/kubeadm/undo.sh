# Copies of the files that a task is about to change. While the folder exists, the change is unfinished.

declare_state undo undone

KUBELET_CONFIG=/var/lib/kubelet/config.yaml
SECONDS_BEFORE_KUBELET_RESTART=45

# remember PATH...: as it is now, or that there is none. The first copy of a path is the one that counts.
remember() {
  local path copy undo="$STATE_DIR/undo"
  [ -d "$undo" ] || { mkdir -m 700 "$undo" && : >"$undo/paths"; } || return 1
  for path; do
    ! grep -qxF -e "$path" "$undo/paths" || continue
    copy=$undo/$(($(wc -l <"$undo/paths") + 1))
    if [ -e "$path" ]; then cp -p "$path" "$copy" && sync "$copy"; else rm -f "$copy"; fi || return 1
    printf '%s\n' "$path" >>"$undo/paths" && sync "$undo/paths" || return 1
  done
}

# One rename, so that no half of the copies is ever put back.
keep_changes() {
  [ ! -d "$STATE_DIR/undo" ] || { rm -rf "$STATE_DIR/undone" && mv "$STATE_DIR/undo" "$STATE_DIR/undone"; } || return 1
  rm -rf "$STATE_DIR/undone"
}

# In the order in which they were changed, so that a pod's files are back before its manifest is.
undo_changes() {
  local path number=0 undo="$STATE_DIR/undo"
  [ -e "$undo/paths" ] || return 0
  while IFS= read -r path; do
    number=$((number + 1))
    if [ -e "$undo/$number" ]; then place_file "$undo/$number" "$path" "$(stat -c %a "$undo/$number")"; else rm -f "$path"; fi || return 1
  done <"$undo/paths"
  rmdir "$PATCHES_DIR" 2>/dev/null
  if grep -qxF "$KUBELET_CONFIG" "$undo/paths"; then systemctl restart kubelet.service || return 1; fi
  keep_changes
}

# Prints how it went, after the error that led here.
roll_back() {
  [ -s "$STATE_DIR/undo/paths" ] || { keep_changes && echo "Nothing was changed." && return; }
  undo_changes || { echo "The old files could not be put back. They are in $STATE_DIR/undo." && return; }
  within "$STATIC_POD_SECONDS" is_serving || { echo "The old files are back, but the node does not work yet." && return; }
  echo "The old files are back."
}

# When the agent starts. A node that lost power under a bad setting comes back, even while Rollcall is down.
undo_unfinished_change() {
  lock_kubeadm
  if [ -d "$STATE_DIR/undo" ] && undo_changes; then
    log "the last change to this node was cut short, so the old files are back"
    # A kubelet whose manifest changes just as it starts may stop the one pod, and never start the other.
    within "$SECONDS_BEFORE_KUBELET_RESTART" is_serving || systemctl try-restart kubelet.service
  fi
  unlock_kubeadm
}
