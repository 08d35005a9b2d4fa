# Each command lists its own options and their values; anything else is a file.
function __profkit_choices
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l ask $words[1]
    set -l subject $words[-1]
    if string match -q -- '-*' $word
        set subject -
    else if test (count $words) -eq 1
        set subject COMMAND
    end
    if string match -q -- '*profdb' $words[1]; and test (count $words) -gt 1
        set -a ask $words[2]
    end
    $ask --complete=$subject 2>/dev/null | string match -r '.+'
end

complete -c @tool@ -n '__profkit_choices >/dev/null' -f -a '(__profkit_choices)'
