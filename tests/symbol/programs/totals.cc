#include "shapes.h"

#define TIMES_8(statement) statement statement statement statement statement statement statement statement

// --gc-sections leaves its lines at address zero, from where they reach over all the real code.
void unused()
{
    TIMES_8(TIMES_8(TIMES_8(sink = sink + geometry::Box<int>({sink, 1}).width;)))
}

[[gnu::noinline]] int totals(int count)
{
    const geometry::Box<int> whole[] = {{count, 3}};
    const geometry::Box<double> fractional[] = {{count / 2.0, 3}, {1.0 * sink, 1}};
    for (int i = 0; i < count; i++)
        sink = fractional[i & 1].area() > 5;
    return geometry::total(whole, sink) + static_cast<int>(geometry::total(fractional, sink));
}
