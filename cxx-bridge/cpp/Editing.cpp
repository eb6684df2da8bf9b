// The changes to IR, and the diagnostics, that the C API does not offer.

#include "Compat.h"
#include "Text.h"
#include "cxx-bridge/src/ffi.rs.h"

#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace myanalysis::bridge {
namespace {

/// Rust's handles are all shared references.
template <typename Kind> Kind &editable(const Value &V) {
  return const_cast<Kind &>(cast<Kind>(V));
}

/// A pragma has a place even where the module has no debug information.
DiagnosticLocation locationOf(Function &F, const Place &At) {
  if (!At.line)
    return {};
  DIBuilder Builder(*F.getParent());
  DIFile *File = Builder.createFile(toLLVM(At.file), "");
  DISubprogram *Scope =
      Builder.createFunction(File, "", "", File, At.line, nullptr, At.line);
  return DebugLoc(DILocation::get(F.getContext(), At.line, At.column, Scope));
}

template <typename Remark>
void send(StringRef Name, Function &F, const Place &At,
          rust::Slice<const Argument> Arguments) {
  Remark Notice(PassName, Name, locationOf(F, At), &F.getEntryBlock());
  addArguments(Notice, Arguments);
  F.getContext().diagnose(Notice);
}

} // namespace

const Value &distinctNode(const Value &Like, bool NamesItself) {
  SmallVector<Metadata *> Parts(NamesItself ? 1 : 0);
  for (const MDOperand &Part :
       cast<MDNode>(cast<MetadataAsValue>(Like).getMetadata())->operands())
    Parts.push_back(Part);
  MDNode *Node = MDNode::getDistinct(Like.getContext(), Parts);
  if (NamesItself)
    Node->replaceOperandWith(0, Node);
  return *MetadataAsValue::get(Like.getContext(), Node);
}

bool isTuple(const Value &V) {
  const auto *Wrapped = dyn_cast<MetadataAsValue>(&V);
  return Wrapped && isa<MDTuple>(Wrapped->getMetadata());
}

void eraseList(Module *M, rust::Str Name) {
  if (NamedMDNode *List = M->getNamedMetadata(toLLVM(Name)))
    List->eraseFromParent();
}

const Value &withoutCasts(const Value &Pointer) {
  return *Pointer.stripPointerCasts();
}

const BasicBlock &splitEdge(const BasicBlock &Source,
                            const BasicBlock &Target) {
  auto &From = editable<BasicBlock>(Source), &To = editable<BasicBlock>(Target);
  auto *Middle =
      BasicBlock::Create(To.getContext(), "xtool.edge", To.getParent(), &To);
  IRBuilder<>(Middle).CreateBr(&To);
  From.getTerminator()->replaceSuccessorWith(&To, Middle);
  To.replacePhiUsesWith(&From, Middle);
  return *Middle;
}

const Value &insertPhi(const BasicBlock &Block, const Value &Like) {
  auto &BB = editable<BasicBlock>(Block);
  return *IRBuilder<>(&BB, BB.begin()).CreatePHI(Like.getType(), 2);
}

void copyFlags(const Value &To, const Value &From) {
  editable<Instruction>(To).copyIRFlags(&From);
}

void dropPromises(const Value &V, bool IsMoved) {
  auto &I = editable<Instruction>(V);
  I.dropPoisonGeneratingFlags();
  if (IsMoved)
    compat::dropUndefinedBehaviour(I);
}

void promiseNoAccess(const Value &Call) {
  editable<CallInst>(Call).setDoesNotAccessMemory();
}

void describeAsPartOf(const Value &Part, const Value &Whole) {
  auto &F = editable<Function>(Part);
  DISubprogram *Source = cast<Function>(Whole).getSubprogram();
  if (!Source) {
    stripDebugInfo(F);
    return;
  }
  DIBuilder Builder(*F.getParent(), false, Source->getUnit());
  DISubprogram *Own = Builder.createFunction(
      Source->getFile(), F.getName(), "", Source->getFile(), Source->getLine(),
      Builder.createSubroutineType(Builder.getOrCreateTypeArray({})),
      Source->getLine(), DINode::FlagArtificial,
      DISubprogram::toSPFlags(true, true, true));
  Builder.finalizeSubprogram(Own);
  F.setSubprogram(Own);

  LLVMContext &Context = F.getContext();
  auto *Site = DILocation::getDistinct(Context, Source->getLine(), 0, Own);
  DenseMap<const MDNode *, MDNode *> Known;
  auto Moved = [&](const DILocation *At) {
    return DILocation::get(Context, At->getLine(), At->getColumn(),
                           At->getScope(),
                           DebugLoc::appendInlinedAt(At, Site, Context, Known));
  };
  for (Instruction &I : instructions(F)) {
    I.setDebugLoc(I.getDebugLoc() ? Moved(I.getDebugLoc())
                                  : DILocation::get(Context, 0, 0, Own));
    updateLoopMetadataDebugLocations(I, [&](Metadata *Part) -> Metadata * {
      const auto *At = dyn_cast_or_null<DILocation>(Part);
      return At ? Moved(At) : Part;
    });
  }
}

void joinFunclet(const Value &V) {
  auto &Call = editable<CallInst>(V);
  Function &F = *Call.getFunction();
  if (!F.hasPersonalityFn() ||
      !isScopedEHPersonality(classifyEHPersonality(F.getPersonalityFn())))
    return;
  for (BasicBlock *Start : colorEHFunclets(F).lookup(Call.getParent()))
    for (Instruction &Pad : *Start)
      if (isa<FuncletPadInst>(Pad)) {
        Call.replaceAllUsesWith(IRBuilder<>(&Call).CreateCall(
            Call.getCalledFunction(), SmallVector<Value *>(Call.args()),
            {OperandBundleDef("funclet", &Pad)}));
        Call.eraseFromParent();
        return;
      }
}

const Value &cloneFunction(const Value &F) {
  ValueToValueMapTy Copies;
  return *CloneFunction(&editable<Function>(F), Copies);
}

void setPrologue(const Value &F, rust::Slice<const uint8_t> Code) {
  ArrayRef<uint8_t> Bytes(Code.data(), Code.size());
  editable<Function>(F).setPrologueData(
      ConstantDataArray::get(F.getContext(), Bytes));
}

rust::String verify(const Value &F) {
  std::string Complaint;
  raw_string_ostream OS(Complaint);
  verifyFunction(cast<Function>(F), &OS);
  return toRust(OS.str());
}

void eraseUnreachable(const Value &F) {
  EliminateUnreachableBlocks(editable<Function>(F));
}

void notify(const Value &Owner, NoticeKind Kind, const Place &At,
            rust::Slice<const Argument> Arguments) {
  auto &F = editable<Function>(Owner);
  if (Kind == NoticeKind::Applied)
    send<OptimizationRemark>("Applied", F, At, Arguments);
  else if (Kind == NoticeKind::Missed)
    send<OptimizationRemarkMissed>("DirectivesOff", F, At, Arguments);
  else
    send<DiagnosticInfoOptimizationFailure>("Refused", F, At, Arguments);
}

} // namespace myanalysis::bridge
