/* Measures a recorder from outside, where there may be only BusyBox. Figures go to standard error.
 *
 *   stopwatch run RECORDER...   when it began; then the CPU time of its threads, without its children
 *   stopwatch mark COMMAND...   when the command began
 *   stopwatch repeat N SECONDS COMMAND...   runs it N times, spread over at least SECONDS
 *   stopwatch link RATE         copies its input at RATE bytes a second, with a serial line's buffer
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int run(char **command)
{
    fprintf(stderr, "launched=%f\n", seconds(CLOCK_MONOTONIC));
    const pid_t pid = fork();
    if (!pid)
        _exit(execvp(command[0], command));
    siginfo_t end;
    clockid_t clock;
    if (waitid(P_PID, (id_t)pid, &end, WEXITED | WNOWAIT) != 0 || clock_getcpuclockid(pid, &clock) != 0)
        return 1;
    fprintf(stderr, "cpu=%f\n", seconds(clock));
    return end.si_status;
}

static int repeat(long count, double duration, char **command)
{
    const double start = seconds(CLOCK_MONOTONIC);
    for (long i = 0; i < count; i++) {
        const double early = start + duration * (double)i / (double)count - seconds(CLOCK_MONOTONIC);
        if (early > 0)
            usleep((useconds_t)(early * 1e6));
        const pid_t pid = fork();
        if (!pid)
            _exit(execvp(command[0], command));
        int status;
        if (waitpid(pid, &status, 0) != pid || status)
            return 1;
    }
    return 0;
}

static int copy_slowly(double rate)
{
    fcntl(STDIN_FILENO, F_SETPIPE_SZ, 4096);
    char bytes[512];
    double free_at = 0;
    for (ssize_t size; (size = read(STDIN_FILENO, bytes, sizeof bytes)) > 0;) {
        const double now = seconds(CLOCK_MONOTONIC), lateness = 0.05; /* that of waking up is made good */
        free_at = (free_at > now - lateness ? free_at : now - lateness) + (double)size / rate;
        if (free_at > now)
            usleep((useconds_t)((free_at - now) * 1e6));
        if (write(STDOUT_FILENO, bytes, (size_t)size) != size)
            return 1;
    }
    return 0;
}

int main(int count, char **words)
{
    if (count < 3)
        return 2;
    if (strcmp(words[1], "run") == 0)
        return run(words + 2);
    if (strcmp(words[1], "repeat") == 0 && count > 4)
        return repeat(strtol(words[2], NULL, 10), strtod(words[3], NULL), words + 4);
    if (strcmp(words[1], "link") == 0)
        return copy_slowly(strtod(words[2], NULL));
    fprintf(stderr, "started=%f\n", seconds(CLOCK_MONOTONIC));
    return execvp(words[2], words + 2);
}
