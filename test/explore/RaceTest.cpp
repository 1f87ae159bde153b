#include "explore/timing/Race.h"
#include "hetero/Hetero.h"

#include <gtest/gtest.h>

#include <chrono>
#include <thread>

namespace hetero::explore {
namespace {

TEST(Race, OneThatRetiredEarlyDoesNotWinWithItsEarlyTimes) {
  Queue queue(Device::named("host"));
  Entrant early(queue, [](int) {});
  Entrant steady(queue, [](int) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  });
  early.hasRetired = true;
  EXPECT_TRUE(beats(steady, early));
  EXPECT_FALSE(beats(early, steady));
}

} // namespace
} // namespace hetero::explore
