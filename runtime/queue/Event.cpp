#include "hetero/Event.h"

#include "runtime/queue/AccessLog.h"
#include "runtime/support/Errors.h"

namespace hetero {

using namespace runtime;

void Event::wait() const {
  HostSyncPoint syncPoint;
  if (!timeline)
    return;
  // A timed launch has a marker of its own, so need not wait for later work.
  timeline->awaitIssue(position);
  if (timing && timing->end && timing->position == position) {
    timing->end->wait();
    timeline->markComplete(position);
  }
  timeline->await(position);
  timeline->reportAssertions();
}

bool Event::isDone() const {
  if (timeline && !timeline->poll(position))
    return false;
  HostSyncPoint syncPoint;
  if (timeline)
    timeline->reportAssertions();
  return true;
}

double Event::seconds() const {
  if (!timing)
    refuse("this event has no time; launch with LaunchOptions::timed");
  wait();
  if (!timing->end)
    fail(Error::Code::Internal, "a timed launch left no markers");
  timing->end->wait();
  return timing->end->secondsSince(*timing->start);
}

} // namespace hetero
