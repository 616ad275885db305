--- The name that this module had in the first release.
return require("lope.build.launcher")
