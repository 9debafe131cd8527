// Inlined templates, methods without linkage names, and a function inside a function.
volatile long sink;

namespace shapes
{
template <typename T> struct box {
    T side;
    __attribute__((always_inline)) T area() const
    {
        sink = side;
        return side * sink;
    }
};

namespace
{
struct ruler {
    __attribute__((always_inline)) static long measure(long side)
    {
        sink = side + 1;
        return box<long>{side}.area() + sink;
    }
};
} // namespace
} // namespace shapes

int main(int argc, char **)
{
    struct local {
        __attribute__((noinline)) static long twice(long side)
        {
            return shapes::ruler::measure(side) + shapes::ruler::measure(sink);
        }
    };
    return static_cast<int>(local::twice(argc));
}
