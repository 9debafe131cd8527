set(frames unwind/frames.c)
pevkit_workload(frames ${frames} FLAGS -fomit-frame-pointer LINK -Wl,-z,lazy)
pevkit_workload(frames_static ${frames} FLAGS -fno-omit-frame-pointer LINK -static)
pevkit_workload(frames_debug_frame ${frames} FLAGS -fno-asynchronous-unwind-tables -fno-unwind-tables
                LINK -Wl,--no-eh-frame-hdr)
pevkit_workload(frames_no_cfi ${frames} FLAGS -fno-asynchronous-unwind-tables -fno-unwind-tables -g0
                -DWITHOUT_CFI)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  target_compile_options(workload_frames PRIVATE -mbranch-protection=standard)
endif()
if(NOT CMAKE_CROSSCOMPILING)
  pevkit_workload(frames_lld ${frames} LINK -fuse-ld=lld -Wl,-z,lazy)
  pevkit_workload(frames_mold ${frames} LINK -fuse-ld=mold -Wl,-z,lazy)
endif()
