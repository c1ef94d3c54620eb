// Stands in for the vendor's header under g++: an AXI-Stream beat and the side channels in use.
#pragma once

#include <cstddef>

namespace hls {

template <class T, std::size_t USER, std::size_t ID, std::size_t DEST>
struct axis {
    T data;
    int keep, strb;
    bool last;
};

}  // namespace hls
