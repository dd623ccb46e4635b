function __git_board_complete
    set -l words (commandline -opc)
    while set -q words[1]; and not string match -q '*board' -- $words[1]
        set -e words[1]
    end
    git-board __complete -- $words[2..] (commandline -ct) 2>/dev/null
end
complete -c git-board -f -a '(__git_board_complete)'
complete -c git -f -n '__fish_seen_subcommand_from board' -a '(__git_board_complete)'
