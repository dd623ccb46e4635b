# Fish's own git completion uses this for `git board`.
complete -c git-board -f -a '(git-board complete -- (commandline -opc)[2..] (commandline -ct) 2>/dev/null)'
