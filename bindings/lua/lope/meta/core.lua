---@meta lope.core
--- The C module lope.core, for the type checker. An expected failure is nil, a message and a kind.

---@class lope.Runtime
---@field version fun(self: lope.Runtime): string
---@field spaces fun(self: lope.Runtime): lope.ActionList[], lope.ObservationSpace[], lope.RewardSpace[]
---@field add_benchmark fun(self: lope.Runtime, uri: string, program: string): boolean?, string?
---@field start fun(self: lope.Runtime, uri: string): lope.NativeSession?, string?, string?

---@class lope.NativeSession
---@field step fun(self: any, texts: string[], observations: integer[]): any[]?, any, string?
---@field fork fun(self: any): lope.NativeSession?, string?
---@field undo fun(self: any, count: integer): boolean?, string?
---@field control fun(self: any, key: string, value: string): string?, string?, string?
---@field submit fun(self: any, candidates: table[], observation: integer): lope.Batch?, string?
---@field close fun(self: any)

---@class lope.Process
---@field result fun(self: lope.Process): lope.ProcessResult?
---@field read fun(self: lope.Process): string
---@field write fun(self: lope.Process, bytes: string)
---@field id fun(self: lope.Process): integer
---@field close fun(self: lope.Process)

---@class lope.Database
---@field run fun(self: lope.Database, sql: string, ...: any): table[]?, string?
---@field close fun(self: lope.Database)

---@class lope.Core
---@field version string
---@field prefix string
---@field llvm_bindir string
---@field llvm_major integer
---@field llvm_version string
---@field json_array table The metatable of lists.
---@field runtime fun(jobs: integer, backend: string, argument: string?): lope.Runtime?, string?
---@field pipeline fun(text: string): string?, string?, string?, string?
---@field passes fun(): string[]
---@field plan_commands fun(settings: string[], folder: string): string[][]?, string?
---@field ask_target fun(clang: string[], directory: string): table<string, string>?, string?
---@field from_utf16 fun(bytes: string): string?, string?
---@field hash fun(bytes: string): string
---@field read_object fun(bytes: string): table?, string?
---@field read_layout fun(bytes: string, with_relocations: boolean?): table?, string?
---@field json_encode fun(value: any, indented: boolean?): string
---@field json_decode fun(text: string): any, string?
---@field spawn fun(argv: string[], environment: string[], ...): lope.Process?, string?
---@field poll fun(processes: lope.Process[], seconds: number)
---@field exec fun(argv: string[]): nil, string
---@field scratch fun(): string, integer
---@field clock fun(): number
---@field wall_clock fun(): number
---@field changed_at fun(path: string): number?
---@field glob_matches fun(glob: string, text: string): boolean
---@field cores fun(): integer
---@field pid fun(): integer
---@field host_name fun(): string
---@field real_path fun(path: string): string?
---@field remove_tree fun(path: string): boolean?, string?
---@field make_executable fun(path: string): boolean?, string?
---@field try_lock fun(file: file*): boolean?, string?
---@field terminal_width fun(file: file*): integer?
---@field confine fun(bytes: integer): boolean?, string?
---@field on_signal fun(mode: string): string
---@field signal fun(clear: boolean?): integer?
---@field is_aborting fun(): boolean
local core

return core
