/* The recorder's cache of the build-ids of mapped files. */
#include "support/unit.h"

#include "record/capture/file_ids.h"
#include "record/system/shortages.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

TEST(a_failure_to_open_is_not_remembered)
{
    struct stat status;
    struct rlimit usual;
    assert_int_equal(stat("/proc/self/exe", &status), 0);
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    const struct task_mapping mapping = {.inode = status.st_ino, .path = span_of_string("/proc/self/exe")};
    const uint32_t tid = (uint32_t)getpid();
    struct file_ids cache = {0};
    shortages_start_noting();

    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max});
    const struct build_id starved = file_ids_find(&cache, tid, &mapping);
    setrlimit(RLIMIT_NOFILE, &usual);
    assert_int_equal(starved.size, 0);
    assert_int_not_equal(file_ids_find(&cache, tid, &mapping).size, 0);
    file_ids_deinit(&cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_failure_to_open_is_not_remembered)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
