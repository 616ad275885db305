--- The names of the entries of InstCount and Autophase, and the spaces derived from them.
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local inst_count = text.words([[
  TotalInsts TotalBlocks TotalFuncs Ret Br Switch IndirectBr Invoke Resume Unreachable CleanupRet CatchRet
  CatchSwitch CallBr FNeg Add FAdd Sub FSub Mul FMul UDiv SDiv FDiv URem SRem FRem Shl LShr AShr And Or Xor
  Alloca Load Store GetElementPtr Fence AtomicCmpXchg AtomicRMW Trunc ZExt SExt FPToUI FPToSI UIToFP SIToFP
  FPTrunc FPExt PtrToInt IntToPtr BitCast AddrSpaceCast CleanupPad CatchPad ICmp FCmp PHI Call Select
  UserOp1 UserOp2 VAArg ExtractElement InsertElement ShuffleVector ExtractValue InsertValue LandingPad Freeze
]])

local autophase = text.words([[
  BBNumArgsHi BBNumArgsLo onePred onePredOneSuc onePredTwoSuc oneSuccessor twoPred twoPredOneSuc twoEach
  twoSuccessor morePreds BB03Phi BBHiPhi BBNoPhi BeginPhi BranchCount returnInt CriticalCount NumEdges
  const32Bit const64Bit numConstZeroes numConstOnes UncondBranches binaryConstArg NumAShrInst NumAddInst
  NumAllocaInst NumAndInst BlockMid BlockLow NumBitCastInst NumBrInst NumCallInst NumGetElementPtrInst
  NumICmpInst NumLShrInst NumLoadInst NumMulInst NumOrInst NumPHIInst NumRetInst NumSExtInst NumSelectInst
  NumShlInst NumStoreInst NumSubInst NumTruncInst NumXorInst NumZExtInst TotalBlocks TotalInsts TotalMemInst
  TotalFuncs ArgsPhi testUnary
]])

local densities = lists.slice(inst_count, 2)

--- Each count as a share of all instructions, rounded to float32 as CompilerGym's are.
local function normalise(counts)
  local shares = {}
  for i = 2, #counts do
    shares[i - 1] = string.unpack("f", string.pack("f", counts[i] / math.max(counts[1], 1)))
  end
  return shares
end

local function dictionary(name, from, labels, suffix, convert)
  return {
    name = name,
    type = "table",
    shape = {},
    deterministic = true,
    platform_dependent = false,
    from = from,
    convert = function(vector)
      local named = {}
      for i, value in ipairs(convert and convert(vector) or vector) do
        named[labels[i] .. suffix] = value
      end
      return named
    end,
  }
end

return {
  labels = { InstCount = inst_count, Autophase = autophase },
  ---@type lope.ObservationSpace[]
  derived = {
    dictionary("InstCountDict", "InstCount", inst_count, "Count"),
    {
      name = "InstCountNorm",
      type = "float",
      shape = { #densities },
      labels = densities,
      deterministic = true,
      platform_dependent = false,
      from = "InstCount",
      convert = normalise,
    },
    dictionary("InstCountNormDict", "InstCount", densities, "Density", normalise),
    dictionary("AutophaseDict", "Autophase", autophase, ""),
  },
}
