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
include_directories(csrc python/envbatch/include ${PROJECT_BINARY_DIR})

option(ENVBATCH_GENERIC_ONLY "Leave out the code for AVX2 and AVX-512" OFF)
set(ENVBATCH_PROGRAM "" CACHE FILEPATH "Link the engine to this main file, and not to Python")

find_package(Threads REQUIRED)

# Every env is compiled once for each instruction set, into a namespace of that name.
set(instruction_sets generic)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64" AND NOT CMAKE_OSX_ARCHITECTURES MATCHES "arm"
   AND NOT ENVBATCH_GENERIC_ONLY)
  list(APPEND instruction_sets avx2 avx512)
  set(flags_avx2 -mavx2 -mbmi2)
  set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512vl -mavx512bw)
  add_compile_definitions(ENVBATCH_X86_KERNELS)
endif()

file(GLOB engine_sources CONFIGURE_DEPENDS csrc/core/*.cpp csrc/envs/*.cpp
     csrc/envs/mujoco/*.cpp csrc/envs/plugin/*.cpp csrc/replay/*.cpp)
file(GLOB env_sources CONFIGURE_DEPENDS csrc/envs/*/*.cpp)
# Each of those files is an env, but Atari, MuJoCo and plugins are each one in many files.
file(GLOB atari_sources CONFIGURE_DEPENDS csrc/atari/*.cpp csrc/envs/atari/*.cpp csrc/transforms/*.cpp)
list(REMOVE_ITEM atari_sources ${PROJECT_SOURCE_DIR}/csrc/envs/atari/atari.cpp)
list(REMOVE_ITEM env_sources ${atari_sources} ${engine_sources})

if(ENVBATCH_PROGRAM)
  add_executable(_core ${engine_sources} ${ENVBATCH_PROGRAM})
else()
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS csrc/bindings/*.cpp)
  # NO_EXTRAS keeps link-time optimisation from moving code between instruction sets.
  pybind11_add_module(_core NO_EXTRAS ${engine_sources} ${binding_sources})
endif()
target_link_libraries(_core PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

# The linker keeps the first copy of an inline function that several objects share, such as
# std::vector's. So the envs are linked after the engine, from the plainest instruction set up.
foreach(isa IN LISTS instruction_sets)
  add_library(envs_${isa} OBJECT ${env_sources} ${atari_sources})
  target_compile_options(envs_${isa} PRIVATE ${flags_${isa}})
  target_compile_definitions(envs_${isa} PRIVATE ENVBATCH_ISA=${isa})
  target_link_libraries(_core PRIVATE $<TARGET_OBJECTS:envs_${isa}>)
  add_dependencies(_core envs_${isa})
  foreach(source IN LISTS env_sources)
    cmake_path(GET source STEM name)
    string(APPEND catalog "ENVBATCH_ENV(${isa}, ${name})\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT catalog.inc CONTENT "${catalog}")

install(TARGETS _core DESTINATION envbatch)
