rockspec_format = "3.0"
package = "lope"
version = "scm-1"

-- Lope has no fixed address. Put your clone's here, as docs/install.md shows.
source = { url = "git+file://." }

description = { summary = "A compiler you can script", license = "MIT" }
supported_platforms = { "linux" }
dependencies = { "lua ~> 5.4", "argparse", "lpeg", "luafilesystem" }

build = {
  type = "cmake",
  variables = {
    CMAKE_INSTALL_PREFIX = "$(PREFIX)/tree",
    LOPE_ROCK_MODULES = "$(LUADIR)",
    LOPE_ROCK_COMMANDS = "$(BINDIR)",
    LOPE_SPECS = "OFF",
  },
}
