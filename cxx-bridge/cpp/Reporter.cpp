// Reads debug information, and delivers verdicts as remarks or as lines.

#include "Compat.h"
#include "Loops.h"
#include "Passes.h"
#include "SourceCopy.h"
#include "Text.h"
#include "cxx-bridge/src/ffi.rs.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/ModuleSlotTracker.h"

using namespace llvm;

namespace myanalysis::bridge {

struct Holder {
  const DIVariable *Variable = nullptr;
  bool IsAddress = false;
  bool IsInlined = false;
};

namespace {

/// Whether only phis and debug intrinsics come before an instruction.
bool opensItsBlock(const Instruction &I) {
  for (const Instruction *Before = I.getPrevNode();
       Before && !isa<PHINode>(Before); Before = Before->getPrevNode())
    if (!isa<DbgInfoIntrinsic>(Before))
      return false;
  return true;
}

DenseMap<const Value *, Holder> findHolders(Function &F) {
  DenseMap<const Value *, Holder> Holders;
  DenseMap<std::pair<const BasicBlock *, const DIVariable *>, const Value *>
      Opening;
  compat::forEachDebugVariable(F, [&](const Instruction &At, auto &Record,
                                      const Value *Slot) {
    Holder New{Record.getVariable(), Slot || Record.isAddressOfVariable(),
               Record.getDebugLoc().getInlinedAt() != nullptr};
    bool IsWhole = Record.getNumVariableLocationOps() == 1 &&
                   Record.getExpression()->getNumElements() == 0;
    const Value *V = Slot || !IsWhole ? Slot : Record.getVariableLocationOp(0);
    // A phi stands for a variable only if it is its value as the block opens.
    // In "i + 1 < n", the phi may be what i becomes at the end.
    const auto *Phi = dyn_cast_or_null<PHINode>(V);
    bool Opens = opensItsBlock(At);
    if (Phi && !(Opens && Phi->getParent() == At.getParent()))
      V = Phi = nullptr;
    if (Opens)
      if (const Value *Old =
              std::exchange(Opening[{At.getParent(), New.Variable}], Phi);
          Old && Holders.lookup(Old).Variable == New.Variable)
        Holders.erase(Old);
    // Those of range-for and of OpenMP are not the author's.
    StringRef Name = New.Variable->getName();
    if (!V || isa<Constant>(V) || Name.empty() ||
        (Record.getVariable()->isArtificial() && Name != "this"))
      return;
    // A caller's name for a value says more than that of an inlined parameter.
    Holder &Known = Holders[V];
    if (!Known.Variable ||
        std::make_pair(New.IsAddress, !New.IsInlined) >
            std::make_pair(Known.IsAddress, !Known.IsInlined))
      Known = New;
  });
  return Holders;
}

Place placeOf(const DILocation *At) {
  if (!At)
    return {};
  return {toRust(At->getFilename()), At->getLine(), At->getColumn(),
          reinterpret_cast<size_t>(At->getInlinedAt())};
}

/// The line that declares an argument, if it is a whole parameter of the
/// source.
Place declarationOf(const llvm::Argument &Given) {
  Place Found{};
  auto &F = const_cast<Function &>(*Given.getParent());
  compat::forEachDebugVariable(
      F, [&](const Instruction &, auto &Record, const Value *Slot) {
        const DILocalVariable *Own = Record.getVariable();
        if (!Slot && Own->isParameter() && !Own->isArtificial() &&
            !Record.getDebugLoc().getInlinedAt() && !Found.line &&
            !Record.isAddressOfVariable() &&
            Record.getNumVariableLocationOps() == 1 &&
            Record.getExpression()->getNumElements() == 0 &&
            Record.getVariableLocationOp(0) == &Given)
          Found = {toRust(Own->getFilename()), Own->getLine(), 0, 0};
      });
  return Found;
}

using LineAndColumn = std::pair<unsigned, unsigned>;

LineAndColumn keyOf(const DILocation &At) {
  return {At.getLine(), At.getColumn()};
}

/// A location, or the call that it was inlined through, in Other's function.
const DILocation *beside(const DILocation *At, const DILocation &Other) {
  while (At && At->getInlinedAt() != Other.getInlinedAt())
    At = At->getInlinedAt();
  return At;
}

bool isWithin(const DIScope *Scope, const DIScope &Outer) {
  while (Scope && Scope != &Outer)
    Scope = Scope->getScope();
  return Scope;
}

/// Where a loop ends in the source and true, or else where its last code is.
std::pair<LineAndColumn, bool> endOf(const Loop &L, const DILocation &Start) {
  if (const MDNode *Properties = propertiesOf(L))
    for (const MDOperand &Operand : Properties->operands())
      if (auto *End = dyn_cast_or_null<DILocation>(Operand);
          End && End != &Start)
        return {keyOf(*End), true};
  LineAndColumn Last = keyOf(Start);
  for (const BasicBlock *BB : L.blocks())
    for (const Instruction &I : *BB)
      if (const DILocation *At = beside(I.getDebugLoc(), Start))
        Last = std::max(Last, keyOf(*At));
  return {Last, false};
}

size_t address(const DIType *Node) { return reinterpret_cast<size_t>(Node); }

} // namespace

struct Reporter::State {
  State(const Inputs &In, bool Prints)
      : In(In), Prints(Prints), Remarks(&In.F), Holders(findHolders(In.F)),
        Slots(In.F.getParent(), /*ShouldInitializeAllMetadata=*/false) {}

