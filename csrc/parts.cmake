# The two functions by which a folder's CMakeLists.txt adds its C++ files to the engine.

set(instruction_sets generic)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64" AND NOT CMAKE_OSX_ARCHITECTURES MATCHES "arm"
   AND NOT ENVBATCH_GENERIC_ONLY)
  list(APPEND instruction_sets avx2 avx512)
  set(flags_avx2 -mavx2 -mbmi2 -mfma)
  set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512vl -mavx512bw)
  add_compile_definitions(ENVBATCH_X86_KERNELS)
endif()

# envbatch_part([ALSO_FOR avx2 avx512] [FILE_BY_FILE])
#
# Compiles every .cpp file in and below this folder for any processor, and again for each of the
# instruction sets in ALSO_FOR. ENVBATCH_ISA names the set, for use as a namespace. Name only sets
# that measure faster, as each costs a compilation.
#
# Most of a small file's compilation goes on the standard headers, so the files are compiled as one
# unless FILE_BY_FILE is given. Their anonymous namespaces then share names.
function(envbatch_part)
  cmake_parse_arguments(arg "FILE_BY_FILE" "" "ALSO_FOR" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR}/csrc
             OUTPUT_VARIABLE folder)
  foreach(isa generic ${arg_ALSO_FOR})
    if(NOT isa IN_LIST instruction_sets)
      continue()
    endif()
    string(MAKE_C_IDENTIFIER ${folder}_${isa} target)
    add_library(${target} OBJECT ${sources})
    target_compile_options(${target} PRIVATE ${flags_${isa}})
    target_compile_definitions(${target} PRIVATE ENVBATCH_ISA=${isa})
    if(NOT arg_FILE_BY_FILE)
      set_target_properties(${target} PROPERTIES UNITY_BUILD ON)
    endif()
    set_property(GLOBAL APPEND PROPERTY parts_${isa} ${target})
  endforeach()
endfunction()

# envbatch_family([KINDS name...] [ALSO_FOR avx2 avx512])
#
# A part that makes envs. For each kind, it defines `envbatch::ENVBATCH_ISA::make_KIND`. Without
# KINDS, each file is a kind of its own name, and is compiled by itself. Snapshots store the kind,
# so it cannot change after a release.
function(envbatch_family)
  cmake_parse_arguments(arg "" "" "KINDS;ALSO_FOR" ${ARGN})
  if(NOT arg_KINDS)
    set(how FILE_BY_FILE)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
    foreach(source IN LISTS sources)
      cmake_path(GET source STEM kind)
      list(APPEND arg_KINDS ${kind})
    endforeach()
  endif()
  envbatch_part(${how} ALSO_FOR ${arg_ALSO_FOR})
  foreach(isa generic ${arg_ALSO_FOR})
    if(isa IN_LIST instruction_sets)
      foreach(kind IN LISTS arg_KINDS)
        set_property(GLOBAL APPEND_STRING PROPERTY catalog "ENVBATCH_ENV(${isa}, ${kind})\n")
      endforeach()
    endif()
  endforeach()
endfunction()
