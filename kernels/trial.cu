/* kernels/trial.cu: the model that `phasediff doctor` runs, on one block. */
#include "kernels/device.cuh"

KERNEL void trial_shift(float *out, const float *in)
{
    uint32_t i = __nvvm_read_ptx_sreg_tid_x();

    out[i] = in[i] + 1.0F;
}

KERNEL void trial_scale(float *out, const float *in, float factor)
{
    uint32_t i = __nvvm_read_ptx_sreg_tid_x();

    out[i] = in[i] * factor;
}
