# complete.zsh DIRECTORY LINE...: prints each LINE as an interactive zsh completes it, given the
# completion functions in DIRECTORY.
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -u -D"
zpty -w shell 'show() { print -r -- "<""<${BUFFER% }>"">"; BUFFER= }; zle -N show; bindkey ^T show; print RE""ADY'
zpty -r shell seen '*READY*'
for line in "${@:2}"; do
	zpty -w -n shell "$line"$'\t\x14'
	zpty -r shell seen '*>>*'
	print -r -- "${${seen##*<<}%%>>*}"
done
zpty -d shell
