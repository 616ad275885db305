# Completion for lope. The options come from each command's --help.
_lope() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command=${COMP_WORDS[1]} words=
  case $COMP_CWORD:$command:$previous in
  1:*) words="tune cc explain serve datasets validate experiment report info --help --version" ;;
  *:cc:*) ;;
  2:datasets:*) words="list make add install remove pack" ;;
  *:--env) words="llvm gcc clang nvcc llvm-inline mlir" ;;
  *:--objective) words="size instcount runtime" ;;
  *:--executor) words="local slurm" ;;
  *:--tuner) words=$("$1" -e 'for _, tuner in ipairs(lope.tuners()) do print(tuner.name) end') ;;
  *:datasets:*) [[ $current != -* ]] || words=$("$1" datasets "${COMP_WORDS[2]}" --help | grep -oE -- '--[a-z0-9-]+') ;;
  *:tune:* | *:explain:* | *:serve:* | *:validate:* | *:experiment:* | *:report:* | *:info:*)
    [[ $current != -* ]] || words=$("$1" "$command" --help | grep -oE -- '--[a-z0-9-]+')
    ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current" | sort -u)
}
complete -o default -F _lope lope
