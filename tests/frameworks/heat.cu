/* The kernels of cuda_core.py: heat spreads along a rod, from a source at one cell. */

extern "C" __attribute__((global)) void heat(float *rod, const float *power, int cell)
{
    rod[cell] += *power;
}

extern "C" __attribute__((global)) void diffuse(float *next, const float *rod, int cells)
{
    int i = __nvvm_read_ptx_sreg_tid_x();
    float left = rod[i ? i - 1 : i], right = rod[i + 1 < cells ? i + 1 : i];

    next[i] = 0.5f * rod[i] + 0.25f * (left + right);
}
