--- CompilerGym's public datasets, by its names, addresses and digests (those for Linux).
local tar = require("lope").datasets.tar

local SITE = "https://dl.fbaipublicfiles.com/compiler_gym/"
local BITCODES = SITE .. "llvm_bitcodes-10.0.0-"

--- What clang 10 warned of, today's clang rejects.
local OLD_C = {
  "-Wno-implicit-function-declaration",
  "-Wno-implicit-int",
  "-Wno-int-conversion",
  "-Wno-incompatible-pointer-types",
}

local cbench_data = tar({
  name = "cbench-v1-runtime-data",
  description = "The inputs of cbench-v1's programs; it has no benchmarks of its own",
  count = 0,
  sort_order = 50,
  urls = { SITE .. "cBench-v0-runtime-data.tar.bz2" },
  sha256 = "a1b5b5d6b115e5809ccaefc2134434494271d184da67e2ee43d7f84d07329055",
  strip_prefix = "runtime_data",
  members = {},
  compiler_gym = {
    folder = "cbench-v1-runtime-data",
    contents = ".",
    markers = { "unpacked", "runtime_data/unpacked" },
  },
})

--- Arguments, in which D is the folder of inputs and # an input's number; then any file written.
local CBENCH = {
  bitcount = { "1125000" },
  blowfish = { "d D/office_data/#.benc output.txt 1234567890abcdeffedcba0987654321", "output.txt" },
  bzip2 = { "-d -k -f -c D/bzip2_data/#.bz2" },
  crc32 = { "D/telecom_data/#.pcm" },
  dijkstra = { "D/network_dijkstra_data/#.dat" },
  gsm = { "-fps -c D/telecom_gsm_data/#.au" },
  ["jpeg-c"] = { "-dct int -progressive -outfile output.jpeg D/consumer_jpeg_data/#.ppm", "output.jpeg" },
  ["jpeg-d"] = { "-dct int -outfile output.ppm D/consumer_jpeg_data/#.jpg", "output.ppm" },
  patricia = { "D/network_patricia_data/#.udp" },
  qsort = { "D/automotive_qsort_data/#.dat", "sorted_output.dat" },
  sha = { "D/office_data/#.txt" },
  stringsearch = { "D/office_data/#.txt D/office_data/#.s.txt output.txt", "output.txt" },
  stringsearch2 = { "D/office_data/#.txt D/office_data/#.s.txt output.txt", "output.txt" },
  susan = { "D/automotive_susan_data/#.pgm output_large.corners.pgm -c", "output_large.corners.pgm" },
  tiff2bw = { "D/consumer_tiff_data/#.tif output.tif", "output.tif" },
  tiff2rgba = { "D/consumer_tiff_data/#.tif output.tif", "output.tif" },
  tiffdither = { "D/consumer_tiff_data/#.bw.tif out.tif", "out.tif" },
  tiffmedian = { "D/consumer_tiff_data/#.nocomp.tif output.tif", "output.tif" },
}