  DebugLoc startOf(const BasicBlock &Header, bool MayGuess) const {
    const Loop &L = *In.LI.getLoopFor(&Header);
    if (const MDNode *Properties = propertiesOf(L))
      for (const MDOperand &Operand : Properties->operands())
        if (auto *Start = dyn_cast_or_null<DILocation>(Operand))
          return Start;
    if (!MayGuess)
      return {};
    // The copies of a loop differ in what leads to them, but not in their
    // latches.
    const BasicBlock *Latch = L.getLoopLatch();
    DebugLoc At = Latch ? Latch->getTerminator()->getDebugLoc() : DebugLoc();
    return At && At.getLine() ? At : L.getStartLoc();
  }

  Inputs In;
  bool Prints;
  OptimizationRemarkEmitter Remarks;
  DenseMap<const Value *, Holder> Holders;
  ModuleSlotTracker Slots;
};

Reporter::Reporter(const Inputs &In, bool Prints)
    : Self(std::make_unique<State>(In, Prints)) {}
Reporter::~Reporter() = default;

Place Reporter::loopPlace(const BasicBlock &Header, bool MayGuess) const {
  return placeOf(Self->startOf(Header, MayGuess));
}

VariableFacts Reporter::variable(const Value &V) const {
  Holder Known = Self->Holders.lookup(&V);
  if (const auto *Global = dyn_cast<GlobalVariable>(&V)) {
    SmallVector<DIGlobalVariableExpression *, 1> Records;
    Global->getDebugInfo(Records);
    if (!Records.empty() && !Records[0]->getExpression()->getNumElements())
      Known = {Records[0]->getVariable(), true, false};
  }
  if (!Known.Variable)
    return {};
  return {toRust(Known.Variable->getName()), address(Known.Variable->getType()),
          Known.IsAddress};
}

rust::String Reporter::operandText(const Value &V) const {
  std::string Text;
  raw_string_ostream OS(Text);
  Self->Slots.incorporateFunction(Self->In.F);
  V.printAsOperand(OS, /*PrintType=*/false, Self->Slots);
  return toRust(OS.str());
}

void Reporter::remark(const BasicBlock &Header, rust::Str Name,
                      rust::Slice<const Argument> Arguments) const {
  DebugLoc Start = Self->startOf(Header, /*MayGuess=*/true);
  OptimizationRemarkAnalysis Remark(PassName, toLLVM(Name), Start, &Header);
  addArguments(Remark, Arguments);
  if (const DISubprogram *Home =
          Start ? Start->getScope()->getSubprogram() : nullptr) {
    StringRef Symbol = Home->getLinkageName();
    Remark << ore::NV("WrittenIn", Symbol.empty() ? Home->getName() : Symbol);
    if (const DICompileUnit *Unit = Home->getUnit())
      Remark << ore::NV("Directory", Unit->getDirectory());
  }
  Self->Remarks.emit(Remark);
}

bool Reporter::hasListener() const {
  return myanalysis::hasListener(Self->In.F);
}

void Reporter::print(rust::Str Line) const {
  if (Self->Prints)
    errs() << (toLLVM(Line) + "\n").str();
}

bool Reporter::isAsWritten() const {
  return SourceCopy::isUnoptimisedCopy(*Self->In.F.getParent());
}

Whence Reporter::whence(const Value &Store, const BasicBlock &Header) const {
  const DILocation *Start = Self->startOf(Header, /*MayGuess=*/true);
  if (!Start)
    return Whence::Lost;
  const auto &I = cast<Instruction>(Store);
  // LICM drops the location of what it hoists, and keeps that of what it sinks.
  if (Self->In.DT.dominates(I.getParent(), &Header))
    return I.getDebugLoc() ? Whence::Elsewhere : Whence::InsideTheLoop;
  if (!I.getDebugLoc())
    return Whence::Lost;
  const DILocation *At = beside(I.getDebugLoc(), *Start);
  if (!At)
    return Whence::Elsewhere;
  // A for statement has a scope, which even a merged location stays in.
  if (const auto *Own = dyn_cast<DILexicalBlock>(Start->getScope());
      Own && std::make_pair(Own->getLine(), Own->getColumn()) == keyOf(*Start))
    return isWithin(At->getScope(), *Own) ? Whence::InsideTheLoop
                                          : Whence::Elsewhere;
  if (!At->getLine())
    return Whence::Lost;
  const Loop &L = *Self->In.LI.getLoopFor(&Header);
  auto [End, IsExact] = endOf(L, *Start);
  if (keyOf(*At) > End)
    return IsExact ? Whence::Elsewhere : Whence::Lost;
  return keyOf(*At) < keyOf(*Start) ? Whence::Elsewhere : Whence::InsideTheLoop;
}

Place place(const Value &V) {
  if (const auto *Given = dyn_cast<llvm::Argument>(&V))
    return declarationOf(*Given);
  const auto *I = dyn_cast<Instruction>(&V);
  return placeOf(I ? I->getDebugLoc().get() : nullptr);
}

TypeFacts typeFacts(size_t Node) {
  TypeFacts Facts{};
  const auto *Ty = reinterpret_cast<const DIType *>(Node); // NOLINT(*-to-ptr)
  // Typedefs and qualifiers say nothing about layout.
  while (const auto *Derived = dyn_cast_or_null<DIDerivedType>(Ty)) {
    unsigned Tag = Derived->getTag();
    if (Tag == dwarf::DW_TAG_pointer_type)
      Facts.kind = LayoutKind::Pointer;
    else if (Tag == dwarf::DW_TAG_reference_type ||
             Tag == dwarf::DW_TAG_rvalue_reference_type)
      Facts.kind = LayoutKind::Reference;
    Facts.element = address(Derived->getBaseType());
    if (Facts.kind != LayoutKind::Scalar)
      break;
    Ty = Derived->getBaseType();
  }
  Facts.bytes = Ty ? Ty->getSizeInBits() / 8 : 0;
  const auto *Composite = dyn_cast_or_null<DICompositeType>(Ty);
  if (!Composite || Composite->getTag() == dwarf::DW_TAG_enumeration_type)
    return Facts;
  bool IsArray = Composite->getTag() == dwarf::DW_TAG_array_type;
  Facts.kind = IsArray ? LayoutKind::Array : LayoutKind::Record;
  Facts.element = address(Composite->getBaseType());
  for (const DINode *Part : Composite->getElements()) {
    if (const auto *Range = dyn_cast<DISubrange>(Part)) {
      const auto *Count =
          mdconst::dyn_extract_or_null<ConstantInt>(Range->getRawCountNode());
      Facts.lengths.push_back(Count ? Count->getSExtValue() : -1);
    } else if (const auto *Member = dyn_cast<DIDerivedType>(Part);
               Member && !Member->isStaticMember() &&
               (Member->getTag() == dwarf::DW_TAG_member ||
                Member->getTag() == dwarf::DW_TAG_inheritance)) {
      Facts.members.push_back({toRust(Member->getName()),
                               Member->getOffsetInBits() / 8,
                               address(Member->getBaseType())});
    }
  }
  return Facts;
}

rust::String demangled(rust::Slice<const uint8_t> Name) {
  return toRust(demangle(std::string(Name.begin(), Name.end())));
}

} // namespace myanalysis::bridge
