// `Queue::launch`: check, pick the variant, find a workspace, plan the tasks.

#include "runtime/launch/Call.h"
#include "runtime/launch/KernelState.h"
#include "runtime/launch/Trace.h"
#include "runtime/support/Errors.h"
#include "runtime/support/Handles.h"

namespace hetero {

using namespace runtime;

namespace {

class Launcher {
public:
  Launcher(QueueState &queue, const std::shared_ptr<KernelState> &program,
           Call &call, const LaunchOptions &options)
      : queue(queue), program(program), call(call), state(call.state),
        options(options) {}

  Event launch() {
    plan = state.plans.find(program, state.dispatch.bindings);
    if (!plan)
      call.checkShapes();
    call.checkOutputs();
    if (options.workspace)
      checkWorkspace(*options.workspace);
    if (plan || !call.hasNothingToDo())
      chooseVariant();
    traceLaunch(program->signature, *program->backend, call);
    // A graph may be replayed at any time, so its assertions go unread.
    asserts = plan && !plan->executable->variant.assertions.empty() &&
              !queue.stream().isCapturing();
    if (asserts)
      queue.progress()->collectAssertions();
    Submission submission(queue, options.after);
    if (plan)
      placeArguments(submission);
    std::shared_ptr<Timing> timing = planKernels(submission);
    if (plan)
      finishOutputs(submission);
    Event event = submission.end(std::move(timing));
    // The caller waits for its own stream in ways that Hetero cannot see.
    if (asserts && queue.wrapped)
      queue.progress()->reportAssertions();
    return event;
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

  void makePlan(bool mayUseWorkspace) {
    call.classify();
    state.guard.mayUseWorkspace = mayUseWorkspace;
    PreparedLaunch &made = state.newPlan;
    made.executable = &program->executableFor(state.guard, state.slices);
    made.dispatch = state.dispatch;
    made.workspaceBytes = made.executable->plan(made.dispatch, state.slices);
    plan = &made;
  }

  /// Throws OutOfMemory if the plan's temporaries find no room.
  void findWorkspace() {
    if (plan->workspaceBytes == 0)
      return;
    if (!options.workspace)
      ownWorkspace = queue.workspace(plan->workspaceBytes);
    else if (options.workspace->bytes() < plan->workspaceBytes)
      fail(Error::Code::OutOfMemory, program->signature.name,
           " needs a workspace of ", plan->workspaceBytes,
           " bytes, but was given ", options.workspace->bytes());
  }

  void chooseVariant() {
    try {
      if (!plan) {
        state.unclassified = state.dispatch.bindings;
        makePlan(/*mayUseWorkspace=*/true);
        if (!plan->executable->plansReadScalars)
          state.plans.add(program, state.unclassified, *plan);
      }
      findWorkspace();
    } catch (const Error &error) {
      if (error.code() != Error::Code::OutOfMemory)
        throw;
      makePlan(/*mayUseWorkspace=*/false);
      findWorkspace();
    }
  }

  void placeArguments(Submission &submission) {
    state.placements.resize(state.views.size());
    for (std::size_t index = 0; index < state.views.size(); ++index) {
      const View *view = state.views[index];
      if (view && !view->region.isEmpty() && !plan->executable->ignores(index))
        state.placements[index] =
            view->storage->place(submission, *view, call.accessOf(index));
      else
        state.placements[index] = {};
    }
  }

  void bindArguments(Submission &submission, Dispatch &dispatch) {
    for (std::size_t index = 0; index < state.views.size(); ++index) {
      const Placement &placement = state.placements[index];
      placement.bind(dispatch.bindings[index]);
      dispatch.bindings[index].scalar = state.dispatch.bindings[index].scalar;
      if (placement.log)
        submission.use(*placement.log, placement.region, call.accessOf(index));
    }
  }

  void bindWorkspace(Submission &submission, Dispatch &dispatch) {
    if (!options.workspace)
      return plan->executable->bindWorkspace(dispatch, *ownWorkspace, 0);
    const Buffer &buffer = *options.workspace;
    Allocation &allocation = *Handles::impl(buffer);
    plan->executable->bindWorkspace(dispatch, *allocation.memory,
                                    Handles::start(buffer));
    submission.use(allocation.log(), regionOf(buffer), AccessMode::Write);
  }

  void bindVerdicts(Task &task) {
    const Executable &executable = *plan->executable;
    watchAssertions(queue.progress());
    for (const ElementAssertion &assertion : executable.variant.assertions)
      executable.bindVerdict(task.dispatch, assertion,
                             queue.progress()->verdicts.expect(
                                 *queue.backend(), task.position,
                                 program->signature.name, assertion));
  }

  std::shared_ptr<Timing> planKernels(Submission &submission) {
    Task &task = submission.task();
    if (options.timed)
      task.timing = std::make_shared<Timing>(Timing{.position = task.position});
    if (plan) {
      task.dispatch = plan->dispatch;
      bindArguments(submission, task.dispatch);
      if (plan->workspaceBytes != 0)
        bindWorkspace(submission, task.dispatch);
      if (asserts)
        bindVerdicts(task);
      plan->executable->bindViews(task.dispatch);
      submission.use(plan->executable->uses(), Executable::code(),
                     AccessMode::Read);
      task.executable = plan->executable;
    }
    submission.commit();
    return task.timing;
  }

  void finishOutputs(Submission &submission) {
    for (std::size_t index = program->signature.inputs.size();
         index < state.views.size(); ++index)
      if (const Placement &placement = state.placements[index]; placement.log)
        state.views[index]->storage->written(submission, *state.views[index],
                                             placement);
  }

  QueueState &queue;
  const std::shared_ptr<KernelState> &program;
  Call &call;
  Call::State &state;
  const LaunchOptions &options;
  const PreparedLaunch *plan =
      nullptr; ///< Stays null if there is nothing to do.
  std::shared_ptr<Memory> ownWorkspace;
  bool asserts = false;
};

} // namespace

Event Queue::launch(const Kernel &kernel, List<Input> inputs,
                    List<Tensor> outputs, const LaunchOptions &options) const {
  const std::shared_ptr<KernelState> &program = Handles::impl(kernel);
  if (program->backend != impl->backend())
    refuse(program->signature.name, " was compiled for ",
           program->backend->info.name, ", but the queue is on ",
           impl->backend()->info.name);
  Call call(program->signature, *program->backend, inputs, outputs,
            Call::Unchecked{});
  return Launcher(*current().impl, program, call, options).launch();
}

} // namespace hetero
