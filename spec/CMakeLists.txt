add_executable(service-check c/service_check.c)
target_link_libraries(service-check PRIVATE lope Threads::Threads)

foreach(loop bare-loop bare-loop-mimalloc)
  add_executable(${loop} ../scripts/bench/bare_loop.c)
  target_link_libraries(${loop} PRIVATE llvm-c)
  set_target_properties(${loop} PROPERTIES BUILD_RPATH ${LLVM_libdir})
endforeach()
# With the worker's allocator, what remains of the difference is Lope's overhead and nothing else.
if(LOPE_MIMALLOC AND NOT LOPE_SANITIZE)
  target_link_libraries(bare-loop-mimalloc PRIVATE -Wl,--no-as-needed ${LOPE_MIMALLOC} -Wl,--as-needed)
endif()

add_executable(fuzzer fuzz/fuzz.c ../runtime/pool/wire.c ../runtime/server/framing.c)
target_include_directories(fuzzer PRIVATE ../runtime)
target_link_libraries(fuzzer PRIVATE lope PkgConfig::lua5.4)
if(LOPE_SANITIZE MATCHES fuzzer)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
  target_sources(fuzzer PRIVATE fuzz/replay.c)
endif()

add_executable(example-count ../scripts/examples/count.c)
target_link_libraries(example-count PRIVATE lope)

add_executable(environment-check c/environment_check.c)
target_link_libraries(environment-check PRIVATE lope Threads::Threads)

add_library(levels MODULE ../scripts/examples/levels.c)
set_target_properties(levels PROPERTIES PREFIX "")
target_link_libraries(levels PRIVATE lope)
