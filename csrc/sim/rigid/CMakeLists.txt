envbatch_part(ALSO_FOR avx2 avx512)
if(TARGET sim_rigid_avx2)
  # On x86 the plain code calls the C library for every multiply-add, so tuning it gains nothing.
  target_compile_options(sim_rigid_generic PRIVATE -Og)
endif()
