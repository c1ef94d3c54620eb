// Declarations that stand in for the vendor's header while linting.
#pragma once

namespace hls {

template <class T, int DEPTH = 0>
class stream;

template <class T>
class stream<T, 0> {
  public:
    stream();
    stream(const char *name);
    T read();
    void read(T &value);
    bool read_nb(T &value);
    void operator>>(T &value);
    void write(const T &value);
    bool write_nb(const T &value);
    void operator<<(const T &value);
    bool empty() const;
    bool full() const;
    unsigned size() const;
};

template <class T, int DEPTH>
class stream : public stream<T, 0> {
  public:
    stream();
    stream(const char *name);
};

}  // namespace hls
