// Broken programs and their mended twins. Each broken one is reported on every run, and no mended one ever.
#include "sim/rig.hpp"
#include "support/gate.hpp"

namespace runnel::test {
namespace {

constexpr int runs = 100;

void check_twins(Finding finding, void (*program)(Rig&, bool)) {
  for (int run = 0; run < runs; ++run) {
    const auto broken = reports_of([program](Rig& rig) { program(rig, false); });
    ASSERT_FALSE(broken.empty()) << "run " << run;
    for (const sim::Report& report : broken) ASSERT_EQ(report.finding, finding) << report.text;
    ASSERT_EQ(text_of(reports_of([program](Rig& rig) { program(rig, true); })), "") << "run " << run;
  }
}

TEST(Twins, ReadAfterWrite) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    store(r.a, r.x, 40);
    if (mended) r.b.wait(r.a);
    load(r.b, r.x, 40);
  });
}

TEST(Twins, BranchesOfAGraph) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    Graph::record(r.a, [&] {
      r.b.wait(r.a);
      store(r.a, r.x, 40);
      if (mended) r.b.wait(r.a);
      load(r.b, r.x, 40);
      r.a.wait(r.b);
    }).launch(r.a);
  });
}

TEST(Twins, ALoopOfAGraph) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    Graph::record(r.a, [&] { store(r.a, r.x, 4); }).launch_while(r.a, to_device(r.a, std::vector{1}), 2);
    if (mended) r.b.wait(r.a);
    load(r.b, r.x, 4);
  });
}

TEST(Twins, WriteAfterRead) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    load(r.a, r.x, 40);
    if (mended) r.b.wait(r.a);
    store(r.b, r.x + 17, 1);
  });
}

TEST(Twins, WriteOfTheSameValue) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    store(r.a, r.x, 40, 0);
    if (mended) r.b.wait(r.a);
    store(r.b, r.x + 30, 5, 0);
  });
}

TEST(Twins, SlicesOverlapByOne) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    store(r.a, r.x, mended ? 20 : 21);
    store(r.b, r.x + 20, 20);
  });
}

TEST(Twins, ASecondReaderWrites) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    load(r.a, r.x, 40);
    load(r.b, r.x, 40);
    if (!mended) store(r.b, r.x + 39, 1);
  });
}

TEST(Twins, InterleavedElements) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    for (const int odd : {0, 1}) {
      parallel_for(odd != 0 ? r.a : r.b, "sweep", 19, [x = r.x + (mended ? odd : 2 * odd)](Index i) { x[2 * i] += 1; });
    }
  });
}

TEST(Twins, FieldsOfOneStruct) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    struct Both {
      int left;
      int right;
    };
    const Buffer<Both> both = to_device(r.a, std::vector<Both>(9));
    r.b.wait(r.a);
    parallel_for(r.a, "left", 9, [p = both.data()](Index i) { p[i].left = 1; });
    parallel_for(r.b, "right", 9, [p = both.data(), mended](Index i) { (mended ? p[i].right : p[i].left) = 2; });
    r.finish();
  });
}

TEST(Twins, WaitInTheWrongDirection) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    store(r.a, r.x, 40);
    mended ? r.b.wait(r.a) : r.a.wait(r.b);
    load(r.b, r.x, 40);
  });
}

TEST(Twins, EventRecordedTooEarly) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    const Event early = r.a.record();
    store(r.a, r.x, 40);
    r.b.wait(mended ? r.a.record() : early);
    load(r.b, r.x, 40);
  });
}

TEST(Twins, OrderThroughAThirdStream) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    if (!mended) r.c.wait(r.a);
    store(r.a, r.x, 40);
    if (mended) r.c.wait(r.a);
    r.b.wait(r.c);
    load(r.b, r.x, 40);
  });
}

TEST(Twins, OrderThroughAHostStream) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    store(r.a, r.x, 40);
    if (mended) r.host.wait(r.a);
    r.b.wait(r.host);
    load(r.b, r.x, 40);
  });
}

TEST(Twins, OrderThroughDeclaredAccesses) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    store(r.a, r.x, 40);
    fill(r.a, r.pinned.slice(0, 2), 1.0);
    fill(r.b, r.pinned.slice(mended ? 1 : 2, 2), 2.0);
    load(r.b, r.x, 40);
  });
}

TEST(Twins, ForgottenJoin) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    std::vector<Stream> children = r.a.fork(2);
    store(children[0], r.x, 20);
    store(children[1], r.x + 20, 20);
    if (mended) r.a.join(children);
    load(r.a, r.x, 40);
  });
}

