/* Starts threads one by one. When standard input ends, each takes exactly PAGES faults in touch_pages(). */
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    THREADS = 60,
    PAGES = 20,
};

__attribute__((noinline)) void touch_pages(volatile char *memory, int count, long page_size);

void touch_pages(volatile char *memory, int count, long page_size)
{
    for (int page = 0; page < count; page++)
        memory[page * page_size] = 1;
}

static void *work(void *unused)
{
    const long page_size = sysconf(_SC_PAGESIZE);
    char *memory =
        mmap(NULL, (size_t)(PAGES * page_size), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, (size_t)(PAGES * page_size), MADV_NOHUGEPAGE);
    char byte;
    if (read(STDIN_FILENO, &byte, 1) == 0)
        touch_pages(memory, PAGES, page_size);
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        pthread_create(&threads[i], NULL, work, NULL);
        usleep(10000);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
