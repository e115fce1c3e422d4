# Puts the labels, taints and pod CIDRs of the roll on Node objects.

declare_task sync-nodes steward task_sync_nodes can_read_cluster is_joined

check_changes() {
  is_made_of 'A-Za-z0-9_./=:,-' "$2" || refuse "$1"
}

# label_nodes NAMES LABELS. kubectl keeps to five requests a second for the nodes that it is given by name, but not for
# those in a file.
label_nodes() {
  check_changes label "$2" || return
  # shellcheck disable=SC2086 # One word a node.
  printf '{"apiVersion":"v1","kind":"Node","metadata":{"name":"%s"}}\n' $1 >"$WORK/nodes.json" || return 1
  # shellcheck disable=SC2046 # One word a label.
  as_admin label --overwrite --filename "$WORK/nodes.json" -- $(words "$2") </dev/null
}

taint_node() {
  check_changes taint "$2" && as_admin taint --overwrite -- node "$1" "$2" </dev/null
}

# Nodes that boot together want the same labels. Each line is LABELS;NAMES.
group_by_labels() {
  awk -F';' '{ names[$1] = names[$1] " " $2 } END { for (labels in names) print labels ";" names[labels] }' "$WORK/labels"
}

# sync_node NAME LABELS TAINTS POD_CIDRS
sync_node() {
  local taint output
  [ -z "$2" ] || printf '%s;%s\n' "$2" "$1" >>"$WORK/labels" || return 1
  for taint in $(words "$3"); do
    output=$(taint_node "$1" "$taint" 2>&1) && continue
    # A taint to take off may be off already.
    case $output in *'taint "'*'" not found'*) ;; *) echo "$output" >&2 && return 1 ;; esac
  done
  [ -z "$4" ] || set_pod_cidrs as_admin "$1" "$4"
}

task_sync_nodes() {
  local labels names status=0
  : >"$WORK/labels"
  for_each_node sync_node || status=1
  group_by_labels >"$WORK/groups" || return 1
  while IFS=';' read -r labels names; do label_nodes "$names" "$labels" || status=1; done <"$WORK/groups"
  return "$status"
}
