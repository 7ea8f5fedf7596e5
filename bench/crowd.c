/* A workload of many short processes, or of many mappings in one:  crowd processes|mappings COUNT */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static int map_and_work(int descriptor)
{
    for (volatile int i = 0; i < 20000; i++)
        ;
    return mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, descriptor, 0) == MAP_FAILED;
}

static int do_so_in_a_child(int descriptor)
{
    const pid_t child = fork();
    if (child == 0)
        _exit(map_and_work(descriptor));
    int status;
    return child < 0 || waitpid(child, &status, 0) != child || status != 0;
}

int main(int argc, char **argv)
{
    const int descriptor = open(argv[0], O_RDONLY | O_CLOEXEC);
    if (argc != 3 || descriptor < 0)
        return 2;
    int (*step)(int) = strcmp(argv[1], "processes") == 0 ? do_so_in_a_child : map_and_work;
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
        if (step(descriptor))
            return 1;
    return 0;
}
