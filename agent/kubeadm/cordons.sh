# Cordons and evictions. An annotation says that a cordon is Rollcall's, so that it lifts no other.

# On a node that a rollout cordoned, with that rollout's version.
CORDON_MARK=rollcall-cordoned-for-upgrade
# On one that was cordoned for an `admin` or a `retirement`.
HOLD_MARK=rollcall-cordoned

# Prints whose a Node's cordon is, if it has one. `kubectl uncordon` leaves a mark behind, so a mark counts only while the
# field is managed by `kubectl patch`, which is how set_cordon sets it.
# shellcheck disable=SC2016 # Go template variables.
CORDON_OWNER='{{if .spec.unschedulable}}{{$isPatched := false}}{{$owner := "other"}}{{range .metadata.managedFields}}{{if eq .manager "kubectl-patch"}}{{range $field, $_ := index .fieldsV1 "f:spec"}}{{if eq $field "f:unschedulable"}}{{$isPatched = true}}{{end}}{{end}}{{end}}{{end}}{{if $isPatched}}{{range $key, $value := .metadata.annotations}}{{if eq $key "'$CORDON_MARK'"}}{{$owner = "rollout"}}{{else if and (eq $key "'$HOLD_MARK'") (eq $value "admin" "retirement")}}{{$owner = $value}}{{end}}{{end}}{{end}}{{$owner}}{{end}}'

# cordon_of NAME: `Node:` and the owner of its cordon. Nothing if there is no such Node.
cordon_of() {
  as_admin get node "$1" --ignore-not-found --output "go-template={{.kind}}:$CORDON_OWNER"
}

# set_cordon NAME true|null MARK [HOLD]: the last two are JSON.
set_cordon() {
  as_admin patch node "$1" --type merge \
    --patch "{\"metadata\":{\"annotations\":{\"$CORDON_MARK\":$3,\"$HOLD_MARK\":${4:-null}}},\"spec\":{\"unschedulable\":$2}}" >/dev/null
}

# A selector for every pod but those of the Deployments in the argument `spare`.
evictable_pods() {
  local owners
  [ -n "$(argument spare)" ] || return 0
  owners=$(as_admin get pods --namespace kube-system \
    --output 'jsonpath={range .items[*]}{.metadata.ownerReferences[0].name} {.metadata.labels.pod-template-hash}{"\n"}{end}') || return 1
  printf '%s\n' "$owners" | SPARE=" $(argument spare) " awk '
    NF == 2 && index(ENVIRON["SPARE"], " " substr($1, 1, length($1) - length($2) - 1) " ") { hashes = hashes "," $2 }
    END { if (hashes) print "pod-template-hash notin (" substr(hashes, 2) ")" }'
}

# shellcheck disable=SC2016 # Go template variables.
UNMANAGED_PODS='{{range .items}}{{$isManaged := false}}{{range .metadata.ownerReferences}}{{if .controller}}{{$isManaged = true}}{{end}}{{end}}{{if not $isManaged}} {{.metadata.namespace}}/{{.metadata.name}}{{end}}{{end}}'

# unmanaged_pods NODE SELECTOR: those that still run and have no controller. A static pod's is its Node.
unmanaged_pods() {
  as_admin get pods --all-namespaces --selector "$2" --output "go-template=$UNMANAGED_PODS" \
    --field-selector "spec.nodeName=$1,status.phase!=Succeeded,status.phase!=Failed"
}

# confirmation_seconds NODE: how long after its grace a pod is waited for, or 0 for ever. A pod ends only once its kubelet
# confirms that, and the kubelet of a node that is not Ready may never.
confirmation_seconds() {
  case $(as_admin get node "$1" --output 'jsonpath={.status.conditions[?(@.type=="Ready")].status}' 2>/dev/null) in
    False | Unknown) echo 10 ;;
    *) echo 0 ;;
  esac
}

# evict_pods NODE WHAT_TO_DO_NEXT [CONFIRMATION_SECONDS]: one short try. Without --force: nothing would bring back a pod
# that has no controller.
evict_pods() {
  local selector output pods
  selector=$(evictable_pods) || return 1
  output=$(as_admin drain "$1" --ignore-daemonsets --delete-emptydir-data --pod-selector "$selector" --timeout "${TRY_SECONDS}s" \
    --skip-wait-for-delete-timeout "${3:-0}" 2>&1) && return
  if pods=$(unmanaged_pods "$1" "$selector") && [ -n "$pods" ]; then
    give_up "These pods have no controller to replace them. Delete them, and $2:$pods" || return
  fi
  # kubectl's words only go to the admin: what happens next never depends on them.
  case $output in
    *'disruption budget'*) printf '%s\n' "$output" | grep 'disruption budget' | sort -u | head -n 3 ;;
    *) printf '%s\n' "$output" | tail -n 3 ;;
  esac
  return 1
}
