/* Holds a pod's namespaces open until it is told to stop. With an argument it ends at once, as
   kubeadm's health check Job expects of `pause -v`. */
#include <signal.h>
#include <unistd.h>

static void leave(int signal_number) { (void)signal_number; _exit(0); }

int main(int count, char **arguments) {
    (void)arguments;
    if (count > 1) return 0;
    signal(SIGTERM, leave);
    signal(SIGINT, leave);
    signal(SIGCHLD, SIG_IGN);
    for (;;) pause();
}
