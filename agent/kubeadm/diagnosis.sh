# Why a node that has joined cannot do its job. The state file `diagnosis` has what is suspected, and what is reported.

declare_state diagnosis recently

DIAGNOSIS_SECONDS=60

# `kubeadm reset` takes all of these, and nothing else does.
was_reset_by_hand() {
  is_joined && ! has_kubelet_credentials && [ ! -e "$KUBE_DIR/pki/ca.crt" ] && [ ! -e "$KUBE_DIR/bootstrap-kubelet.conf" ]
}

is_own_address() {
  [ -n "$(ip -o address show to "$1" 2>/dev/null)" ]
}

flagged_node_ips() {
  sed -n 's/.*--node-ip=\([0-9A-Fa-f.:,]*\).*/\1/p' "$KUBELET_FLAGS_FILE" 2>/dev/null
}

# One that kubeadm gave the kubelet, and in whose place the machine now has another of the same family.
lost_address() {
  local address other
  for address in $(words "$(flagged_node_ips)"); do
    case $address in 0.0.0.0 | ::) continue ;; esac
    ! is_own_address "$address" && [ "$(kubelet_node_ips)" = "$(flagged_node_ips)" ] || continue
    for other in $(words "$(machine_addresses)"); do
      case $address,$other in *:*,*:* | *.*,*.*) is_own_address "$other" && echo "$address" && return ;; esac
    done
  done
  return 1
}

# Those after it need it.
first_component_down() {
  local pod
  for pod in $(own_static_pods); do
    pidof "$pod" >/dev/null && case $pod in
      etcd) is_etcd_healthy ;;
      kube-apiserver) is_apiserver_ready "$(preferred_address)" ;;
    esac && continue
    echo "$pod"
    return
  done
  return 1
}

# Prints REASON and what it is about, if anything is wrong.
suspect_problem() {
  local subject
  if was_reset_by_hand; then
    echo Reset
  elif subject=$(lost_address); then
    echo "AddressChanged $subject"
  elif has_kubelet_certificate_expired; then
    echo KubeletCertificateExpired
  elif ! is_kubelet_answering; then
    echo KubeletDown kubelet
  elif subject=$(first_component_down); then
    echo "ComponentDown $subject"
  fi
}

address_cure() {
  is_control_plane || { echo "Its kubelet still goes by that, in $KUBELET_FLAGS_FILE." && return; }
  echo "Its certificates and its etcd member name that address. Give it back to the machine." \
    "Or, if the other control-plane nodes have quorum, run 'kubeadm reset' there and then the install line."
}

# describe_problem REASON SUBJECT
describe_problem() {
  case $1 in
    Reset) echo "Kubernetes was reset on this machine. Run the install line again to join, or 'rollcall-agent reset --skip drain' to leave." ;;
    AddressChanged) echo "The machine no longer has the address $2. $(address_cure)" ;;
    KubeletCertificateExpired) echo "The kubelet's client certificate has expired." ;;
    *)
      touch -d '-10 minutes' "$STATE_DIR/recently"
      echo "$2 is $(if pidof "$2" >/dev/null; then echo unhealthy; else echo down; fi). $(last_lines_of "$2" "$STATE_DIR/recently")"
      ;;
  esac | paste -sd' ' - | printable | cut -c1-1400
}

# A problem is reported once it has been seen twice running, since a restart looks the same for a moment.
refresh_diagnosis() {
  local suspected='' now
  ! is_joined || suspected=$(suspect_problem)
  now=$(date +%s)
  if [ -z "$suspected" ]; then
    rm -f "$STATE_DIR/diagnosis"
  elif [ "$suspected" != "$(stored diagnosis suspected)" ]; then
    store diagnosis "suspected=$suspected${NEWLINE}at=0"
  elif [ $((now - $(stored diagnosis at))) -ge "$DIAGNOSIS_SECONDS" ]; then
    # shellcheck disable=SC2086 # Two words.
    store diagnosis "suspected=$suspected${NEWLINE}at=$now${NEWLINE}message=$(describe_problem $suspected)"
  fi
}

problem_json() {
  local message reason
  message=$(stored diagnosis message) reason=$(stored diagnosis suspected)
  [ -n "$message" ] && [ -n "$reason" ] || { printf null && return; }
  printf '{"reason":"%s","message":%s}' "${reason%% *}" "$(json_string "$message")"
}
