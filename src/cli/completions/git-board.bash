#!/usr/bin/env bash
# Git's own completion calls this for `git board`.
_git_board() {
	local first=0 word
	while ((first < COMP_CWORD)) && [[ ${COMP_WORDS[first]} != *board ]]; do ((first += 1)); done
	COMPREPLY=()
	while IFS=$'\t' read -r word _; do
		COMPREPLY+=("$word")
	done < <(git-board __complete -- "${COMP_WORDS[@]:first+1:COMP_CWORD-first}" 2>/dev/null)
}
complete -o default -F _git_board git-board
