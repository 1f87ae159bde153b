// The draws are only plausible. The compiler's own rules say which are legal,
// so a rule that allows too much shows as a wrong result or a failed pass.

#include "test/device/harness/RandomSchedule.h"

#include "compiler/program/Program.h"
#include "hetero/Error.h"
#include "test/device/harness/Mlir.h"

#include <map>

namespace hetero::test {
namespace {

class ScheduleDraw {
public:
  ScheduleDraw(Dice &dice, const runtime::TargetInfo &target)
      : dice(dice), isHost(target.name == "host"),
        isCpu(isHost || target.name == "spirv-cpu"),
        hasWgmma(target.name == "sm_90a" && !target.throughOpenCL) {
    hasMatrices = target.name == "vulkan";
    if (target.name.starts_with("sm_") && !target.throughOpenCL)
      capability = std::stoi(target.name.substr(std::size("sm_") - 1));
  }

  std::string forProduct(const Types &types) && {
    bool hasTensorCores =
        (capability >= 80 || hasMatrices) &&
        (types.a != F32 || types.precision != Gemm::Precision::Exact);
    if (drawsSimd())
      drawSimd();
    else if (!hasTensorCores || dice.oneIn(5))
      drawFma();
    else
      drawTensorCores(types);
    set("swap", dice.oneIn(4));
    set("split_k", dice.oneOf({1, 1, 1, 2, 5}));
    set("group", dice.oneOf({1, 2, 3, 8}));
    return finish();
  }

  std::string forMap() && {
    int lanes = dice.oneOf({1, 2, 4, 8, 16});
    setTile({dice.oneOf({1, 2, 8}), dice.oneOf({1, 3, 16})},
            {dice.oneOf({1, 2, 3}), lanes * dice.oneOf({1, 2})}, 1);
    set("vector", lanes);
    if (drawsSimd())
      fields["instruction"] = "simd";
    return finish();
  }

  std::string forRows() && {
    int lanes = dice.oneOf({1, 2, 4, 8, 16});
    bool swaps = dice.oneIn(3);
    std::array workers = {dice.oneOf({1, 2, 8}), dice.oneOf({1, 4, 32, 64})};
    if (swaps && dice.oneIn(2))
      std::swap(workers[0], workers[1]);
    setTile(workers, {dice.oneOf({1, 2, 3}), lanes * dice.oneOf({1, 2, 5})}, 1);
    set("vector", lanes);
    set("swap", swaps);
    set("split_k", dice.oneOf({1, 1, 2, 5}));
    if (drawsSimd())
      fields["instruction"] = "simd";
    return finish();
  }

private:
  bool drawsSimd() { return isHost || (isCpu && dice.oneIn(2)); }

  void drawSimd() {
    int lanes = dice.oneOf({1, 2, 4, 8, 16});
    std::array workers = {dice.oneOf({1, 2, 5}), dice.oneOf({1, 2, 3})};
    std::array share = {dice.oneOf({1, 3, 6}), lanes * dice.oneOf({1, 2})};
    // With fewer columns than lanes, vectors run along K.
    if (lanes > 1 && dice.oneIn(3))
      share[1] = std::min(lanes - 1, dice.oneOf({1, 1, 2, 4}));
    setTile(workers, share, dice.oneOf({1, 7, 16, 100}));
    fields["instruction"] = "simd";
    set("vector", lanes);
    set("promote", !dice.oneIn(3));
  }

  void drawFma() {
    std::array workers = {dice.oneOf({1, 4, 8}), dice.oneOf({1, 3, 8, 16})};
    std::array share = {dice.oneOf({1, 2, 4}), dice.oneOf({1, 3, 4, 8})};
    setTile(workers, share, dice.oneOf({1, 3, 4, 8, 16}));
    set("vector", dice.oneOf({1, 2, 4, 8}));
    if (!dice.oneIn(3))
      drawCopies(/*likesAsync=*/false);
  }

