# XLA's headers come with jaxlib, which is not imported or linked. A build works with that release
# of JAX and later ones, so pyproject.toml asks for the oldest that envbatch supports.
set(ENVBATCH_JAXLIB "" CACHE PATH "The folder of the jaxlib package, if not that of this Python")
set(jaxlib ${ENVBATCH_JAXLIB})
if(NOT EXISTS "${jaxlib}")
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
            "from importlib.util import find_spec; print(*find_spec('jaxlib').submodule_search_locations)"
    OUTPUT_VARIABLE jaxlib OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()

set(handler ${CMAKE_CURRENT_LIST_DIR}/xla.cpp)
set_source_files_properties(${handler} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(EXISTS "${jaxlib}/include/xla/ffi/api/c_api.h")
  set_source_files_properties(${handler} PROPERTIES COMPILE_DEFINITIONS ENVBATCH_HAS_XLA
                                                    COMPILE_OPTIONS "-isystem${jaxlib}/include")
else()
  message(WARNING "There is no jaxlib, so to_jax will reach the envs by a slower callback.")
endif()
