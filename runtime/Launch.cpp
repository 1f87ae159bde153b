// `Queue::launch`: check, pick the variant, find a workspace, plan the tasks.

#include "runtime/Call.h"
#include "runtime/Errors.h"
#include "runtime/Handles.h"
#include "runtime/Program.h"

namespace hetero {

using namespace runtime;

namespace {

class Launcher {
public:
  Launcher(QueueState &queue, Program &program, Call &call,
           const LaunchOptions &options)
      : queue(queue), program(program), call(call), state(call.state),
        options(options) {}

  Event launch() {
    if (options.workspace)
      checkWorkspace(*options.workspace);
    if (!call.hasNothingToDo())
      chooseVariant();
    Submission submission(queue, options.after);
    if (executable)
      placeArguments(submission);
    std::shared_ptr<Timing> timing = planKernels(submission);
    if (executable)
      finishOutputs(submission);
    return submission.end(std::move(timing));
  }

private:
  void checkWorkspace(const Buffer &buffer) const {
    Handles::impl(buffer)->requireOn(*queue.backend());
    Handles::impl(buffer)->requireUnmapped();
    Region region = regionOf(buffer);
    if (region.origin().byte % kAllocationAlignment != 0)
      refuse("a workspace must be aligned to ", kAllocationAlignment, " bytes");
    for (std::size_t index = 0; index < state.views.size(); ++index)
      if (state.views[index] && state.views[index]->region.overlaps(region))
        refuse("the workspace overlaps ", call.describe(index));
  }

  /// Throws OutOfMemory if the variant's temporaries find no room.
  void useVariant() {
    executable = &program.executableFor(state.guard);
    workspaceBytes = executable->plan(state.dispatch);
    if (workspaceBytes == 0)
      return;
    if (!options.workspace) {
      ownWorkspace = queue.workspace(workspaceBytes);
      return executable->bindWorkspace(state.dispatch, *ownWorkspace, 0);
    }
    const Buffer &buffer = *options.workspace;
    if (buffer.bytes() < workspaceBytes)
      fail(Error::Code::OutOfMemory, program.signature.name,
           " needs a workspace of ", workspaceBytes, " bytes, but was given ",
           buffer.bytes());
    executable->bindWorkspace(state.dispatch, *Handles::impl(buffer)->memory,
                              Handles::start(buffer));
  }

  void chooseVariant() {
    try {
      useVariant();
    } catch (const Error &error) {
      if (error.code() != Error::Code::OutOfMemory)
        throw;
      state.guard.mayUseWorkspace = false;
      useVariant();
    }
  }

  void placeArguments(Submission &submission) {
    state.placements.resize(state.views.size());
    for (std::size_t index = 0; index < state.views.size(); ++index) {
      const View *view = state.views[index];
      Placement &placement = state.placements[index];
      if (view && !view->region.isEmpty())
        placement =
            view->storage->place(submission, *view, call.accessOf(index));
      else
        placement = {};
      placement.bind(state.dispatch.bindings[index]);
    }
  }

  std::shared_ptr<Timing> planKernels(Submission &submission) {
    Task &task = submission.task();
    if (options.timed)
      task.timing = std::make_shared<Timing>(Timing{.position = task.position});
    if (executable) {
      for (std::size_t index = 0; index < state.views.size(); ++index)
        if (const Placement &placement = state.placements[index]; placement.log)
          submission.use(*placement.log, placement.region,
                         call.accessOf(index));
      if (options.workspace && workspaceBytes != 0)
        submission.use(Handles::impl(*options.workspace)->log(),
                       regionOf(*options.workspace), Access::Write);
      submission.use(executable->uses(), Executable::code(), Access::Read);
      task.dispatch = state.dispatch;
      task.executable = executable;
    }
    submission.commit();
    return task.timing;
  }

  void finishOutputs(Submission &submission) {
    for (std::size_t index = program.signature.inputs.size();
         index < state.views.size(); ++index)
      if (const Placement &placement = state.placements[index]; placement.log)
        state.views[index]->storage->written(submission, *state.views[index],
                                             placement);
  }

  QueueState &queue;
  Program &program;
  Call &call;
  Call::State &state;
  const LaunchOptions &options;
  Executable *executable = nullptr;
  std::size_t workspaceBytes = 0;
  std::shared_ptr<Memory> ownWorkspace;
};

} // namespace

Event Queue::launch(const Kernel &kernel, List<Input> inputs,
                    List<Tensor> outputs, const LaunchOptions &options) const {
  Program &program = *Handles::impl(kernel);
  if (program.backend != impl->backend())
    refuse(program.signature.name, " was compiled for ",
           program.backend->info.name, ", but the queue is on ",
           impl->backend()->info.name);
  Call call(program.signature, *program.backend, inputs, outputs);
  return Launcher(*impl, program, call, options).launch();
}

} // namespace hetero
