/* Holds a pod's namespaces open until it is told to stop. */
#include <signal.h>
#include <unistd.h>

static void leave(int signal_number) { (void)signal_number; _exit(0); }

int main(void) {
    signal(SIGTERM, leave);
    signal(SIGINT, leave);
    signal(SIGCHLD, SIG_IGN);
    for (;;) pause();
}
