#compdef profgraph profconv profplot profrec prof2xlsx profdiff profdb
# Each command lists its own options and their values; anything else is a file.

local subject=${words[CURRENT - 1]}
local -a ask=("${words[1]}") choices
if [[ $PREFIX == --*=* ]]; then
    subject=${PREFIX%%=*}
    compset -P 1 '*='
elif [[ $PREFIX == -* ]]; then
    subject=-
elif ((CURRENT == 2)); then
    subject=COMMAND
fi
if [[ ${words[1]:t} == profdb ]] && ((CURRENT > 2)); then
    ask+=("${words[2]}")
fi
choices=(${(f)"$("${ask[@]}" "--complete=$subject" 2>/dev/null)"})
choices=("${(@)choices/$'\t'/:}")
if [[ -n ${choices[1]} ]]; then
    _describe choice choices
else
    _files
fi
