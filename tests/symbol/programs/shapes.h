// With shapes.cc and totals.cc: a program that is quick to build and has each kind of scope. It is never run.
#pragma once

extern "C" [[noreturn, gnu::cold]] void abort() noexcept;
extern volatile int sink;

#define ALWAYS_INLINE [[gnu::always_inline]] inline

namespace geometry
{
template <typename T> struct Box {
    T width, height;

    ALWAYS_INLINE T area() const
    {
        sink = 1;
        if (width < 0) {
            sink = 2;
            abort();
        }
        return width * height;
    }
};

// Both units have a copy, and the linker keeps one.
template <typename T> [[gnu::noinline]] T total(const Box<T> *boxes, int count)
{
    T sum = 0;
    for (int i = 0; i < count; i++)
        sum += boxes[i].area();
    return sum;
}
} // namespace geometry

int totals(int count);
