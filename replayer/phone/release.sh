# Runs on the phone: ends the app's job, and has the app give up its device admin and its dummy files.
# The shell may not remove an admin itself. Arguments: the package, its service, its folder.
[ -n "$(pm path "$1")" ] || exit 0
am start-foreground-service -n "$2" -a stop
for attempt in $(seq 20); do
    id=release-$$-$attempt
    am start-foreground-service -n "$2" -a release --es id "$id" || exit 1
    for look in $(seq 100); do
        state=$(grep -soE '"(done|failed)"' "$3/$id/status.json") && break
        sleep 0.1
    done
    rm -rf "$3/$id"
    [ "$state" = '"done"' ] && exit 0
    [ -z "$state" ] && exit 1
    [ "$attempt" = 15 ] && am force-stop "$1"
    sleep 1
done
exit 1
