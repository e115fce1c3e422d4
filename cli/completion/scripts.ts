// Each hands the words so far to `rollcall completion words`, and offers files where that prints nothing.

export const completionScripts = {
  bash: `_rollcall() {
  mapfile -t COMPREPLY < <(rollcall completion words -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _rollcall rollcall`,

  zsh: `#compdef rollcall
_rollcall() {
  local -a found
  found=(\${(f)"$(rollcall completion words -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _rollcall rollcall`,

  fish: `function __rollcall_words
  set -l current (commandline -ct)
  set -l found (rollcall completion words -- (commandline -opc)[2..] "$current" 2>/dev/null)
  if set -q found[1]; printf '%s\\n' $found; else; __fish_complete_path "$current"; end
end
complete -c rollcall -f -a '(__rollcall_words)'`,
};
