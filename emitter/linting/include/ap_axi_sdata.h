// Declarations that stand in for the vendor's header while linting.
#pragma once

#include <ap_int.h>

#include <cstddef>

namespace hls {

template <class T, std::size_t USER = 0, std::size_t ID = 0, std::size_t DEST = 0>
struct axis {
    T data;
    ap_uint<sizeof(T)> keep, strb;
    ap_uint<1> last;
    ap_uint<USER ? USER : 1> user;
    ap_uint<ID ? ID : 1> id;
    ap_uint<DEST ? DEST : 1> dest;
};

}  // namespace hls

template <int W, std::size_t USER, std::size_t ID, std::size_t DEST>
using ap_axis = hls::axis<ap_int<W>, USER, ID, DEST>;
template <int W, std::size_t USER, std::size_t ID, std::size_t DEST>
using ap_axiu = hls::axis<ap_uint<W>, USER, ID, DEST>;
