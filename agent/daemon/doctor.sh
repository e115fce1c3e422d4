# `rollcall-agent doctor`: what would keep this machine from joining, or from doing its job. It changes nothing.

LEAST_FREE_KB=1048576
MOST_CLOCK_SKEW_SECONDS=60

# A check prints one line for each thing that it looked at: LEVEL, NAME, WHAT IT SAW and the NEXT COMMAND, between tabs.
finding() {
  printf '%s\t%s\t%s\t%s\n' "$1" "$2" "$(printf %s "$3" | tr '\n\t' '  ' | printable)" "${4:-}"
}

is_registered() {
  [ -r "$STATE_DIR/registration" ]
}

examine_settings() {
  local fault
  if fault=$(check_settings 2>&1); then
    finding ok settings "They are well formed."
  else
    finding broken settings "${fault#rollcall: }" "rollcall-agent help"
    return 1
  fi
}

examine_link() {
  if call_api 10 none /healthz && { [ "$REPLY_TEXT" = '{"ok":true}' ] || unreadable_reply; }; then
    finding ok rollcall "It answers at $ROLLCALL_URL."
  else
    finding broken rollcall "It cannot be reached: $PROBLEM" "curl -v $ROLLCALL_URL/healthz"
    return 1
  fi
}

# Certificates are refused by a clock that is behind, and a Lease looks stale by one that is ahead.
examine_clock() {
  local theirs skew
  theirs=$(rollcall_curl /healthz --max-time 10 --output /dev/null --dump-header - 2>/dev/null | sed -n 's/^[Dd]ate: *//p' | tr -d '\r')
  [ -n "$theirs" ] && theirs=$(date -d "$theirs" +%s 2>/dev/null) || return 0
  skew=$(($(date +%s) - theirs))
  if [ "${skew#-}" -le "$MOST_CLOCK_SKEW_SECONDS" ]; then
    finding ok clock "It agrees with Rollcall's."
  else
    finding broken clock "It differs from Rollcall's by ${skew#-} s." "timedatectl set-ntp true"
  fi
}

examine_token() {
  if ! call_api 10 "$ROLLCALL_TOKEN" /v1/register; then
    finding broken token "Rollcall refuses it: $PROBLEM" "rollcall create token --role worker"
    return
  fi
  finding ok token "It makes a $(reply role) node of cluster $(reply cluster)."
  [ "$(reply bootstrap)" != kubeadm ] || [ -e "$KUBELET_CONF" ] || examine_prerequisites
}

examine_prerequisites() {
  local missing
  missing=$(missing_prerequisites | paste -sd';' - | sed 's/;/; /g')
  if [ -z "$missing" ]; then
    finding ok prerequisites "It has what kubeadm needs."
  elif [ "${ROLLCALL_PREPARE:-0}" = 0 ]; then
    finding broken prerequisites "To join, it needs: $missing. With ROLLCALL_PREPARE=1, the agent installs what it can." "rollcall-agent help"
  else
    finding advice prerequisites "The agent will try to provide: $missing." "journalctl -u rollcall-agent"
  fi
}

examine_node() {
  local log="journalctl -u rollcall-agent" suspected
  if [ -e "$STATE_DIR/removed" ]; then
    finding broken node "It was removed. $(cat "$STATE_DIR/removed")" "rollcall-agent forget"
    return
  elif as_node "/v1/clusters/$(stored registration cluster)/apiservers"; then
    finding ok node "It is on the roll as $(describe_node)."
  else
    finding broken node "Rollcall refuses its credential: $PROBLEM" "$log"
  fi
  if is_installed && has_systemd && ! systemctl is-active --quiet "$AGENT_UNIT"; then
    finding broken service "The agent does not run." "systemctl start $AGENT_UNIT"
  fi
  [ ! -e "$STATE_DIR/problem" ] || finding advice agent "Its last call failed. $(cat "$STATE_DIR/problem")" "$log"
  if is_joined; then
    suspected=$(suspect_problem)
    if [ -z "$suspected" ]; then
      finding ok kubernetes "Its kubelet, and any control plane on it, answer."
    else
      finding broken kubernetes "$(stored diagnosis message | grep . || echo "$suspected")" "journalctl -u kubelet"
    fi
  elif [ -e "$STATE_DIR/requirements" ] && [ ! -e "$KUBELET_CONF" ]; then
    examine_prerequisites
    [ ! -e "$STATE_DIR/progress" ] || finding advice join "$(cat "$STATE_DIR/progress")" "$log"
  fi
}

examine_machine() {
  local addresses provider_id folder="$STATE_DIR" free
  addresses=$(node_addresses) provider_id=$(machine_provider_id)
  if [ -n "$addresses" ]; then
    finding ok address "It goes by $addresses."
  else
    finding advice address "The agent finds none. Set ROLLCALL_ADDRESS, or it takes the one that reaches Rollcall." "ip address"
  fi
  if [ -n "$provider_id" ]; then
    finding ok providerID "It is $provider_id."
  elif [ "${ROLLCALL_PROVIDER_ID:-}" != none ]; then
    finding advice providerID "The agent finds none, so no cloud can say when this machine is gone. Set ROLLCALL_PROVIDER_ID, to 'none' on bare metal." "rollcall-agent help"
  fi
  until [ -d "$folder" ]; do folder=$(dirname "$folder"); done
  free=$(df -Pk "$folder" 2>/dev/null | awk 'NR == 2 { print $4 }')
  if is_number "$free" && [ "$free" -lt "$LEAST_FREE_KB" ]; then
    finding advice disk "Only $((free / 1024)) MiB are free under $folder." "df -h"
  fi
}

examine_everything() {
  if examine_settings && examine_link; then
    examine_clock
    if is_registered; then examine_node; else examine_token; fi
  fi
  examine_machine
}

findings_as_text() {
  awk -F'\t' '{ printf "%-8s%s: %s\n", $1, $2, $3; if ($4 != "") printf "%-8sNext: %s\n", "", $4 }'
}

# findings_as_json HEALTHY
findings_as_json() {
  local level name message command separator=''
  printf '{"healthy":%s,"checks":[' "$1"
  while IFS="$(printf '\t')" read -r level name message command; do
    printf '%s{"level":"%s","name":"%s","message":%s,"command":%s}' \
      "$separator" "$level" "$name" "$(json_string "$message")" "$(json_string "$command")"
    separator=,
  done
  echo ']}'
}

command_doctor() {
  local findings healthy=true
  case $* in '' | '-o json' | --output=json | '--output json') ;; *) die "'doctor' takes only '-o json'." ;; esac
  findings=$(examine_everything </dev/null)
  case $NEWLINE$findings in *"${NEWLINE}broken"*) healthy=false ;; esac
  printf '%s\n' "$findings" | if [ $# = 0 ]; then findings_as_text; else findings_as_json "$healthy"; fi
  $healthy
}
