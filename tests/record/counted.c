/* Does known numbers of things, each in a function of its own. With an argument, a child does them. */
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline)) static void

enum {
    PAGES = 60,
    STORES = 30,
    CALLS = 20,
};

volatile long watched;

APART touch_pages(volatile char *pages, long page_size)
{
    for (int i = 0; i < PAGES; i++)
        pages[i * page_size] = 1;
}

APART store(void)
{
    for (int i = 0; i < STORES; i++)
        watched = i;
}

APART close_in_vain(void)
{
    for (long i = 0; i < CALLS; i++)
        syscall(SYS_close, 1000 + i);
}

int main(int count, char **arguments)
{
    (void)arguments;
    if (count > 1 && fork())
        return wait(NULL) < 0;
    const long page_size = sysconf(_SC_PAGESIZE);
    touch_pages(mmap(NULL, (size_t)(PAGES * page_size), PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                page_size);
    store();
    close_in_vain();
    return 0;
}
