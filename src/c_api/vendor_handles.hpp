// The entry point of librunnel-<backend>-handles.so. It is a module apart, so that the backend links no BLAS.
#pragma once

#include <runnel/native_context.hpp>

/// `library` is a RUNNEL_LIBRARY_ value. Returns null if the module was built without that library.
extern "C" RUNNEL_API void* runnel_lend_handle_1(runnel::NativeContext& context, int library, runnel::ScalarMode mode);
