/* C++: exceptions through cleanups, thunks, and templates. */
#include "program.h"

#include <algorithm>
#include <string>
#include <vector>

namespace
{

volatile long sink;

FUNCTION void note(long x) noexcept
{
    sink = x;
}

class Guard
{
    long value;

  public:
    explicit Guard(long x) : value(x)
    {
    }
    ~Guard()
    {
        note(value);
    }
};

class Named
{
    std::string name = "a name too long to be kept in place";

  public:
    virtual ~Named() = default;
    long length() const
    {
        return static_cast<long>(name.size());
    }
};

struct Task {
    virtual ~Task() = default;
    virtual long run(long x) = 0;
};

/* A call through its second base passes a thunk. */
struct Thrower : Named, Task {
    long run(long x) override
    {
        const Guard guard{x};
        if (x > 1)
            throw x; // NOLINT(misc-throw-by-value-catch-by-reference,cert-err09-cpp,cert-err61-cpp)
        return x + length();
    }
};

FUNCTION long catches(Task *task, long x)
{
    HIDE(task);
    try {
        return task->run(x) + 1;
    } catch (const long &thrown) {
        note(thrown);
        return 0;
    }
}

FUNCTION long sorts(long count)
{
    std::vector<long> values;
    for (long i = 0; i < count; i++)
        values.push_back(i * 7 % 5); // NOLINT(performance-inefficient-vector-operation)
    std::sort(values.begin(), values.end(), [](long a, long b) { return note(a), a > b; });
    return values[0];
}

} // namespace

int main()
{
    Thrower thrower;
    for (long x = 1; x < 3; x++)
        sink = catches(&thrower, x);
    sink = sorts(sink + 6);
}
