/* Preloaded into Wine, this shows its programs 16 CPUs. OpenBLAS then starts as many threads as on
   a desktop, and commits as much memory for them. It changes no setting of the machine. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

enum { CPUS = 16 };

long sysconf(int name) {
    if (name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF) return CPUS;
    long (*plain)(int) = dlsym(RTLD_NEXT, "sysconf");
    return plain(name);
}

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *set) {
    (void)pid;
    CPU_ZERO_S(size, set);
    for (int cpu = 0; cpu < CPUS; cpu++) CPU_SET_S(cpu, size, set);
    return 0;
}
