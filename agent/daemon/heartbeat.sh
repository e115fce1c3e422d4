MAX_CHECK_SECONDS=3
# Until Rollcall has said.
INTERVAL=10
# Set while Rollcall allows the long interval, and while it has told it. INTERVAL is then the time between checks.
CHECK_SECONDS='' LONG_SECONDS=''
# In a row.
GOOD_BEATS=0

# A check that hangs must not make the node miss its heartbeat.
check_seconds() {
  echo $((INTERVAL < MAX_CHECK_SECONDS ? INTERVAL : MAX_CHECK_SECONDS))
}

passes() {
  $(time_limit "$(check_seconds)") env -u ROLLCALL_TOKEN sh -c "$1" </dev/null >/dev/null 2>&1 9>&-
}

is_kubelet_answering() {
  curl -q --silent --fail --noproxy '*' --max-time "$(check_seconds)" --output /dev/null http://127.0.0.1:10248/healthz 9>&-
}

# Not the Node's Ready condition, which waits for a CNI that may be applied only later.
is_node_ready() {
  [ "$(stored registration bootstrap)" != kubeadm ] || { is_joined && is_kubelet_answering; } || return 1
  [ -z "${ROLLCALL_READY_COMMAND:-}" ] || passes "$ROLLCALL_READY_COMMAND"
}

is_control_plane() {
  [ "$(stored registration role)" = control-plane ]
}

# is_apiserver_ready ADDRESS. Asked where others will ask. Nothing secret is sent, so no certificate is checked.
is_apiserver_ready() {
  is_control_plane || return 1
  if [ -n "${ROLLCALL_APISERVER_COMMAND:-}" ]; then
    passes "$ROLLCALL_APISERVER_COMMAND"
    return
  fi
  [ "$(curl -q --silent --insecure --globoff --noproxy '*' --max-time "$(check_seconds)" --output /dev/null \
    --write-out '%{http_code}' "https://$(url_host "$1"):$APISERVER_PORT/readyz" 9>&-)" = 200 ]
}

boolean() {
  if "$@"; then echo true; else echo false; fi
}

# heartbeat_facts ADDRESSES: the fields that every heartbeat has.
heartbeat_facts() {
  printf '"ready":%s,"apiserverReady":%s,"apiserverPort":%s,"addresses":%s,' \
    "$(boolean is_node_ready)" "$IS_APISERVER_READY" "$APISERVER_PORT" "$(json_list "$1")"
  if may_rest_long; then printf '"leaseFresh":true,'; fi
  if is_waiting_long; then printf '"waitsToJoin":true,'; fi
  printf '"kubeletVersion":"%s","agentVersion":"%s","member":%s,"verbs":%s' \
    "$KUBELET_VERSION" "$AGENT_VERSION" "$(boolean is_member)" "$(json_list "$(known_verbs)")"
}

# note_interval SECONDS
note_interval() {
  INTERVAL=$1 LONG_SECONDS='' CHECK_SECONDS=$(reply checkSeconds)
  is_number "$CHECK_SECONDS" && [ "$CHECK_SECONDS" -gt 0 ] || CHECK_SECONDS=''
  if [ -n "$CHECK_SECONDS" ] && [ "$CHECK_SECONDS" -lt "$1" ]; then INTERVAL=$CHECK_SECONDS LONG_SECONDS=$1; fi
}

send_heartbeat() {
  local addresses interval credential
  addresses=$(node_addresses)
  IS_APISERVER_READY=$(boolean is_apiserver_ready "${addresses%%,*}")
  refresh_node_info
  FACTS_SENT=$(heartbeat_facts "$addresses")
  as_node /v1/heartbeat "{$FACTS_SENT${NODE_INFO_DUE:+,\"nodeInfo\":$NODE_INFO_DUE}}" || return 1
  interval=$(reply heartbeatSeconds)
  if ! is_number "$interval" || [ "$interval" = 0 ] || ! is_number "$(reply apiserversVersion)"; then
    unreadable_reply
    return
  fi
  note_interval "$interval"
  age_node_info
  update_registration bootstrap "$(reply bootstrap)"
  case $(reply role) in worker | control-plane) update_registration role "$(reply role)" ;; esac
  note_addresses "$addresses"
  case $(reply renewCertificates) in true | false) update_registration renewCertificates "$(reply renewCertificates)" ;; esac
  credential=$(reply credential)
  if is_made_of 'A-Za-z0-9_' "$credential"; then update_registration credential "$credential"; fi
}

# heartbeat_retry_ms FAILURES. The wait never exceeds the interval: backing off further would make the node silent.
heartbeat_retry_ms() {
  local most=$((INTERVAL * 1000)) least=$((RETRY_AFTER * 1000))
  if [ "$least" = 0 ]; then
    backoff_ms "$1" "$INTERVAL"
    return
  fi
  # A server that asks for a wait gets little more than its usual load, and a quarter of the interval stays random.
  [ "$least" -ge $((most / 2)) ] || least=$((most / 2))
  [ "$least" -le $((most * 3 / 4)) ] || least=$((most * 3 / 4))
  echo $((least + $(random_below $((most - least)))))
}

# heartbeat_failed FAILURES
heartbeat_failed() {
  fence_if_removed
  note_if_removed
  resend_node_info
  complain "heartbeat failed"
  configure_reserved
  start_upkeep
  nap "$(heartbeat_retry_ms "$1")"
  [ "$PROBLEM_CODE" != unknown_node ] || register
}

# For a job that has news: cuts the wait for the next heartbeat short.
beat_now() {
  kill -USR1 $$
}

# rest IS_FIRST_BEAT: until the next heartbeat is due.
rest() {
  local soon
  soon=$(reply soonSeconds)
  if $HAS_NEWS; then
    return
  elif [ -n "$LONG_SECONDS" ]; then
    rest_long "$(reply apiserversVersion)"
  elif is_number "$soon" && [ "$soon" -gt 0 ] && [ "$soon" -lt "$INTERVAL" ]; then
    nap $((soon * 1000))
  elif $1; then
    # A random phase, so that machines that booted together do not beat together.
    nap "$(random_below $((INTERVAL * 1000)))"
  else
    nap $((INTERVAL * 1000))
  fi
}

heartbeat_forever() {
  local failures=0 is_first=true
  INTERVAL=$(stored registration heartbeatSeconds)
  is_number "$INTERVAL" && [ "$INTERVAL" -gt 0 ] || INTERVAL=10
  KUBELET_VERSION=$(running_kubelet_version)
  trap 'HAS_NEWS=true KUBELET_VERSION=$(running_kubelet_version); expire_node_info' USR1
  while :; do
    HAS_NEWS=false
    if ! send_heartbeat; then
      failures=$((failures + 1)) GOOD_BEATS=0
      heartbeat_failed "$failures"
      continue
    fi
    failures=0 GOOD_BEATS=$((GOOD_BEATS + 1))
    stop_complaining
    after_heartbeat_epoch
    after_heartbeat_follow "$(reply apiserversVersion)" "$is_first"
    after_heartbeat_floating
    after_heartbeat_join
    after_heartbeat_update
    after_heartbeat_tasks
    start_upkeep
    if $HAS_NEWS; then continue; fi
    after_heartbeat_doorbell
    rest "$is_first"
    is_first=false
  done
}
