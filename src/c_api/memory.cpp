// Buffers, fills and copies for C.
#include <runnel/copy.hpp>

#include "c_api/boundary.hpp"

namespace runnel::c_api {
namespace {

detail::Element element_of_size(Index size) {
  return {static_cast<std::size_t>(within(size, 1, INT32_MAX, "the element size")), 1, false};
}

runnel_buffer_s buffer_over(detail::Memory memory, Index count, Index element_size) {
  return {detail::Inside::make<Buffer<std::byte>>(std::move(memory), count * element_size), element_size};
}

/// The host's side of a copy.
template <class Byte>
std::span<Byte> host_side(Byte* data, Index count, runnel_buffer buffer) {
  const Index expected = runnel_buffer_count(&require(buffer, "the buffer"));
  within(count, expected, expected, "the count");
  return array_of(data, buffer->bytes.size(), "the host's memory");
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

runnel_status runnel_buffer_create(runnel_stream stream, int64_t count, int64_t element_size, int space,
                                   runnel_buffer* buffer) {
  return guarded(__func__, [&](Where where) {
    create(buffer, [&] {
      return buffer_over(detail::allocate(stream_of(stream), count, element_of_size(element_size),
                                          enumerator<Space::managed>(space, "the space"), where),
                         count, element_size);
    });
  });
}

runnel_status runnel_buffer_borrow(runnel_executor executor, void* data, int64_t count, int64_t element_size,
                                   runnel_buffer* buffer) {
  return guarded(__func__, [&] {
    create(buffer, [&] {
      return buffer_over(detail::borrow(executor_of(executor), data, count, element_of_size(element_size)), count,
                         element_size);
    });
  });
}

runnel_status runnel_buffer_slice(runnel_buffer buffer, int64_t offset, int64_t count, runnel_buffer* slice) {
  return guarded(__func__, [&] {
    const Index size = require(buffer, "the buffer").element_size;
    detail::check_range("the slice", offset, count, runnel_buffer_count(buffer));
    create(slice, [&] { return runnel_buffer_s{buffer->bytes.slice(offset * size, count * size), size}; });
  });
}

void runnel_buffer_release(runnel_buffer buffer) { delete buffer; }

void* runnel_buffer_data(runnel_buffer buffer) { return buffer != nullptr ? buffer->bytes.data() : nullptr; }

int64_t runnel_buffer_count(runnel_buffer buffer) {
  return buffer != nullptr ? buffer->bytes.size() / buffer->element_size : 0;
}

runnel_status runnel_fill(runnel_stream stream, runnel_buffer to, const void* value) {
  return guarded(__func__, [&](Where where) {
    const auto& [bytes, element_size] = require(to, "the buffer");
    if (value == nullptr) throw_null("the value");
    detail::fill(stream_of(stream), detail::bytes_of(bytes), value, static_cast<std::size_t>(element_size), where);
  });
}

runnel_status runnel_copy(runnel_stream stream, runnel_buffer from, runnel_buffer to) {
  return guarded(__func__, [&](Where where) {
    runnel::copy(stream_of(stream), require(from, "the source").bytes, require(to, "the target").bytes, where);
  });
}

runnel_status runnel_copy_from_host(runnel_stream stream, const void* from, int64_t count, runnel_buffer to) {
  return guarded(__func__, [&](Where where) {
    const std::span source = host_side(static_cast<const std::byte*>(from), count, to);
    runnel::copy(stream_of(stream), source, to->bytes, where);
  });
}

runnel_status runnel_copy_to_host(runnel_stream stream, runnel_buffer from, void* to, int64_t count) {
  return guarded(__func__, [&](Where where) {
    const std::span target = host_side(static_cast<std::byte*>(to), count, from);
    runnel::copy(stream_of(stream), from->bytes, target, where);
  });
}

}  // extern "C"
#pragma GCC visibility pop
}  // namespace runnel::c_api
