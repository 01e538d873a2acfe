# shellcheck shell=bash
# Completion for Reprise's programs, which are asked themselves what may come next.
_reprise() {
    local program=${1/#\~\//$HOME/} current=$2 words=() word kind

    # Bash makes a word of the sign in --name=value.
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $word == = ]] || words+=("$word")
    done
    COMPREPLY=()
    {
        IFS=$'\t' read -r kind _ || return 0
        while IFS=$'\t' read -r word _; do
            [[ $word != "$current"* ]] || COMPREPLY+=("$word")
        done
    } < <("$program" --complete "${words[@]}" "$current" 2>/dev/null)
    case $kind in
        files) compopt -o default ;;
        folders) compopt -o dirnames ;;
    esac
}
complete -F _reprise reprise reprise-coordinator reprise-worker
