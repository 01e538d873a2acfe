#compdef reprise reprise-coordinator reprise-worker
# Completion for Reprise's programs, which are asked themselves what may come next.
local -a before lines candidates expl
local line about program=${(Q)words[1]}

before=("${(@Q)words[2,CURRENT-1]}")
compset -P 1 '--*=' && before+=("${IPREFIX%=}")
lines=("${(@f)$("${program/#\~\//$HOME/}" --complete "${before[@]}" "$PREFIX" 2>/dev/null)}")
about=${lines[1]#*$'\t'}

for line in "${(@)lines[2,-1]}"; do
    candidates+=("${${line/$'\t'/:}%:}")
done
case $lines[1] in
    files*) _wanted files expl "$about" _files ;;
    folders*) _wanted directories expl "$about" _files -/ ;;
    *)
        if (( $#candidates )); then
            _describe "${about:-command or option}" candidates
        else
            _message "$about"
        fi
        ;;
esac
