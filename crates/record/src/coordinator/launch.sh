# Finds or receives Syncline on another machine, and runs its agent. The braces make the shell read all of this
# before it runs any, so that what follows on standard input is left for `read`, `head` and the agent.
{
	speaks() { [ "$("$@" record-agent < /dev/null)" = "@GREETING@" ]; }
	printf '\nsyncline-reached\n'
	program=$(command -v syncline)
	if [ -z "$program" ] || ! speaks "$program" 2> /dev/null; then
		program=
		for folder in "$XDG_RUNTIME_DIR" "$TMPDIR" /tmp /var/tmp /dev/shm "$HOME"; do
			[ -n "$folder" ] && file=$(mktemp "$folder/syncline.XXXXXX" 2> /dev/null) || continue
			# Running the empty file shows whether the folder allows programs. It then loses its name before it
			# gets any content, so no ending can leave it behind.
			chmod 700 "$file" && "$file" 2> /dev/null && exec 3> "$file" 4< "$file" && program=/proc/$$/fd/4
			rm -f "$file"
			[ -z "$program" ] || break
		done
		[ -n "$program" ] || { echo syncline-no-folder; exit; }
		echo "syncline-missing $(uname -s) $(uname -m)"
		read -r bytes && head -c "$bytes" >&3 && exec 3>&- || { echo syncline-not-stored; exit; }
		[ "$(wc -c < "$program")" -eq "$bytes" ] || exit
		speaks "$program" || { echo syncline-not-running; exit; }
	fi
	if [ "$(id -u)" != 0 ] && speaks sudo -n "$program" 2> /dev/null; then
		sudo -n "$program" record-agent
	else
		"$program" record-agent
	fi
	exit
}
