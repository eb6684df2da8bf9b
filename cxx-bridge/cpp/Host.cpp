// Facts from the IR, LoopInfo, ScalarEvolution and alias analysis.

#include "Compat.h"
#include "Loops.h"
#include "Text.h"
#include "cxx-bridge/src/ffi.rs.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ScopedNoAliasAA.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace myanalysis::bridge {

struct Host::State {
  explicit State(const Inputs &In)
      : In(In), DL(In.F.getParent()->getDataLayout()), AA(In.AA) {}

  Inputs In;
  const DataLayout &DL;
  BatchAAResults AA;
  /// Nothing is known of these pointers, so only tags can tell them apart.
  const Value *Somewhere = pointerTo(1);
  const Value *Elsewhere = pointerTo(2);

  const Value *pointerTo(uint64_t Where) const {
    return ConstantExpr::getIntToPtr(
        ConstantInt::get(Type::getInt32Ty(In.F.getContext()), Where),
        In.F.getType());
  }
};

Host::Host(const Inputs &In) : Self(std::make_unique<State>(In)) {}
Host::~Host() = default;

const Value &Host::function() const { return Self->In.F; }

bool Host::isOptimised() const {
  return Self->In.Optimised && !Self->In.F.hasOptNone();
}

rust::Vec<LoopFacts> Host::loops() const {
  rust::Vec<LoopFacts> Loops;
  for (const Loop *L : Self->In.LI.getLoopsInPreorder()) {
    MDNode *Properties = propertiesOf(*L);
    auto Has = [&](StringRef Name) {
      return findOptionMDForLoopID(Properties, Name) != nullptr;
    };
    MDNode *Stores =
        findOptionMDForLoopID(Properties, "myAnalysis.shared_stores");
    auto *Count =
        Stores && Stores->getNumOperands() == 2
            ? mdconst::dyn_extract_or_null<ConstantInt>(Stores->getOperand(1))
            : nullptr;
    Loops.push_back({L->getHeader(), L->getLoopDepth(), isMustProgress(L),
                     Has("llvm.loop.isvectorized"),
                     Has("llvm.loop.peeled.count"), Has("xTool.transformed"),
                     Has("xTool.judged"),
                     Count ? uint32_t(Count->getLimitedValue()) : 0});
  }
  return Loops;
}

BlockFacts Host::blockFacts(const BasicBlock &BB) const {
  const Loop *L = Self->In.LI.getLoopFor(&BB);
  const DomTreeNode *Node = Self->In.DT.getNode(&BB);
  const DomTreeNode *Above = Node ? Node->getIDom() : nullptr;
  return {L ? L->getHeader() : nullptr, Above ? Above->getBlock() : nullptr};
}

static ValueKind kindOf(const Value &V) {
  if (isa<Instruction>(V))
    return ValueKind::Instruction;
  if (isa<ConstantInt>(V))
    return ValueKind::Integer;
  if (isa<ConstantExpr>(V))
    return ValueKind::Expression;
  if (isa<ConstantPointerNull>(V))
    return ValueKind::Null;
  return isa<UndefValue>(V) ? ValueKind::Undefined : ValueKind::Other;
}

ValueFacts Host::valueFacts(const Value &V) const {
  ValueFacts Facts{};
  Facts.kind = kindOf(V);
  Facts.type_kind = TypeKind::Other;
  Type *Ty = V.getType();
  if (Ty->isIntegerTy()) {
    Facts.type_kind = TypeKind::Integer;
    Facts.width = Ty->getIntegerBitWidth();
  } else if (Ty->isPointerTy()) {
    // A pointer with more bits than its offset is not a number to us.
    Facts.type_kind = TypeKind::Pointer;
    Facts.width = Self->DL.getIndexTypeSizeInBits(Ty);
    if (Facts.width != Self->DL.getPointerTypeSizeInBits(Ty))
      Facts.width = 0;
  } else if (const auto *Vector = dyn_cast<VectorType>(Ty)) {
    Facts.type_kind = TypeKind::Vector;
    Facts.width = Vector->getElementCount().getKnownMinValue();
  }
  if (const auto *Op = dyn_cast<OverflowingBinaryOperator>(&V)) {
    Facts.no_signed_wrap = Op->hasNoSignedWrap();
    Facts.no_unsigned_wrap = Op->hasNoUnsignedWrap();
  } else if (const auto *GEP = dyn_cast<GEPOperator>(&V)) {
    Facts.in_bounds = GEP->isInBounds();
  } else if (const auto *Float = dyn_cast<FPMathOperator>(&V)) {
    Facts.reassociate = Float->hasAllowReassoc();
  }
  Facts.disjoint = compat::isDisjoint(V);
  Facts.non_negative = compat::isNonNegative(V);
  return Facts;
}

