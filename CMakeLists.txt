cmake_minimum_required(VERSION 3.20)
project(envbatch LANGUAGES CXX)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "envbatch uses the vector extensions of GCC and Clang; build it with either.")
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# A fused multiply-add rounds once where Gymnasium rounds twice, and only some processors have it.
add_compile_options(-ffp-contract=off -Wall -Wextra)
if(WIN32)
  # The last lets the extension run on an older C++ runtime that another library has loaded.
  add_compile_definitions(NOMINMAX WIN32_LEAN_AND_MEAN _CRT_SECURE_NO_WARNINGS
                          _DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR)
endif()
if(MINGW)
  # Python does not look for libraries on the PATH, where the compiler's are.
  add_link_options(-static)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC spills AVX registers to the stack as if it were aligned, which on Windows it cannot make it.
    add_compile_options(-Wa,-muse-unaligned-vector-move,-mbig-obj)
  endif()
endif()
include_directories(csrc python/envbatch/include ${PROJECT_BINARY_DIR})

option(ENVBATCH_GENERIC_ONLY "Leave out the code for AVX2 and AVX-512" OFF)
set(ENVBATCH_PROGRAM "" CACHE FILEPATH "Link the engine to this main file, and not to Python")

find_package(Threads REQUIRED)

find_program(ccache ccache)
if(ccache AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${ccache})
endif()

# Every folder of csrc/ that has a CMakeLists.txt is a part of the engine.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_UNITY_BUILD_RELOCATABLE ON)
include(csrc/parts.cmake)
file(GLOB parts CONFIGURE_DEPENDS csrc/*/CMakeLists.txt csrc/*/*/CMakeLists.txt)
foreach(part IN LISTS parts)
  cmake_path(GET part PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
get_property(catalog GLOBAL PROPERTY catalog)
file(CONFIGURE OUTPUT catalog.inc CONTENT "${catalog}")

if(ENVBATCH_PROGRAM)
  add_executable(_core csrc/families/catalog.cpp ${ENVBATCH_PROGRAM})
else()
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB_RECURSE binding_sources CONFIGURE_DEPENDS csrc/bindings/*.cpp)
  # NO_EXTRAS keeps link-time optimisation from moving code between instruction sets.
  pybind11_add_module(_core NO_EXTRAS csrc/families/catalog.cpp ${binding_sources})
  target_compile_definitions(_core PRIVATE ENVBATCH_ISA=generic)
  # pybind11 itself takes ten seconds to compile, in every file that is compiled apart.
  set_target_properties(_core PROPERTIES UNITY_BUILD ON)
  set_source_files_properties(csrc/families/catalog.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

  include(csrc/bindings/compiled/xla.cmake)

  file(GLOB family_bindings CONFIGURE_DEPENDS csrc/bindings/families/*.cpp)
  list(TRANSFORM family_bindings REPLACE "^.*/([^/]+)\\.cpp$" "ENVBATCH_FAMILY(\\1)\n")
  string(CONCAT family_bindings ${family_bindings})
  file(CONFIGURE OUTPUT family_bindings.inc CONTENT "${family_bindings}")
endif()
target_link_libraries(_core PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

if(MINGW)
  # MinGW's own maths rounds differently from Microsoft's, which Python and NumPy call.
  set(maths asinh atan2 cos exp expf fma fmaf fmod log log1p pow powf sin tanh)
  list(JOIN maths "\n" maths)
  file(CONFIGURE OUTPUT maths.def CONTENT "LIBRARY ucrtbase.dll\nEXPORTS\n${maths}\n")
  execute_process(COMMAND ${CMAKE_DLLTOOL} -m i386:x86-64 -d maths.def -l libmaths.a
                  WORKING_DIRECTORY ${PROJECT_BINARY_DIR} COMMAND_ERROR_IS_FATAL ANY)
  target_link_libraries(_core PRIVATE ${PROJECT_BINARY_DIR}/libmaths.a)
endif()

# The linker keeps the first copy of an inline function that several objects share, such as
# std::vector's. So the parts are linked from the plainest instruction set up.
foreach(isa IN LISTS instruction_sets)
  get_property(targets GLOBAL PROPERTY parts_${isa})
  foreach(target IN LISTS targets)
    target_link_libraries(_core PRIVATE $<TARGET_OBJECTS:${target}>)
  endforeach()
endforeach()

install(TARGETS _core DESTINATION envbatch)
