add_executable(hetero-time-schedules TimeSchedules.cpp)
target_link_libraries(hetero-time-schedules PRIVATE hetero hetero_cost)
