// Written by hls-emitter 0.1.0.
#pragma once

#include "../kernels/types.h"

alignas(64) static const int16_t block_act_scale[8][1] = {
    {112},
    {-8},
    {-324},
    {308},
    {-280},
    {140},
    {364},
    {-512},
};

alignas(64) static const int8_t block_act_slope[8][1] = {
    {-1},
    {48},
    {63},
    {44},
    {6},
    {-66},
    {84},
    {-56},
};
