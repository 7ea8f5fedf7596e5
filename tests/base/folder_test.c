/* Listing a folder, through a readdir() of the test's own. */
#include "support/unit.h"

#include "base/folder.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

static int entries_left, final_error;

struct dirent *readdir(DIR *folder) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    static struct dirent entry = {.d_name = "entry"};
    (void)folder;
    if (entries_left-- > 0) {
        errno = EAGAIN; /* a call that succeeds may leave anything there */
        return &entry;
    }
    if (final_error)
        errno = final_error;
    return NULL;
}

TEST(the_end_is_no_error)
{
    struct folder_listing listing;
    entries_left = 2;
    final_error = 0;
    assert_true(folder_list("/", strcmp, &listing));
    assert_int_equal(listing.paths.count, 2);
    folder_listing_deinit(&listing);
}

TEST(an_error_is_not_the_end)
{
    struct folder_listing listing;
    entries_left = 2;
    final_error = EIO;
    assert_false(folder_list("/", strcmp, &listing));
    assert_int_equal(errno, EIO);
    assert_int_equal(listing.paths.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_end_is_no_error),
                                       cmocka_unit_test(an_error_is_not_the_end)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
