cmake_minimum_required(VERSION 3.20)
project(lope VERSION 0.1.0 DESCRIPTION "A compiler you can script" LANGUAGES C)

option(LOPE_WERROR "Treat warnings as errors" OFF)
option(LOPE_SPECS "Build the C programs that the specs and benchmarks run" ON)
set(LOPE_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize= takes them")
find_program(LOPE_LLVM_CONFIG REQUIRED DOC "llvm-config of LLVM 19 to 22"
  NAMES llvm-config-22 llvm-config-21 llvm-config-20 llvm-config-19 llvm-config)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE LOPE_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra $<$<BOOL:${LOPE_WERROR}>:-Werror>)
if(LOPE_SANITIZE)
  add_compile_options(-g -fsanitize=${LOPE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${LOPE_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
foreach(package lua5.4 jansson libxxhash libcurl libarchive libcrypto sqlite3 libedit)
  pkg_check_modules(${package} REQUIRED IMPORTED_TARGET ${package})
endforeach()

# The build tree has the layout of an installed one. Each part finds the others from where
# liblope lies, so either can be moved.
function(lope_place target folder)
  file(RELATIVE_PATH to_lib /${folder} /lib)
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
    BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "$ORIGIN/${to_lib}")
  install(TARGETS ${target} DESTINATION ${folder})
endfunction()

function(lope_share source destination)
  get_filename_component(parent ${PROJECT_BINARY_DIR}/${destination} DIRECTORY)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${source} ${PROJECT_BINARY_DIR}/${destination} SYMBOLIC)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/${source}/ DESTINATION ${destination} PATTERN meta EXCLUDE)
endfunction()

foreach(query version bindir includedir libdir libs)
  execute_process(COMMAND ${LOPE_LLVM_CONFIG} --link-shared --${query} COMMAND_ERROR_IS_FATAL ANY
    OUTPUT_VARIABLE LLVM_${query} OUTPUT_STRIP_TRAILING_WHITESPACE)
endforeach()
string(REGEX MATCH "^[0-9]+" LLVM_major ${LLVM_version})
if(LLVM_major LESS 19 OR LLVM_major GREATER 22)
  message(FATAL_ERROR "Lope needs LLVM 19 to 22, and ${LOPE_LLVM_CONFIG} is ${LLVM_version}")
endif()

add_subdirectory(runtime)
add_subdirectory(bindings)
lope_share(tuners share/lope/tuners)
lope_share(datasets share/lope/datasets)
lope_share(scripts/commands share/lope/commands)
if(LOPE_SPECS)
  add_subdirectory(spec)
endif()
add_subdirectory(bindings/packaging)
