// A nest in a header, whose pragma comes from a macro.

#define PARALLEL _Pragma("omp parallel for collapse(2)")

struct Layer {
  int side;
  float slope;

  void apply(const float *x, const float *w, float *y) const {
    // offloaded, 1 launch
    PARALLEL
    for (int i = 0; i < side; ++i)
      for (int j = 0; j < side; ++j) {
        float sum = 0;
        for (int k = 0; k < side; ++k)
          sum += x[i * side + k] * w[j * side + k];
        y[i * side + j] = sum > 0 ? sum : slope * sum;
      }
  }
};
