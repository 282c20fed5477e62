# Makes the instance, and removes it once standard input ends, which it does however the agent ends.
trap '' HUP INT QUIT PIPE TERM
if [ -n "$INSTANCE" ]; then
	# The kernel refuses to remove an instance that is in use.
	for stale; do rmdir "$stale" 2> /dev/null; done
	mkdir "$INSTANCE" || exit
fi
exec 2> /dev/null
read -r _
# The agent's tools are in this process group.
kill -s TERM 0
for _ in 1 2 3 4 5; do
	if [ ! -d "$INSTANCE" ] || rmdir "$INSTANCE"; then break; fi
	# Some file of it is still open. Its events can be turned off even so.
	true > "$INSTANCE/set_event"
	sleep 1
done
kill -s KILL 0