--- `?dataset=N` chooses the input, from 0.
local function cbench_member(name, _, query)
  local program, wanted = CBENCH[name], (query.dataset or { "0" })[1]
  if not program then
    return {}
  end
  local inputs, input = ({ bitcount = 2, stringsearch2 = 1 })[name] or 20, math.tointeger(tonumber(wanted))
  if not input or input < 0 or input >= inputs then
    return nil, ("%s has the inputs 0 to %d, not '%s'"):format(name, inputs - 1, wanted)
  end
  local run = { "{}" }
  for word in (name == "bitcount" and input == 1 and "512" or program[1]):gmatch("%S+") do
    run[#run + 1] = word:gsub("#", input + 1):gsub("^D", { D = cbench_data:root() })
  end
  return {
    run = run,
    run_files = { _finfo_dataset = "1\n" }, -- How many times the program repeats its work.
    outputs = { program[2] },
    ignore_stdout = name == "sha",
    prepare = name ~= "bitcount" and function()
      return cbench_data:install()
    end or nil,
  }
end

local CHSTONE =
  { "adpcm", "aes", "blowfish", "dfadd", "dfdiv", "dfmul", "dfsin", "gsm", "jpeg", "mips", "motion", "sha" }

local function chstone_member(name)
  local entry = ({ blowfish = "bf", motion = "mpeg2", sha = "sha_driver", jpeg = "main" })[name] or name
  return { sources = { ("%s/%s.c"):format(name, entry) } }
end

--- The solutions are C++ fragments that lean on their judge's prelude.
local function poj104_member(name, root)
  local file <close> = io.open(("%s/%s.txt"):format(root, name), "rb")
  if not file then
    return {}
  end
  local source = ("\n" .. file:read("a")):gsub("void main", "int main"):gsub("\nmain", "\nint main")
  local prelude =
    "#include <bits/stdc++.h>\nusing namespace std;\n#define LEN 128\n#define MAX_LENGTH 1024\n#define MAX 1024"
  return { text = prelude .. source, language = "c++", flags = { "-std=c++11" }, sources = {} }
end

tar({
  name = "anghabench-v0",
  description = "C functions mined from GitHub; they compile but do not run",
  license = "unknown",
  deprecated = "use anghabench-v1",
  urls = { "https://github.com/brenocfg/AnghaBench/archive/d8034ac8562b8c978376008f4b33df01b8887b19.tar.gz" },
  sha256 = "85d068e4ce44f2581e3355ee7a8f3ccb92568e9f5bd338bc3a918566f3aff42f",
  manifest_urls = { BITCODES .. "anghabench-v0-linux-manifest.bz2" },
  manifest_sha256 = "a038d25d39ee9472662a9704dfff19c9e3512ff6a70f1067af85c5cb3784b477",
  strip_prefix = "AnghaBench-d8034ac8562b8c978376008f4b33df01b8887b19",
  suffix = ".c",
  flags = OLD_C,
})

tar({
  name = "anghabench-v1",
  description = "C functions mined from GitHub; they compile but do not run",
  license = "unknown",
  count = 1041333,
  urls = { "https://github.com/brenocfg/AnghaBench/archive/d8034ac8562b8c978376008f4b33df01b8887b19.tar.gz" },
  sha256 = "85d068e4ce44f2581e3355ee7a8f3ccb92568e9f5bd338bc3a918566f3aff42f",
  manifest_urls = { BITCODES .. "anghabench-v1-linux-manifest.bz2" },
  manifest_sha256 = "14df85f650199498cf769715e9f0d7841d09f9fa62a95b8ecc242bdaf227f33a",
  strip_prefix = "AnghaBench-d8034ac8562b8c978376008f4b33df01b8887b19",
  suffix = ".c",
  flags = OLD_C,
})

tar({
  name = "blas-v0",
  description = "Linear algebra kernels",
  license = "BSD 3-Clause",
  count = 300,
  urls = { BITCODES .. "blas-v0.tar.bz2" },
  sha256 = "e724a8114709f8480adeb9873d48e426e8d9444b00cddce48e342b9f0f2b096d",
  manifest_urls = { BITCODES .. "blas-v0-manifest.bz2" },
  manifest_sha256 = "6946437dcb0da5fad3ed8a7fd83eb4294964198391d5537b1310e22d7ceebff4",
  strip_prefix = "blas-v0",
  suffix = ".bc",
})

tar({
  name = "cBench-v0",
  description = "cBench: whole C programs",
  license = "BSD 3-Clause",
  deprecated = "use cbench-v1",
  urls = { BITCODES .. "cBench-v0-linux.tar.bz2" },
  sha256 = "9b5838a90895579aab3b9375e8eeb3ed2ae58e0ad354fec7eb4f8b31ecb4a360",
  manifest_urls = { BITCODES .. "cBench-v0-manifest.bz2" },
  manifest_sha256 = "635b94eeb2784dfedb3b53fd8f84517c3b4b95d851ddb662d4c1058c72dc81e0",
  strip_prefix = "cBench-v0",
  suffix = ".bc",
})

tar({
  name = "cbench-v1",
  description = "cBench: whole C programs, 18 of which run",
  license = "BSD 3-Clause",
  count = 23,
  sort_order = -1,
  urls = { BITCODES .. "cBench-v1-linux.tar.bz2" },
  sha256 = "601fff3944c866f6617e653b6eb5c1521382c935f56ca1f36a9f5cf1a49f3de5",
  manifest_urls = { BITCODES .. "cbench-v1-manifest.bz2" },
  manifest_sha256 = "eeffd7593aeb696a160fd22e6b0c382198a65d0918b8440253ea458cfe927741",
  strip_prefix = "cBench-v1",
  suffix = ".bc",
  member = cbench_member,
})

tar({
  name = "cBench-v1",
  description = "cBench: whole C programs",
  license = "BSD 3-Clause",
  count = 23,
  deprecated = "use cbench-v1",
  sort_order = 100,
  urls = { BITCODES .. "cBench-v1-linux.tar.bz2" },
  sha256 = "601fff3944c866f6617e653b6eb5c1521382c935f56ca1f36a9f5cf1a49f3de5",
  manifest_urls = { BITCODES .. "cBench-v1-manifest.bz2" },
  manifest_sha256 = "635b94eeb2784dfedb3b53fd8f84517c3b4b95d851ddb662d4c1058c72dc81e0",
  strip_prefix = "cBench-v1",
  suffix = ".bc",
})

tar({
  name = "chstone-v0",
  description = "CHStone: C programs for high-level synthesis",
  license = "Mixture of open source and public domain licenses",
  count = 12,
  urls = { "https://github.com/ChrisCummins/patmos_HLS/archive/e62d878ceb91e5a18007ca2e0a9602ee44ff7d59.tar.gz" },
  sha256 = "f7acab9d3c3dc7b971e62c8454bc909d84bddb6d0a96378e41beb94231739acb",
  strip_prefix = "patmos_HLS-e62d878ceb91e5a18007ca2e0a9602ee44ff7d59/benchmarks/CHStone",
  suffix = ".c",
  flags = OLD_C,
  members = CHSTONE,
  member = chstone_member,
})

tar({
  name = "clgen-v0",
  description = "OpenCL kernels written by a model",
  license = "GNU General Public License v3.0",
  count = 996,
  urls = {
    "https://github.com/ChrisCummins/paper-synthesizing-benchmarks/raw/e45b6dffe9998f612624f05a6c4878ab4bcc84ec"
      .. "/data/clgen-1000.tar.bz2",
  },
  sha256 = "0bbd1b737f2537305e4db09b2971a5fa848b7c3a978bff6b570f45d1a488a72c",
  manifest_urls = { BITCODES .. "clgen-v0-manifest.bz2" },
  manifest_sha256 = "d2bbc1da5a24a8cb03b604d1d8e59227b33bdfcd964ebe741ca8339f1c8d65cc",
  strip_prefix = "clgen-1000/kernels",
  suffix = ".cl",
  flags = { "--target=nvptx64-nvidia-nvcl" },
})

tar({
  name = "github-v0",
  description = "C and C++ objects from GitHub",
  license = "CC BY 4.0",
  count = 49738,
  urls = { BITCODES .. "github-v0.tar.bz2" },
  sha256 = "880269dd7a5c2508ea222a2e54c318c38c8090eb105c0a87c595e9dd31720764",
  manifest_urls = { BITCODES .. "github-v0-linux-manifest.bz2" },
  manifest_sha256 = "aede9ca78657b4694ada9a4592d93f0bbeb3b3bd0fff3b537209850228480d3b",
  strip_prefix = "github-v0",
  suffix = ".bc",
})

local JOTAI = "https://github.com/ChrisCummins/jotai-benchmarks/raw/ca26ccd27afecf38919c1e101c64e3cc17e39631"
  .. "/benchmarks/jotaibench.bz2"

-- CompilerGym declares this and never registers it. Its digest there is jotaibench-v0's, so it is that
-- archive, and has that archive's layout.
tar({
  name = "jotai-runnable-v0",
  description = "Jotai: C functions with drivers that run them",
  license = "GNU General Public License v3.0 (GPLv3)",
  urls = { JOTAI },
  sha256 = "b5a51af3d4e2f77a66001635ec64ed321e0ece19873c4a888040859af7556401",
  strip_prefix = "jotaibench/jotaibench-v0",
  suffix = ".c",
  flags = OLD_C,
  run = { "{}", "0" },
})

tar({
  name = "jotaibench-v0",
  description = "Jotai: C functions mined from GitHub",
  license = "GNU General Public License v3.0 (GPLv3)",
  count = 18761,
  urls = { JOTAI },
  sha256 = "b5a51af3d4e2f77a66001635ec64ed321e0ece19873c4a888040859af7556401",
  manifest_urls = { BITCODES .. "jotaibench-v0.bz2" },
  manifest_sha256 = "ac4ee456e52073964d472d3e3969058b2f3052f8a4b402719013a3c603eb4b62",
  strip_prefix = "jotaibench/jotaibench-v0",
  suffix = ".c",
  flags = OLD_C,
})

tar({
  name = "linux-v0",
  description = "Objects of the Linux kernel",
  license = "GPL-2.0",
  count = 13894,
  urls = { BITCODES .. "linux-v0.tar.bz2" },
  sha256 = "a1ae5c376af30ab042c9e54dc432f89ce75f9ebaee953bc19c08aff070f12566",
  manifest_urls = { BITCODES .. "linux-v0-linux-manifest.bz2" },
  manifest_sha256 = "32ceb8576f683798010816ac605ee496f386ddbbe64be9e0796015d247a73f92",
  strip_prefix = "linux-v0",
  suffix = ".bc",
})

tar({
  name = "mibench-v0",
  description = "MiBench: embedded C programs",
  license = "BSD 3-Clause",
  deprecated = "use mibench-v1",
  sort_order = 100,
  urls = { BITCODES .. "mibench-v0.tar.bz2" },
  sha256 = "128c090c40b955b99fdf766da167a5f642018fb35c16a1d082f63be2e977eb13",
  manifest_urls = { BITCODES .. "mibench-v0-manifest.bz2" },
  manifest_sha256 = "8ed985d685b48f444a3312cd84ccc5debda4a839850e442a3cdc93910ba0dc5f",
  strip_prefix = "mibench-v0",
  suffix = ".bc",
})

tar({
  name = "mibench-v1",
  description = "MiBench: embedded C programs",
  license = "BSD 3-Clause",
  count = 40,
  urls = { BITCODES .. "mibench-v1.tar.bz2" },
  sha256 = "795b80d3198bc96e394823a4cb294d256845beffccce52fea0e3446395212bb5",
  manifest_urls = { BITCODES .. "mibench-v0-manifest.bz2" },
  manifest_sha256 = "8ed985d685b48f444a3312cd84ccc5debda4a839850e442a3cdc93910ba0dc5f",
  strip_prefix = "mibench-v1",
  suffix = ".bc",
})

tar({
  name = "npb-v0",
  description = "The NAS Parallel Benchmarks",
  license = "NASA Open Source Agreement v1.3",
  count = 122,
  urls = { BITCODES .. "npb-v0.tar.bz2" },
  sha256 = "793ac2e7a4f4ed83709e8a270371e65b724da09eaa0095c52e7f4209f63bb1f2",
  manifest_urls = { BITCODES .. "npb-v0-manifest.bz2" },
  manifest_sha256 = "89eccb7f1b0b9e1f82b9b900b9f686ff5b189a2a67a4f8969a15901cd315dba2",
  strip_prefix = "npb-v0",
  suffix = ".bc",
})

tar({
  name = "opencv-v0",
  description = "Objects of OpenCV",
  license = "Apache 2.0",
  count = 442,
  urls = { BITCODES .. "opencv-v0.tar.bz2" },
  sha256 = "003df853bd58df93572862ca2f934c7b129db2a3573bcae69a2e59431037205c",
  manifest_urls = { BITCODES .. "opencv-v0-manifest.bz2" },
  manifest_sha256 = "8de96f722fab18f3a2a74db74b4038c7947fe8b3da867c9260206fdf5338cd81",
  strip_prefix = "opencv-v0",
  suffix = ".bc",
})

tar({
  name = "poj104-v0",
  description = "Students' solutions to 104 programming problems",
  license = "BSD 3-Clause",
  deprecated = "use poj104-v1",
  sort_order = 100,
  urls = { BITCODES .. "poj104-v0.tar.bz2" },
  sha256 = "6254d629887f6b51efc1177788b0ce37339d5f3456fb8784415ed3b8c25cce27",
  manifest_urls = { BITCODES .. "poj104-v0-manifest.bz2" },
  manifest_sha256 = "ac3eaaad7d2878d871ed2b5c72a3f39c058ea6694989af5c86cd162414db750b",
  strip_prefix = "poj104-v0",
  suffix = ".bc",
})

tar({
  name = "poj104-v1",
  description = "Students' solutions to 104 programming problems",
  license = "BSD 3-Clause",
  count = 49816,
  urls = {
    BITCODES .. "poj104-v1.tar.gz",
    "https://drive.google.com/u/0/uc?id=0B2i-vWnOu7MxVlJwQXN6eVNONUU&export=download",
  },
  sha256 = "c0b8ef3ee9c9159c882dc9337cb46da0e612a28e24852a83f8a1cd68c838f390",
  manifest_urls = { BITCODES .. "poj104-v1-linux-manifest.bz2" },
  manifest_sha256 = "ee6253ee826e171816105e76fa78c0d3cbd319ef66e10da4bcf9cf8a78e12ab9",
  strip_prefix = "ProgramData",
  suffix = ".txt",
  member = poj104_member,
})

tar({
  name = "tensorflow-v0",
  description = "Objects of TensorFlow",
  license = "Apache 2.0",
  count = 1985,
  urls = { BITCODES .. "tensorflow-v0.tar.bz2" },
  sha256 = "f77dd1988c772e8359e1303cc9aba0d73d5eb27e0c98415ac3348076ab94efd1",
  manifest_urls = { BITCODES .. "tensorflow-v0-manifest.bz2" },
  manifest_sha256 = "cffc45cd10250d483cb093dec913c8a7da64026686284cccf404623bd1da6da8",
  strip_prefix = "tensorflow-v0",
  suffix = ".bc",
})
