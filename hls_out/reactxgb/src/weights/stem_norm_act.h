// Written by hls-emitter 0.1.0.
#pragma once

#include "../kernels/types.h"

alignas(64) static const int32_t stem_norm_act_bias[8][1] = {
    {-167680},
    {418048},
    {-184064},
    {123136},
    {291072},
    {381184},
    {332032},
    {143616},
};