TEST(Twins, JoinWithoutSync) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    std::vector<Stream> children = r.a.fork(2);
    store(children[0], r.x, 40);
    r.a.join(children, mended ? JoinMode::sync : JoinMode::no_sync);
    load(children[1], r.x, 40);
  });
}

TEST(Twins, DuplicateInsteadOfFork) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    store(r.a, r.x, 40);
    load(mended ? r.a.fork(1)[0] : r.a.duplicate(), r.x, 40);
  });
}

TEST(Twins, NoBarrier) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    if (mended) r.a.set_type(StreamType::nonblocking_with_barrier);
    store(r.a, r.x, 40);
    load(r.b, r.x, 40);
  });
}

TEST(Twins, NotTheDefaultQueue) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    const StreamOptions options{.type = mended ? StreamType::device_default : StreamType::nonblocking};
    store(Stream(r.executor, options), r.x, 40);
    load(Stream(r.executor, options), r.x, 40);
  });
}

TEST(Twins, PollingTheWrongStream) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    store(r.a, r.x, 40);
    poll_until_idle(mended ? r.a : r.c);
    load(r.b, r.x, 40);
  });
}

TEST(Twins, SynchronizingTooLate) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    store(r.a, r.x, 40);
    if (mended) r.a.synchronize();
    load(r.b, r.x, 40);
    r.a.synchronize();
  });
}

TEST(Twins, FinishedByLuck) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    const Signal done;
    store(r.a, r.x, 40);
    r.a.enqueue("tell", [done] { done.raise(); });
    done.await();
    if (mended) r.a.synchronize();
    load(r.b, r.x, 40);
  });
}

TEST(Twins, DroppedStream) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    store(Stream(r.executor), r.x, 40);
    mended ? r.executor.synchronize() : r.a.synchronize();
    load(r.b, r.x, 40);
  });
}

TEST(Twins, PointerInAStruct) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    struct Field {
      double* values;
    };
    parallel_for(r.a, "set", 40, [](Index i, Field field) { field.values[i] = 1; }, Field{r.x});
    if (mended) r.b.wait(r.a);
    load(r.b, r.x, 40);
  });
}

TEST(Twins, PointerLoadedFromDeviceMemory) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    const Buffer<double*> table = to_device(r.a, std::vector{r.x});
    parallel_for(r.a, "set", 40, [](Index i, double* const* rows) { rows[0][i] = 1; }, read(table));
    if (mended) r.b.wait(r.a);
    load(r.b, r.x, 40);
  });
}

TEST(Twins, RawKernelAgainstACopy) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    store(r.a, r.x + 5, 1);
    if (mended) r.b.wait(r.a);
    to_host(r.b, r.device);
  });
}

TEST(Twins, UploadNotWaitedFor) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    const auto uploaded = to_device(r.a, std::vector<double>(8));
    if (mended) r.b.wait(r.a);
    load(r.b, uploaded.data(), 8);
    r.finish();
  });
}

TEST(Twins, DeclaredOnOneSideOnly) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    fill(r.a, r.device, 1.0);
    mended ? parallel_for(
                 r.b, "use", 40, [](Index i, const double* x) { touch(x + i); }, read(r.device))
           : load(r.b, r.x, 40);
  });
}

TEST(Twins, DeclaredRangeTooNarrow) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    parallel_for(r.a, "set", 30, [](Index i, double* x) { x[i] = 1; }, write(r.device).only(0, mended ? 30 : 20));
    fill(r.b, r.device.slice(25, 5), 2.0);
  });
}

TEST(Twins, OneElementDeepInALargeBuffer) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    const auto large = r.make(5000);
    store(r.a, large.data(), 5000);
    if (mended) r.b.wait(r.a);
    load(r.b, large.data() + 2777, 1);
    r.finish();
  });
}

TEST(Twins, TwoDevicesSharePinnedMemory) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    store(r.a, r.h, 40);
    if (mended) r.far.wait(r.a);
    load(r.far, r.h, 40);
  });
}

TEST(Twins, HostReadsPinnedMemoryEarly) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    store(r.a, r.h, 40);
    if (mended) r.a.synchronize();
    touch(r.h + 3);
  });
}

TEST(Twins, HostOverwritesTheSourceOfACopy) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    copy(r.a, r.pinned, r.device);
    if (mended) r.a.synchronize();
    r.h[7] = 1;
  });
}

TEST(Twins, HostWritesManagedMemoryInUse) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    const auto managed = r.make(40, Space::managed);
    load(r.a, managed.data(), 20);
    managed.data()[mended ? 20 : 19] = 1;
  });
}

