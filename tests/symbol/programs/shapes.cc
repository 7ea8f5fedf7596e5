#include "shapes.h"

volatile int sink;

namespace outer
{
namespace
{
struct Hidden {
    ALWAYS_INLINE static int twice(int value)
    {
        sink = 3;
        return geometry::Box<int>{value, 2}.area();
    }
};
} // namespace

ALWAYS_INLINE static int scaled(int value)
{
    const auto add = [value](int other) __attribute__((always_inline))
    {
        sink = 4;
        return Hidden::twice(value + other);
    };
    return add(sink) + add(5);
}
} // namespace outer

int main(int count, char **)
{
    const geometry::Box<int> boxes[] = {{count, 2}, {sink, count}};
    return geometry::total(boxes, sink) + outer::scaled(count) + totals(count);
}
