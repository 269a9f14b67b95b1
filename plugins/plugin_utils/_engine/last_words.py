"""What a run says when ansible-playbook exits, below the recap: why it failed, or where it was cut short."""

import atexit
import os
import tempfile

from ansible.utils.display import Display

# Ansible imports this before it forks its workers, which then write to the same file.
_FILE, _PLAYBOOK = tempfile.TemporaryFile(), os.getpid()  # noqa: SIM115


def leave(text: str) -> None:
    os.ftruncate(_FILE.fileno(), 0)
    os.pwrite(_FILE.fileno(), text.encode(errors="replace"), 0)


def while_at(title: str) -> None:
    leave(
        f"The run was cut short in: {title}.\nWhat it began on a host goes on there until its gate has "
        "passed. Running it again is safe, and finishes the job."
    )


@atexit.register
def _say() -> None:
    text = os.pread(_FILE.fileno(), os.fstat(_FILE.fileno()).st_size, 0).decode()
    if text and os.getpid() == _PLAYBOOK:
        Display().display(text, color="red")