TEST(Twins, TaskOnAnotherStream) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    store(r.a, r.h, 40);
    (mended ? r.a : r.b).enqueue("look", touch, r.h + 9);
  });
}

TEST(Twins, HostKernelOnPinnedMemory) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    store(r.a, r.h, 40);
    if (mended) r.host.wait(r.a);
    load(r.host, r.h, 40);
  });
}

TEST(Twins, TaskDoesNotWait) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    store(r.a, r.h, 40);
    r.b.enqueue("look", [&r, mended] {
      if (mended) r.a.synchronize();
      touch(r.h);
    });
  });
}

TEST(Twins, ReleasedWhileAnotherStreamUsesIt) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    const auto temporary = r.make(40);
    load(r.b, temporary.data(), 40);
    if (mended) r.a.wait(r.b);
  });
}

TEST(Twins, FreedOnOneDeviceWhileUsedOnAnother) {
  check_twins(Finding::race, [](Rig& r, bool mended) {
    auto* raw = alloc<double>(r.executor, 4, Space::pinned);
    store(mended ? r.b : r.far, raw, 4);
    free(r.executor, raw);
  });
}

TEST(Twins, HostReadsWithoutCopyingBack) {
  check_twins(Finding::host_access, [](Rig& r, bool mended) {
    store(r.a, r.x, 40);
    r.a.synchronize();
    touch(mended ? to_host(r.a, r.device).data() : r.x);
  });
}

TEST(Twins, TaskUsesDeviceMemory) {
  check_twins(Finding::host_access,
              [](Rig& r, bool mended) { r.a.enqueue("look", touch, read(mended ? r.pinned : r.device)); });
}

TEST(Twins, HostKernelUsesDeviceMemory) {
  check_twins(Finding::host_access, [](Rig& r, bool mended) { store(r.host, mended ? r.h : r.x, 40); });
}

TEST(Twins, KernelUsesAnotherDevicesMemory) {
  check_twins(Finding::other_device_access, [](Rig& r, bool mended) {
    const Buffer<double> there(r.far, 40);
    copy(r.far, r.device, there);
    load(r.far, mended ? there.data() : r.x, 40);
  });
}

TEST(Twins, KernelQueuedAfterTheRelease) {
  check_twins(Finding::use_after_release, [](Rig& r, bool mended) {
    auto temporary = r.make(40);
    double* raw = temporary.data();
    if (!mended) temporary = {};
    store(r.a, raw, 40);
  });
}

TEST(Twins, HostUsesFreedPinnedMemory) {
  check_twins(Finding::use_after_release, [](Rig& r, bool mended) {
    auto* raw = alloc<double>(r.executor, 4, Space::pinned);
    if (mended) touch(raw);
    free(r.executor, raw);
    r.executor.synchronize();
    if (!mended) touch(raw);
  });
}

TEST(Twins, WriteOnePastTheEnd) {
  check_twins(Finding::out_of_bounds, [](Rig& r, bool mended) {
    const auto odd = r.make(37);
    store(r.a, odd.data(), mended ? 37 : 38);
  });
}

TEST(Twins, DeclaredWriteOnePastTheEnd) {
  check_twins(Finding::out_of_bounds, [](Rig& r, bool mended) {
    const auto odd = r.make(37);
    parallel_for(r.a, "set", mended ? 37 : 38, [](Index i, double* x) { x[i] = 1; }, write(odd));
  });
}

TEST(Twins, ReadOnePastTheEnd) {
  check_twins(Finding::out_of_bounds, [](Rig& r, bool mended) {
    const auto odd = r.make(37);
    parallel_for(r.a, "get", mended ? 37 : 38, [](Index i, const double* x) { touch(x + i); }, read(odd));
  });
}

TEST(Twins, ReadFarPastTheEnd) {
  check_twins(Finding::out_of_bounds, [](Rig& r, bool mended) { load(r.a, r.x + (mended ? 39 : 3000), 1); });
}

TEST(Twins, WriteBeforeTheStart) {
  check_twins(Finding::out_of_bounds, [](Rig& r, bool mended) { store(r.a, r.x - (mended ? 0 : 1), 4); });
}

TEST(Twins, WriteThroughADeclaredRead) {
  check_twins(Finding::write_to_read_only, [](Rig& r, bool mended) {
    parallel_for(
        r.a, "sneak", 40, [](Index i, const double* x, const double* /*same*/) { const_cast<double*>(x)[i] = 1; },
        read(r.device), write(mended ? r.device : r.pinned));
  });
}

}  // namespace
}  // namespace runnel::test
