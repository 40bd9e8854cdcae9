# Completion for dinn. Commands and options come from its --help; anything else is a file's name.
_dinn() {
    local program=${1/#\~\//$HOME/} word=$2 before=$3 choices=
    # bash splits --option=value at the sign.
    [ "$before" != = ] || before=${COMP_WORDS[COMP_CWORD - 2]}
    if [ "$COMP_CWORD" = 1 ]; then
        choices="$("$program" --help | awk '/^  [a-z]/ { print $1 }') --help --version"
    elif [[ $word == -* ]]; then
        choices=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | awk '/^  --/ { print $1 }')
    else
        case $before in
        --backend) choices="auto cuda opencl cpu reference" ;;
        --method) choices="box affine tight" ;;
        --precision) choices="float32 float64" ;;
        --product) choices="fast exact" ;;
        --by) choices="random group week time order" ;;
        esac
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _dinn dinn
