envbatch_family(KINDS crafter ALSO_FOR avx2 avx512)
# Only the kernels gain from wider registers, and the rest would take seconds to compile again.
foreach(isa avx2 avx512)
  if(TARGET families_crafter_${isa})
    set_property(TARGET families_crafter_${isa} PROPERTY SOURCES kernels.cpp)
  endif()
endforeach()
