# LLVM-C cannot list passes, so ask opt: a row for each, with the level that it runs at.
execute_process(COMMAND ${LLVM_bindir}/opt --print-passes
  OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE "<[^\n]*" "" listing "${listing}")
string(REPLACE "\n" ";" listing "${listing}")
set(headings "Module;CGSCC;Function;Loop")
foreach(line IN LISTS listing)
  if(line MATCHES "^(Module|CGSCC|Function|Loop)(Nest)? passes")
    list(FIND headings ${CMAKE_MATCH_1} level)
  elseif(line MATCHES "^[A-Z]")
    set(level -1)
  elseif(line MATCHES "^  (.+)" AND level GREATER -1)
    list(APPEND rows "{\"${CMAKE_MATCH_1}\", ${level}},")
  endif()
endforeach()
list(REMOVE_DUPLICATES rows)
list(SORT rows)
list(JOIN rows "\n" rows)
file(CONFIGURE OUTPUT pass_table.inc CONTENT "${rows}\n")

file(GLOB sources CONFIGURE_DEPENDS
  base/*.c process/*.c object/*.c pool/*.c core/*.c benchmarks/*.c plans/*.c backends/llvm/*.c)
add_library(lope SHARED ${sources})
target_include_directories(lope PUBLIC include PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(lope PRIVATE LOPE_LLVM_MAJOR=${LLVM_major}
  LOPE_LLVM_VERSION="${LLVM_version}" LOPE_LLVM_BINDIR="${LLVM_bindir}")
target_link_libraries(lope PRIVATE PkgConfig::libxxhash PkgConfig::jansson Threads::Threads m ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS transfer/*.c)
add_library(lope-transfer SHARED ${sources})
target_include_directories(lope-transfer PRIVATE .)
target_link_libraries(lope-transfer PUBLIC lope
  PRIVATE PkgConfig::libcurl PkgConfig::libarchive PkgConfig::libcrypto)

foreach(library lope lope-transfer)
  set_target_properties(${library} PROPERTIES SOVERSION 0)
  lope_place(${library} lib)
endforeach()

add_library(llvm-c INTERFACE)
target_include_directories(llvm-c SYSTEM INTERFACE ${LLVM_includedir})
target_link_directories(llvm-c INTERFACE ${LLVM_libdir})
target_link_libraries(llvm-c INTERFACE ${LLVM_libs})
# LLVM 22 deprecates the parser call that 19 has.
target_compile_options(llvm-c INTERFACE -Wno-deprecated-declarations)

file(GLOB sources CONFIGURE_DEPENDS backends/llvm/worker/*.c)
add_executable(lope-worker ${sources} pool/wire.c)
target_include_directories(lope-worker PRIVATE .)
# LLVM spends much of its time in malloc. mimalloc replaces it by coming first.
find_library(LOPE_MIMALLOC mimalloc)
if(LOPE_MIMALLOC AND NOT LOPE_SANITIZE)
  target_link_libraries(lope-worker PRIVATE -Wl,--no-as-needed ${LOPE_MIMALLOC} -Wl,--as-needed)
endif()
target_link_libraries(lope-worker PRIVATE lope llvm-c PkgConfig::libxxhash)

add_executable(lope-disassembler object/disassembler/main.c)
target_link_libraries(lope-disassembler PRIVATE llvm-c)

foreach(program lope-worker lope-disassembler)
  lope_place(${program} lib/lope)
  set_property(TARGET ${program} APPEND PROPERTY INSTALL_RPATH ${LLVM_libdir})
endforeach()

# Only this program links HTTP/2 and protobuf.
pkg_check_modules(server IMPORTED_TARGET libnghttp2 libprotobuf-c)
find_program(LOPE_PROTOC protoc-c)
if(server_FOUND AND LOPE_PROTOC)
  add_custom_command(OUTPUT service.pb-c.c service.pb-c.h DEPENDS server/service.proto
    COMMAND ${LOPE_PROTOC} --c_out=. -I${CMAKE_CURRENT_SOURCE_DIR}/server service.proto)
  file(GLOB sources CONFIGURE_DEPENDS server/*.c)
  add_executable(lope-server ${sources} service.pb-c.c)
  set_source_files_properties(service.pb-c.c PROPERTIES COMPILE_OPTIONS -w) # protoc-c writes it.
  target_include_directories(lope-server PRIVATE .)
  target_include_directories(lope-server SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(lope-server PRIVATE lope PkgConfig::server PkgConfig::jansson Threads::Threads)
  lope_place(lope-server lib/lope)
else()
  message(WARNING "lope serve needs nghttp2, protobuf-c and protoc-c, so it is left out")
endif()

lope_share(runtime/include/lope include/lope)
