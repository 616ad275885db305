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
foreach(package lua5.4 jansson libxxhash libarchive libcrypto sqlite3 libedit)
  pkg_check_modules(${package} REQUIRED IMPORTED_TARGET ${package})
endforeach()
pkg_check_modules(libcurl REQUIRED IMPORTED_TARGET libcurl>=7.85) # For CURLOPT_PROTOCOLS_STR.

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

# Links a file or a folder into the build tree, and installs a copy of it.
function(lope_share source destination)
  get_filename_component(parent ${destination} DIRECTORY)
  if(IS_SYMLINK ${PROJECT_BINARY_DIR}/${parent}) # Left by a build of an older layout.
    file(REMOVE ${PROJECT_BINARY_DIR}/${parent})
  endif()
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${source} ${PROJECT_BINARY_DIR}/${destination} SYMBOLIC)
  if(IS_DIRECTORY ${PROJECT_SOURCE_DIR}/${source})
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/${source}/ DESTINATION ${destination})
  else()
    install(FILES ${PROJECT_SOURCE_DIR}/${source} DESTINATION ${parent})
  endif()
endfunction()

# Shares each entry that a pattern matches, under its own name.
function(lope_share_each pattern destination)
  file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/${pattern})
  foreach(entry IN LISTS entries)
    get_filename_component(name ${entry} NAME)
    lope_share(${entry} ${destination}/${name})
  endforeach()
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

# The Lua package `lope` is put together from these folders: tuners/engine/search/run.lua, for
# one, is the module lope.search.run.
foreach(folder bindings/lua/lope tuners/engine tuners/spaces scripts/app)
  lope_share_each(${folder}/* share/lua/5.4/lope)
endforeach()
lope_share(datasets/lib share/lua/5.4/lope/datasets)
lope_share(tuners/toolchains share/lua/5.4/lope/toolchains)
lope_share(tuners/build share/lua/5.4/lope/build)
lope_share_each(tuners/*.lua share/lope/tuners)
lope_share_each(datasets/*.lua share/lope/datasets)
lope_share_each(datasets/*-v[0-9] share/lope/datasets)

if(LOPE_SPECS)
  add_subdirectory(spec)
endif()
add_subdirectory(bindings/packaging)
