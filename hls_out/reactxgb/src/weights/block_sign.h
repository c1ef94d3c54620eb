// Written by hls-emitter 0.1.0.
#pragma once

#include "../kernels/types.h"

alignas(64) static const int32_t block_sign_threshold[8][1] = {
    {-311296},
    {258048},
    {-143360},
    {-405504},
    {520192},
    {475136},
    {-417792},
    {-184320},
};
