# Each command lists its own options and their values; anything else is a file.
_profkit() {
    local word=${COMP_WORDS[COMP_CWORD]} subject=${COMP_WORDS[COMP_CWORD - 1]} ask=("$1")
    if [[ $word == = ]]; then
        word=
    elif [[ $subject == = ]]; then
        subject=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    if [[ $word == -* ]]; then
        subject=-
    elif ((COMP_CWORD == 1)); then
        subject=COMMAND
    fi
    if [[ ${1##*/} == profdb ]] && ((COMP_CWORD > 1)); then
        ask+=("${COMP_WORDS[1]}")
    fi
    local name
    COMPREPLY=()
    while IFS=$'\t' read -r name _; do
        if [[ $name == "$word"* ]]; then
            COMPREPLY+=("$name")
        fi
    done < <("${ask[@]}" "--complete=$subject" 2>/dev/null)
}

complete -o default -F _profkit profgraph profconv profplot profrec prof2xlsx profdiff profdb
