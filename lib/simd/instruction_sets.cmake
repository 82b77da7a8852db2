# Always optimized: unoptimized, xsimd's templates would stay functions, and the linker would keep
# one instruction set's copy of each.
target_compile_options(quern_simd PRIVATE -O3)
set_target_properties(quern_simd PROPERTIES UNITY_BUILD OFF)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mbmi -mbmi2 -mpopcnt)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512cd -mavx512dq -mavx512vl)
  set_source_files_properties(simd/avx2.cc PROPERTIES COMPILE_OPTIONS "${avx2}")
  set_source_files_properties(simd/avx512.cc PROPERTIES COMPILE_OPTIONS "${avx512}")
endif()
