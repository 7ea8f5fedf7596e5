/* Spins in a child, sleeps, and spins again. */
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) static void leaf(void)
{
    for (volatile long i = 0; i < 8000000; i++)
        continue;
}

int main(void)
{
    if (fork() == 0) {
        leaf();
        _exit(0);
    }
    wait(NULL);
    leaf();
    return 0;
}
