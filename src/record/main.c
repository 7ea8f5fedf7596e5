#include "record/program.h"
#include "record/usage.h"

int main(int argc, char **argv)
{
    return record_main("unspool-record", RECORD_EXAMPLES("unspool-record"), false, argv + (argc > 0));
}
