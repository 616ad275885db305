# Lua modules take Lua's symbols from the program that loads them.
function(lope_module name)
  cmake_parse_arguments(module "" "" "SOURCES;LIBRARIES" ${ARGN})
  list(TRANSFORM module_SOURCES PREPEND lua/glue/)
  add_library(lua-${name} MODULE ${module_SOURCES})
  set_target_properties(lua-${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name})
  target_include_directories(lua-${name} SYSTEM PRIVATE ${lua5.4_INCLUDE_DIRS})
  target_link_libraries(lua-${name} PRIVATE lope ${module_LIBRARIES})
  # Signal handlers and threads may outlive the Lua state.
  target_link_options(lua-${name} PRIVATE -Wl,-z,nodelete)
  lope_place(lua-${name} lib/lua/5.4/lope)
endfunction()

lope_module(core SOURCES core.c sessions.c processes.c system.c signals.c json.c builds.c objects.c
  LIBRARIES PkgConfig::jansson PkgConfig::libxxhash)
lope_module(transfer SOURCES transfer.c LIBRARIES lope-transfer)
lope_module(sqlite SOURCES sqlite.c LIBRARIES PkgConfig::sqlite3)
lope_module(lineedit SOURCES lineedit.c LIBRARIES PkgConfig::libedit)

# The backend through which C reaches the environments that are written in Lua.
add_library(lua-backend MODULE lua/glue/host.c)
set_target_properties(lua-backend PROPERTIES PREFIX "" OUTPUT_NAME lua)
target_link_libraries(lua-backend PRIVATE lope PkgConfig::lua5.4 Threads::Threads ${CMAKE_DL_LIBS})
lope_place(lua-backend lib/lope/backends)

add_library(python-interrupt MODULE python/interrupt.c)
set_target_properties(python-interrupt PROPERTIES PREFIX "" OUTPUT_NAME interrupt)
target_include_directories(python-interrupt PRIVATE ../runtime/include)
lope_place(python-interrupt lib/lope)

add_executable(lope-executable lua/glue/main.c)
set_target_properties(lope-executable PROPERTIES OUTPUT_NAME lope)
target_link_libraries(lope-executable PRIVATE lope PkgConfig::lua5.4)
lope_place(lope-executable bin)
file(CREATE_LINK bin/lope ${PROJECT_BINARY_DIR}/lope SYMBOLIC)
