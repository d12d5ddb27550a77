"""An app for the stand-in phone, whose true use is known: it prints what the kernel charged it.

It waits for a line, then works in two threads and in a process that starts late.
"""

import json
import os
import resource
import sys
import threading
import time


def burn(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        sum(range(2000))


def work(name, bursts):
    file = os.open(f"{sys.argv[1]}/{name}.db", os.O_WRONLY | os.O_CREAT)
    for _ in range(bursts):
        burn(0.02)
        os.write(file, bytes(10_000))
        time.sleep(0.03)
    os.fsync(file)


def cpu_s():
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


print(flush=True)
sys.stdin.readline()
before = cpu_s()
child = os.fork()
if not child:
    work("child", 15)
    time.sleep(float(sys.argv[2]))
    os._exit(0)
helper = threading.Thread(target=work, args=("helper", 15))
helper.start()
work("main", 20)
helper.join()
os.waitpid(child, 0)
print(json.dumps({"cpu_s": cpu_s() - before, "written": 50 * 10_000, "syncs": 3}), flush=True)
sys.stdin.readline()