uint64_t Host::storeSize(const Value &V) const {
  TypeSize Size = Self->DL.getTypeStoreSize(V.getType());
  return Size.isScalable() ? UINT64_MAX : Size.getKnownMinValue();
}

uint64_t Host::allocationSize(const Value &V) const {
  if (!V.getType()->isSized())
    return UINT64_MAX;
  TypeSize Size = Self->DL.getTypeAllocSize(V.getType());
  return Size.isScalable() ? UINT64_MAX : Size.getKnownMinValue();
}

bool Host::offsetScales(const Value &GEP, rust::Slice<int64_t> Scales,
                        int64_t &Constant) const {
  const auto &Op = cast<GEPOperator>(GEP);
  unsigned Width = Self->DL.getIndexTypeSizeInBits(Op.getType());
  uint64_t Sum = 0;
  int64_t *Scale = Scales.data();
  Type *Container = nullptr;
  for (auto It = gep_type_begin(Op); It != gep_type_end(Op); ++It, ++Scale) {
    const auto *Index = dyn_cast<ConstantInt>(It.getOperand());
    TypeSize Stride = Self->DL.getTypeAllocSize(It.getIndexedType());
    if (Stride.isScalable() || (Index && Index->getBitWidth() > 64))
      return false;
    // A vector packs its elements, with no padding between them.
    if (isa_and_nonnull<VectorType>(
            std::exchange(Container, It.getIndexedType())) &&
        Self->DL.getTypeSizeInBits(Container) != Stride * 8)
      return false;
    if (StructType *Struct = It.getStructTypeOrNull())
      Sum += Self->DL.getStructLayout(Struct)->getElementOffset(
          Index->getZExtValue());
    else if (Index)
      Sum += Index->getSExtValue() * Stride.getKnownMinValue();
    else
      *Scale = static_cast<int64_t>(Stride.getKnownMinValue());
  }
  Constant = SignExtend64(Sum, Width);
  return true;
}

bool Host::mayOverlap(const Value &A, const Value &B) const {
  return Self->AA.alias(MemoryLocation::getBeforeOrAfter(&A),
                        MemoryLocation::getBeforeOrAfter(&B)) !=
         AliasResult::NoAlias;
}

/// Rust holds metadata nodes as plain numbers.
static MDNode *node(size_t Address) {
  return reinterpret_cast<MDNode *>(Address); // NOLINT(*-no-int-to-ptr)
}

static size_t address(const MDNode *Node) {
  return reinterpret_cast<size_t>(Node);
}

bool Host::typesMayAlias(size_t A, size_t B) const {
  auto Tagged = [](const Value *Pointer, size_t Tag) {
    AAMDNodes Tags;
    Tags.TBAA = node(Tag);
    return MemoryLocation::getBeforeOrAfter(Pointer, Tags);
  };
  return Self->AA.alias(Tagged(Self->Somewhere, A),
                        Tagged(Self->Elsewhere, B)) != AliasResult::NoAlias;
}

bool Host::mayReturnTwice() const {
  return Self->In.F.callsFunctionThatReturnsTwice();
}

uint64_t Host::mostRepeats(const BasicBlock &Header) const {
  const Inputs &In = Self->In;
  const Loop *Actual = In.LI.getLoopFor(&Header);
  const Loop *L = In.LoopsOfSE ? In.LoopsOfSE->getLoopFor(&Header) : Actual;
  if (!L || L->getHeader() != &Header ||
      L->getNumBlocks() != Actual->getNumBlocks())
    return UINT64_MAX;
  const SCEV *Most = In.SE.getConstantMaxBackedgeTakenCount(L);
  const auto *Count = dyn_cast<SCEVConstant>(Most);
  return Count ? Count->getAPInt().getLimitedValue() : UINT64_MAX;
}

bool Host::canAlwaysLoad(const Value &V) const {
  return isSafeToSpeculativelyExecute(&cast<Instruction>(V));
}

bool Host::canAllocate() const {
  const Inputs &In = Self->In;
  auto IsOutside = [&](LibFunc Which) {
    const Function *Own =
        In.F.getParent()->getFunction(In.Library->getName(Which));
    return In.Library->has(Which) && (!Own || Own->isDeclaration());
  };
  return In.Library && IsOutside(LibFunc_malloc) && IsOutside(LibFunc_free);
}

