"""`python meter.py LOG HOST COMMAND...` runs the command, and adds a line with its cost to the log.

It is a small process of its own, because a child's peak memory starts at that of its parent.
"""

import os
import resource
import sys

if __name__ == "__main__":
    log, host, *argv = sys.argv[1:]
    _pid, status, used = os.wait4(os.posix_spawnp(argv[0], argv, os.environ), 0)
    own = resource.getrusage(resource.RUSAGE_SELF)
    with open(log, "a") as file:
        print(host, used.ru_utime + used.ru_stime + own.ru_utime + own.ru_stime, used.ru_maxrss, file=file)
    sys.exit(os.waitstatus_to_exitcode(status))
