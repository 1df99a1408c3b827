#include "scale.cuh"
__device__ float twice(float x) { return 2 * x; }
__global__ void __launch_bounds__(256) scale(float *all) { all[0] = twice(all[0]); }
void run(float *all) { scale<<<1, 256>>>(all); }
