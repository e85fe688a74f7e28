/* Bug: an input moves, and the table that points to it is not refreshed. */
#include "common.cuh"

namespace moved_track
{

constexpr int COUNT = 64;

__global__ void mix_tracks(float *out, const float *const *tracks)
{
    out[threadIdx.x] = tracks[0][threadIdx.x] + tracks[1][threadIdx.x];
}

void run()
{
    std::vector<float *> tracks = {to_device(random_values(COUNT, -1, 1)),
                                   device_zeros<float>(COUNT)};
    float **table = to_device(tracks), *out = device_zeros<float>(COUNT);
    Work step = graphed([&] { mix_tracks<<<1, COUNT, 0, stream>>>(out, table); });
    for (int frame = 0; frame < 4; frame++) {
        if (frame == 2) {
            tracks[1] = device_zeros<float>(COUNT);
            if (!replay || fixed)
                upload(table, tracks);
        }
        upload(tracks[1], random_values(COUNT, -1, 1));
        step();
        show(out, COUNT);
    }
}

} // namespace moved_track
