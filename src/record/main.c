#include "base/file.h"
#include "record/program.h"
#include "record/usage.h"

int main(int argc, char **argv)
{
    file_reserve_standard();
    const struct record_program program = {.name = "unspool-record",
                                           .examples = RECORD_EXAMPLES("unspool-record")};
    return record_main(&program, argv + (argc > 0));
}
