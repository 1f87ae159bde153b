// Times the nest of nest.c beside the naive CUDA kernel, both with their copies
// from and to ordinary host memory. docs/hetero-cc.md has the commands.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <vector>

extern "C" void multiply(int n, const int *a, const int *b, int *c);

constexpr int kSide = 2048, kCells = kSide * kSide, kRounds = 15;
constexpr std::size_t kBytes = kCells * sizeof(int);

__global__ void naive(const int *a, const int *b, int *c) {
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  int column = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
  for (int k = 0; k < kSide; ++k)
    sum += a[row * kSide + k] * b[k * kSide + column];
  c[row * kSide + column] = sum;
}

template <typename Work>
double medianMilliseconds(Work work) {
  std::vector<double> times;
  for (int round = 0; round < kRounds; ++round) {
    auto start = std::chrono::steady_clock::now();
    work();
    std::chrono::duration<double, std::milli> time =
        std::chrono::steady_clock::now() - start;
    times.push_back(time.count());
  }
  std::sort(times.begin(), times.end());
  return times[kRounds / 2];
}

int main() {
  std::vector<int> a(kCells), b(kCells), ours(kCells), theirs(kCells);
  std::mt19937 random;
  for (std::vector<int> *matrix : {&a, &b})
    for (int &cell : *matrix)
      cell = static_cast<int>(random() % 1001) - 500;
  int *memory = nullptr;
  cudaMalloc(&memory, 3 * kBytes);
  auto onGpu = [&](bool runsKernel) {
    cudaMemcpy(memory, a.data(), kBytes, cudaMemcpyHostToDevice);
    cudaMemcpy(memory + kCells, b.data(), kBytes, cudaMemcpyHostToDevice);
    if (runsKernel)
      naive<<<dim3(kSide / 16, kSide / 16), dim3(16, 16)>>>(
          memory, memory + kCells, memory + 2 * kCells);
    cudaMemcpy(theirs.data(), memory + 2 * kCells, kBytes,
               cudaMemcpyDeviceToHost);
  };
  double copies = medianMilliseconds([&] { onGpu(false); });
  double plain = medianMilliseconds([&] { onGpu(true); });
  double nest = medianMilliseconds(
      [&] { multiply(kSide, a.data(), b.data(), ours.data()); });
  std::printf("copies alone %.2f ms, naive %.2f ms, nest %.2f ms: %.2fx, %s\n",
              copies, plain, nest, plain / nest,
              ours == theirs ? "exact" : "WRONG");
  return ours == theirs ? 0 : 1;
}
