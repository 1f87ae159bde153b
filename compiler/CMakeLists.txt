# The commands link these too.
hetero_compiler_library(hetero_source_checks
  source/BinaryFiles.cpp
  source/Nesting.cpp)
hetero_support_library(hetero_write_whole support/WriteWhole.cpp)

# Objects, since the library exports nothing that comes from an archive.
add_library(hetero_jit OBJECT
  aot/Aot.cpp
  aot/Classes.cpp
  aot/Targets.cpp
  builder/Accumulation.cpp
  builder/Attention.cpp
  builder/BuildModule.cpp
  builder/Complex.cpp
  builder/Dim.cpp
  builder/Elementwise.cpp
  builder/EmissionPlan.cpp
  builder/EmitExpr.cpp
  builder/EmitProducts.cpp
  builder/EmitTensors.cpp
  builder/ExpandGemm.cpp
  builder/Expr.cpp
  builder/ExprNode.cpp
  builder/Products.cpp
  builder/ProgramBuilder.cpp
  builder/ProgramEmitter.cpp
  builder/Quantize.cpp
  builder/Reductions.cpp
  builder/Views.cpp
  builder/WeightFormats.cpp
  cache/KernelCache.cpp
  cache/Key.cpp
  cache/PrivateFolder.cpp
  cache/Store.cpp
  isolate/Helper.cpp
  isolate/Isolate.cpp
  jit/Jit.cpp
  jit/ProgramKernel.cpp
  program/HeadSizes.cpp
  program/HoistConstants.cpp
  program/LaunchRules.cpp
  program/Lower.cpp
  program/PoolConstants.cpp
  program/Program.cpp
  program/ReadLaunches.cpp
  program/ReadProgram.cpp
  program/Resume.cpp
  program/RunPasses.cpp
  program/Specialize.cpp
  records/RecordFormat.cpp
  records/RecordedSigns.cpp
  records/Records.cpp
  source/CheckLimits.cpp
  source/OtherForms.cpp
  source/Plugins.cpp
  source/Session.cpp
  source/Source.cpp
  source/TransformScripts.cpp
  support/Parallel.cpp)
hetero_uses_mlir(hetero_jit)
target_link_libraries(hetero_jit PUBLIC hetero_frontend hetero_llvm
  hetero_pipelines hetero_planning hetero_source_checks hetero_write_whole)
set_target_properties(hetero_jit PROPERTIES CXX_VISIBILITY_PRESET hidden)
set_property(SOURCE records/Records.cpp records/RecordFormat.cpp PROPERTY
  COMPILE_DEFINITIONS HETERO_VERSION="${PROJECT_VERSION}")

# The compiler, with its own copy of MLIR, which nobody else can see. check/ and
# explore/ add their objects to it.
hetero_shared_library(hetero hetero ${HETERO_EXPORTS})
target_sources(hetero PRIVATE KeepStatics.cpp)
target_link_libraries(hetero
  PUBLIC hetero-runtime PRIVATE hetero_jit hetero_mlir_static)
target_link_options(hetero PRIVATE
  LINKER:--wrap=__cxa_atexit LINKER:--wrap=__cxa_thread_atexit
  # The library is also the helper program of isolate/Isolate.h.
  LINKER:--entry=heteroHelperEntry
  # This hash of the whole library is part of every key in the cache.
  LINKER:--build-id=sha1)