  void drawTensorCores(const Types &types) {
    bool splits = types.precision == Gemm::Precision::F32x || types.a == I32;
    int64_t bytes = splits ? (types.a == I32 ? 1 : 2) : bytesOf(types.a);
    int64_t depth = dice.oneOf({32, 64, 96, 128, 256}) / bytes;
    if (hasWgmma && types.a != F64 && !dice.oneIn(3)) {
      fields["instruction"] = "wgmma";
      setTile({dice.oneOf({1, 2}), dice.oneOf({1, 1, 2})},
              {dice.oneOf({64, 64, 128}),
               dice.oneOf({8, 16, 24, 32, 48, 64, 96, 128})},
              depth);
    } else {
      fields["instruction"] = hasMatrices ? "coop_matrix" : "mma_sync";
      setTile({dice.oneOf({1, 2, 3}), dice.oneOf({1, 2, 4})},
              {dice.oneOf({16, 32, 48}), dice.oneOf({16, 32, 64})}, depth);
    }
    drawCopies(/*likesAsync=*/true);
    set("vector", dice.oneOf({1, 4, 16, 16}));
    set("split_precision", splits);
    set("flush", dice.oneIn(3));
    set("staging", hasMatrices ? 0 : dice.oneOf({0, 0, 1, 2}));
  }

  void drawCopies(bool likesAsync) {
    set("promote", true);
    if (capability < 80 || dice.oneIn(likesAsync ? 4 : 2)) {
      set("stages", dice.between(1, 2));
      return;
    }
    set("pack", true);
    set("stages", dice.between(2, 5));
    bool usesTma = hasWgmma && !dice.oneIn(3);
    fields["copy"] = usesTma ? "tma" : "cp_async";
    if (!usesTma)
      return;
    fields["cluster"] =
        dice.oneOf({"[1, 1]", "[1, 1]", "[2, 1]", "[1, 2]", "[2, 2]"});
    if (!dice.oneIn(4)) {
      set("specialize", true);
      set("teams", dice.oneOf({1, 1, 2}));
    }
  }

  void setTile(std::array<int, 2> workers, std::array<int, 2> share,
               int64_t depth) {
    using std::to_string;
    fields["tile"] =
        "[" +
        join({to_string(workers[0] * share[0]),
              to_string(workers[1] * share[1]), to_string(depth)}) +
        "]";
    fields["workers"] =
        "[" + join({to_string(workers[0]), to_string(workers[1])}) + "]";
  }

  template <typename T>
  void set(const char *field, T value) {
    if constexpr (std::is_same_v<T, bool>)
      fields[field] = value ? "true" : "false";
    else
      fields[field] = std::to_string(value);
  }

  std::string finish() {
    set("resident", dice.oneOf({0, 0, 1, 2}));
    set("overlap", capability >= 90 && dice.oneIn(2));
    std::vector<std::string> parts;
    parts.reserve(fields.size());
    for (const auto &[field, value] : fields)
      parts.push_back(field + " = " + value);
    return join(parts);
  }

  Dice &dice;
  bool isHost, isCpu, hasWgmma;
  bool hasMatrices = false;
  int capability = 0;
  std::map<std::string, std::string> fields;
};

} // namespace

std::string drawSchedules(Dice &dice, const TestProgram &program,
                          const Types &types,
                          const runtime::TargetInfo &target) {
  constexpr int kTriesForProducts = 12, kTries = 16;
  auto parsed = compiler::Program::parse(program.mlir);
  runtime::Guard guard = guardOf(program, parsed.signature());
  std::vector<std::string> schedules = parsed.schedules(target, guard);
  auto areAccepted = [&] {
    try {
      (void)parsed.schedule(target, guard, {.schedule = join(schedules, "; ")});
      return true;
    } catch (const Error &error) {
      if (std::string_view(error.what()).find("impossible schedule") ==
          std::string_view::npos)
        throw;
      return false;
    }
  };
  bool hasRows = program.mlir.find("\"reduction\"") != std::string::npos;
  // Only its refusals tell that an op is a map. A product takes those too.
  for (std::string &schedule : schedules) {
    std::string usual = schedule;
    for (int tries = 0; tries <= kTries; ++tries) {
      ScheduleDraw draw(dice, target);
      schedule = tries < kTriesForProducts && hasRows
                     ? std::move(draw).forRows()
                 : tries < kTriesForProducts ? std::move(draw).forProduct(types)
                 : tries < kTries            ? std::move(draw).forMap()
                                             : usual;
      if (areAccepted())
        break;
    }
  }
  return join(schedules, "; ");
}

} // namespace hetero::test
