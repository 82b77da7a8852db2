find_package(benchmark REQUIRED)

# benchmarks/*.cc are Google Benchmark cases, which may use the library's internals.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
if(sources)
  quern_objects_through(api objects)
  add_executable(micro_benchmarks ${sources} ${objects})
  quern_use_internals(micro_benchmarks)
  target_link_libraries(micro_benchmarks PRIVATE benchmark::benchmark_main)
endif()

# Making the events is part of the time measured, and takes a third as long with the machine's own
# vector instructions.
if(NOT CMAKE_CROSSCOMPILING)
  set_source_files_properties(ingest/ad_events.cc PROPERTIES COMPILE_OPTIONS "-O3;-march=native")
endif()

add_executable(ingest ingest/ad_events.cc ingest/main.cc)
quern_use_api(ingest)

add_executable(sketch_accuracy sketches/accuracy.cc)
quern_use_api(sketch_accuracy)

add_executable(sketch_rollup ingest/ad_events.cc sketches/rollup.cc)
quern_use_api(sketch_rollup)

add_executable(corrections corrections/main.cc)
quern_use_api(corrections)

add_executable(keys keys/main.cc)
quern_use_api(keys)
