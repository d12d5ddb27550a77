/* What a descriptor refers to. The kernel is asked at every call, since a table of descriptors
 * would go stale with each dup, fork or close that no hook sees. */

enum { TYPE_FIFO = 1, TYPE_DEVICE = 2, TYPE_FOLDER = 4, TYPE_FILE = 8, TYPE_SOCKET = 12 };
enum { AF_INET = 2, AF_INET6 = 10 };
enum { SOL_SOCKET = 1, SO_PROTOCOL = 38, SO_DOMAIN = 39, TCP = 6, TCP_INFO = 11, UDP = 17 };
#define CLOCK_REALTIME 0
#define LONGEST_TICK_NS 20000000
#define MEMORY_DEVICES 1 /* /dev/null, /dev/zero, /dev/urandom */

typedef struct {
  i64 inode, device, born;
  int type, major;
} Identity;

/* statx() can leave out the time of change. Asking for it makes the next write to the file dearer. */
static int identify(int fd, Identity *identity) {
  union { i64 wide[32]; unsigned narrow[64]; } status;
  if (!ANDROID && raw(SYS_statx, fd, (long)"", 0x5000 /* empty path, no sync */,
                      0x901 /* type, inode, birth */, (long)&status, 0) == 0) {
    identity->inode = status.wide[4];
    identity->device = status.wide[17];
    identity->born = status.narrow[0] & 0x800 ? status.wide[10] * 1000000000 + status.narrow[22] : 0;
    identity->type = status.narrow[7] >> 12 & 15;
    identity->major = status.narrow[32];
    return 1;
  }
  if (sys(fstat, fd, &status, 0, 0) != 0) return 0;
  identity->inode = status.wide[1];
  identity->device = status.wide[0];
  identity->born = 0;
  identity->type = status.narrow[STAT_MODE_AT / 4] >> 12 & 15;
  identity->major = status.wide[STAT_RDEV_AT / 8] >> 8 & 0xfff;
  return 1;
}

static int socket_option(int fd, int option) {
  int value = 0, size = sizeof value;
  raw(SYS_getsockopt, fd, SOL_SOCKET, option, (long)&value, (long)&size, 0);
  return value;
}

static void name_peer(i64 t, i64 resource, const unsigned char *address) {
  char text[48];
  int bytes = *(unsigned short *)address == AF_INET6 ? 24 : 8;
  for (int i = 0; i < 2 * bytes; i++)
    text[i] = "0123456789abcdef"[address[i / 2] >> (i % 2 ? 0 : 4) & 15];
  emit_name(t, resource, text, 2 * bytes);
}

static void note_round_trip(int fd, i64 t, i64 resource) {
  unsigned info[38];
  int size = sizeof info;
  if (raw(SYS_getsockopt, fd, TCP, TCP_INFO, (long)info, (long)&size, 0) != 0) return;
  unsigned shortest_us = size == sizeof info ? info[37] : info[17];
  if (shortest_us != ~0U) emit(OP_ROUND_TRIP, 0, t, 0, resource, shortest_us * 1000LL, 0, 0);
}

static i64 describe_socket(int fd, i64 t, i64 key) {
  int domain = socket_option(fd, SO_DOMAIN), protocol = socket_option(fd, SO_PROTOCOL);
  if (domain != AF_INET && domain != AF_INET6) return key | SORT_CHANNEL;
  if (protocol != TCP && protocol != UDP) return key | SORT_OTHER;
  i64 resource = key | (protocol == TCP ? SORT_TCP : SORT_UDP), address[4];
  int size = sizeof address;
  if (sys(getpeername, fd, address, &size, 0) == 0) name_peer(t, resource, (void *)address);
  if (protocol == TCP) note_round_trip(fd, t, resource);
  return resource;
}

static i64 describe_file(int fd, i64 t, i64 resource, char *path) {
  char link[32];
  append_number(append(link, "/proc/self/fd/"), fd);
  long length = larger(0, sys(readlinkat, AT_FDCWD, link, path, PATH_BYTES - 2));
  append(path + length, "/");
  if (length > 0 && (path[0] != '/' || starts_with(path, "/proc/") || starts_with(path, "/sys/") ||
                     starts_with(path, "/dev/") || starts_with(path, "/memfd:")))
    return resource & ~SORT_BITS;
  emit_name(t, resource, path, length);
  return resource;
}

static i64 *known_slot(i64 resource) { return &agent.known[resource >> 40 & (KNOWN_SLOTS - 1)]; }

/* A new file may have the inode of a deleted one, and within a tick of the clock its birth time too. */
static int may_be_new(Identity *identity) {
  return identity->born == 0 || read_clock(CLOCK_REALTIME) - identity->born < LONGEST_TICK_NS;
}

enum { AS_KNOWN, JUST_OPENED, AFRESH };

/* A number for the file or socket, with its sort in the low bits. Logs its name where that is news. */
static i64 describe(Thread *thread, int fd, i64 t, int how) {
  Identity identity;
  if (!identify(fd, &identity)) return SORT_OTHER;
  int type = identity.type;
  if (type == TYPE_DEVICE && identity.major == MEMORY_DEVICES) return SORT_OTHER;
  if (type != TYPE_FILE && type != TYPE_FOLDER && type != TYPE_SOCKET) return SORT_CHANNEL;
  i64 key = (identity.inode * 0x9e3779b97f4a7c15ULL + identity.device * 0xc2b2ae3d27d4eb4fULL + identity.born) << 3;
  i64 *known = known_slot(key), resource = *known;
  int afresh = how == AFRESH || (how == JUST_OPENED && may_be_new(&identity));
  if (!afresh && (resource & ~SORT_BITS) == key) return resource;
  if (type == TYPE_SOCKET) resource = describe_socket(fd, t, key);
  else resource = describe_file(fd, t, key | (type == TYPE_FILE ? SORT_FILE : SORT_FOLDER), thread->path);
  /* An eventfd passes for a file on some kernels. */
  if (type == TYPE_FILE && starts_with(thread->path, "anon_inode:")) resource = key | SORT_CHANNEL;
  return *known = resource;
}

static int sort_of(i64 resource) { return resource & SORT_BITS; }
static int is_network(i64 resource) { return sort_of(resource) == SORT_TCP || sort_of(resource) == SORT_UDP; }
static int is_recorded(i64 resource) { return sort_of(resource) == SORT_FILE || is_network(resource); }
