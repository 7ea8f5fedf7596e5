#include "shapes.h"

#ifdef __x86_64__
// --gc-sections leaves its lines at address zero, from where they reach over all the real code.
void unused();
void unused()
{
    __asm__ volatile(".space 0x1000");
#pragma GCC unroll 64
    for (int i = 0; i < 64; i++) {
        __asm__ volatile(".space 12");
        sink = i;
    }
}
#endif

[[gnu::noinline]] int totals(int count)
{
    const geometry::Box<int> whole[] = {{count, 3}};
    const geometry::Box<double> fractional[] = {{count / 2.0, 3}, {1.0 * sink, 1}};
    for (int i = 0; i < count; i++)
        sink = fractional[i & 1].area() > 5;
    return geometry::total(whole, sink) + static_cast<int>(geometry::total(fractional, sink));
}
