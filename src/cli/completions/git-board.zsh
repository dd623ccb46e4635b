# Zsh's own git completion calls this for `git board`.
_git-board() {
	local -a found
	found=(${(f)"$(git-board __complete -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
	found=(${${found//:/\\:}/$'\t'/:})
	_describe 'git board' found
}
compdef _git-board git-board
