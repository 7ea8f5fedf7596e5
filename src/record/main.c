#include "record/program.h"

int main(int argc, char **argv)
{
    return record_main("unspool-record", argc, argv);
}
