# Process 1 of the stand-in phone. Mounts its file system, then lives until its input closes.
# Arguments: the root folder, the tools folder, a Java runtime, the size of /data or "".
set -eu
cd "$1"
bind() { mount --bind -o ro "$1" "$2"; }
bind /usr usr
bind "$2" opt/tools
bind "$3" opt/java
mount -t proc proc proc
mount -t tmpfs -o mode=755 dev dev
mkdir dev/pts dev/socket
chmod 1777 dev/socket
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx
for node in null zero random urandom; do
    touch dev/$node
    mount --bind /dev/$node dev/$node
done
bind /sys/devices/system/cpu sys/devices/system/cpu
[ -z "$4" ] || mount -t tmpfs -o "size=$4,mode=755" data data

folder() { install -d -m "$1" -o "$2" -g "$3" "$4"; }
folder 771 2000 2000 data/local/tmp
folder 773 0 2000 data/misc/perfetto-traces
folder 775 0 2000 data/misc/perfetto-configs
folder 711 0 0 data/data
folder 755 0 0 data/system
folder 2777 0 1078 data/media/0
folder 2771 0 1078 data/media/0/Android/data

ip link set lo up
echo "0 2147483647" >proc/sys/net/ipv4/ping_group_range
echo ready
exec chroot . /usr/bin/env --ignore-signal=CHLD cat
