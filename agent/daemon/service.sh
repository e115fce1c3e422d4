# The first that can be written to. Some systems keep /usr read-only.
PROGRAM_DIRS='/usr/local/bin /opt/bin'
AGENT_UNIT=rollcall-agent.service
UNIT_DIR=/etc/systemd/system
INSTALL_WAIT_SECONDS=30

has_systemd() {
  [ -d /run/systemd/system ]
}

# Whether the installed service is the agent of this state directory.
is_installed() {
  [ -r "$SETTINGS_FILE" ] && [ "$(field ROLLCALL_DIR <"$SETTINGS_FILE")" = "${ROLLCALL_DIR:-}" ]
}

installed_program() {
  sed -n 's/^ExecStart=\(.*\) run$/\1/p' "$UNIT_DIR/$AGENT_UNIT" 2>/dev/null
}

# install_program SCRIPT: prints where it went.
install_program() {
  local folder
  for folder in $PROGRAM_DIRS; do
    { mkdir -p "$folder" && write_file "$folder/rollcall-agent" 755 "$1"; } 2>/dev/null || continue
    echo "$folder/rollcall-agent"
    return
  done
  die "cannot install the agent, since none of these folders can be written to: $PROGRAM_DIRS"
}

# The script arrived through a pipe, so it cannot read itself.
download_agent() {
  local script
  script=$(rollcall_curl /agent --fail --max-filesize "$MAX_REPLY_BYTES" --max-time 60 --retry 5) || die "cannot download the agent from $ROLLCALL_URL"
  # shellcheck disable=SC2016 # The text of the last line.
  [ "${script##*"$NEWLINE"}" = '{ main "$@"; }' ] || die "$ROLLCALL_URL/agent is not a whole Rollcall agent"
  printf '%s\n' "$script"
}

# agent_unit PROGRAM
agent_unit() {
  cat <<UNIT
[Unit]
Description=Rollcall node agent
Wants=network-online.target
After=network-online.target cloud-config.target
StartLimitIntervalSec=0

[Service]
ExecStart=$1 run
Restart=always
RestartSec=2
RestartPreventExitStatus=$EXIT_REMOVED

[Install]
WantedBy=multi-user.target
UNIT
}

await_registration() {
  local tenths=0
  while [ "$tenths" -lt $((INSTALL_WAIT_SECONDS * 10)) ]; do
    stop_if_removed
    if [ -e "$STATE_DIR/registration" ]; then
      log "this machine is $(describe_node). Follow the agent with: journalctl -fu $AGENT_UNIT"
      return
    fi
    [ ! -e "$STATE_DIR/problem" ] || break
    nap 100
    tenths=$((tenths + 1))
  done
  log "installed, but not registered yet. $(cat "$STATE_DIR/problem" 2>/dev/null)"
  log "The service keeps trying. Follow it with: journalctl -fu $AGENT_UNIT"
}

install_service() {
  local script program
  script=$(download_agent) || exit 1
  refuse_other_token
  remove_unit "$GUARD_UNIT"
  program=$(install_program "$script") || exit 1
  has rollcall-agent || log "the agent's command is $program"
  make_directories
  # The settings come last, so that an install that fails leaves no token behind.
  write_file "$UNIT_DIR/$AGENT_UNIT" 644 "$(agent_unit "$program")" && mkdir -p "$CONFIG_DIR" && write_settings_file || exit 1
  rm -f "$STATE_DIR/problem"
  systemctl daemon-reload || die "cannot reach systemd"
  systemctl enable --quiet "$AGENT_UNIT" || die "cannot enable $AGENT_UNIT"
  # Checked here too, so that a cloned disk's registration is not reported as this machine's.
  systemctl stop "$AGENT_UNIT"
  ensure_identity
  start_over_if_reset || { systemctl start "$AGENT_UNIT"; die "cannot join again: $PROBLEM"; }
  systemctl start "$AGENT_UNIT" || die "cannot start $AGENT_UNIT"
  await_registration
}

remove_unit() {
  [ -e "$UNIT_DIR/$1" ] || return 0
  systemctl disable --now --quiet "$1" && rm -f "$UNIT_DIR/$1" && systemctl daemon-reload || return 1
  systemctl reset-failed "$1" 2>/dev/null
  return 0
}

uninstall_service() {
  local folder
  is_installed || return 0
  remove_unit "$GUARD_UNIT" && remove_unit "$AGENT_UNIT" && remove_unit "$FENCE_UNIT" || return 1
  # A copy may be left in a folder that has since become read-only.
  for folder in $PROGRAM_DIRS; do [ ! -w "$folder" ] || rm -f "$folder/rollcall-agent" || return 1; done
  rm -f "$SETTINGS_FILE"
}

# By name, because ROLLCALL_DIR may be a folder with other things in it.
remove_state() {
  local file
  for file in $STATE_FILES; do rm -rf "${STATE_DIR:?}/$file"; done
  # The drafts of an agent that was stopped in the middle of write_file.
  find "$STATE_DIR" "$CONFIG_DIR" -maxdepth 1 -type f -name '*.rollcall-??????' -exec rm -f {} + 2>/dev/null
  rmdir "$STATE_DIR" "$CONFIG_DIR" 2>/dev/null
}