bool Host::hasVectorVariant(const Value &V) const {
  const auto &Call = cast<CallBase>(V);
  const Function *Callee = Call.getCalledFunction();
  return Call.hasFnAttr("vector-function-abi-variant") ||
         (Callee && Self->In.Library &&
          Self->In.Library->isFunctionVectorizable(Callee->getName()));
}

TargetFacts Host::targetFacts() const {
  using TTI = TargetTransformInfo;
  const TTI &Target = *Self->In.Target;
  unsigned Bits =
      Target.getRegisterBitWidth(TTI::RGK_FixedWidthVector).getKnownMinValue();
  return {Bits / 8, Target.getNumberOfRegisters(
                        Target.getRegisterClassForType(Bits != 0))};
}

void Host::remarkOnNest(const BasicBlock &Header, NoticeKind Kind,
                        rust::Slice<const Argument> Arguments) const {
  DebugLoc Start = Self->In.LI.getLoopFor(&Header)->getStartLoc();
  auto Send = [&](auto Remark) {
    addArguments(Remark, Arguments);
    Header.getContext().diagnose(Remark);
  };
  if (Kind == NoticeKind::Applied)
    Send(OptimizationRemark(PassName, "Optimised", Start, &Header));
  else
    Send(OptimizationRemarkMissed(PassName, "NotOptimised", Start, &Header));
}

bool isObject(const Value &Pointer) { return isIdentifiedObject(&Pointer); }

const Value *returnedArgument(const Value &Call) {
  const Value *Argument = cast<CallBase>(Call).getReturnedArgOperand();
  return Argument && Argument->getType() == Call.getType() ? Argument : nullptr;
}

bool isNeverPoison(const Value &V) {
  return isGuaranteedNotToBeUndefOrPoison(&V);
}

CallFacts callFacts(const Value &V) {
  const auto &I = cast<Instruction>(V);
  return {I.mayReadFromMemory(), I.mayWriteToMemory(),
          isGuaranteedToTransferExecutionToSuccessor(&I)};
}

bool isTiedToItsPlace(const Value &V) {
  const auto &Call = cast<CallBase>(V);
  return Call.isConvergent() || Call.cannotDuplicate() || Call.isInlineAsm() ||
         Call.hasOperandBundles() || Call.hasFnAttr(Attribute::ReturnsTwice) ||
         Call.isStrictFP();
}

FloatFacts floatFacts(const Value &V) {
  const auto *Op = dyn_cast<FPMathOperator>(&V);
  FastMathFlags Flags = Op ? Op->getFastMathFlags() : FastMathFlags();
  return {V.getType()->isFPOrFPVectorTy(), Flags.allowReassoc(),
          Flags.allowContract(), Flags.noSignedZeros(),
          Flags.allowReciprocal() || Flags.approxFunc()};
}

bool isSameOperation(const Value &A, const Value &B) {
  return cast<Instruction>(A).isSameOperationAs(&cast<Instruction>(B)) &&
         A.hasSameSubclassOptionalData(&B);
}

rust::String attributeName(size_t Address) {
  // NOLINTNEXTLINE(*-no-int-to-ptr)
  Attribute Own = Attribute::fromRawPointer(reinterpret_cast<void *>(Address));
  return toRust(Own.isStringAttribute()
                    ? Own.getKindAsString()
                    : Attribute::getNameFromAttrKind(Own.getKindAsEnum()));
}

rust::Vec<int64_t> switchCases(const Value &Switch) {
  rust::Vec<int64_t> Cases;
  for (const auto &Case : cast<SwitchInst>(Switch).cases())
    Cases.push_back(
        Case.getCaseValue()->getValue().sextOrTrunc(64).getSExtValue());
  return Cases;
}

AliasTags aliasTags(const Value &V) {
  AAMDNodes Tags = cast<Instruction>(V).getAAMetadata();
  return {address(Tags.TBAA), address(Tags.Scope), address(Tags.NoAlias)};
}

rust::Vec<AliasScope> aliasScopes(size_t List) {
  rust::Vec<AliasScope> Scopes;
  for (const MDOperand &Operand : node(List)->operands())
    if (const auto *Scope = dyn_cast_or_null<MDNode>(Operand))
      Scopes.push_back(
          {address(Scope), address(AliasScopeNode(Scope).getDomain())});
  return Scopes;
}

size_t declaredScopes(const Value &Declaration) {
  return address(cast<NoAliasScopeDeclInst>(Declaration).getScopeList());
}

} // namespace myanalysis::bridge
