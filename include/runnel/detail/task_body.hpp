// The bodies of host tasks and native calls.
#pragma once

#include <runnel/detail/work.hpp>
#include <utility>

namespace runnel::detail {

template <class Call>
class TaskBody final : public MovableBody<TaskBody<Call>> {
 public:
  explicit TaskBody(Call&& call) : call_(std::move(call)) {}
  void call() override { call_.call_on_host(); }

 private:
  Call call_;
};

template <class Call>
class NativeBody final : public MovableBody<NativeBody<Call>> {
 public:
  explicit NativeBody(Call&& call) : call_(std::move(call)) {}
  void issue(NativeContext& context) override { call_.call_on_host(context); }

 private:
  Call call_;
};

}  // namespace runnel::detail
