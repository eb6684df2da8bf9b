// Every difference between the majors of LLVM.

#ifndef MYANALYSIS_COMPAT_H
#define MYANALYSIS_COMPAT_H

#include "llvm/ADT/PriorityWorklist.h"
#include "llvm/Analysis/CGSCCPassManager.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"
#include "llvm/Transforms/Scalar/SROA.h"

#include <type_traits>

#if LLVM_VERSION_MAJOR >= 17
#include "llvm/IR/EHPersonalities.h"
#else
#include "llvm/Analysis/EHPersonalities.h"
#endif

#if __has_include("llvm/Plugins/PassPlugin.h")
#define MYANALYSIS_PLUGIN_HEADER "llvm/Plugins/PassPlugin.h"
#else
#define MYANALYSIS_PLUGIN_HEADER "llvm/Passes/PassPlugin.h"
#endif

// The parameters with which a client names a level of a Dependence.
#if LLVM_VERSION_MAJOR >= 22
#define MYANALYSIS_LEVEL unsigned Level, bool /*SameSD*/
#define MYANALYSIS_PRINTER_TITLE "Printing analysis 'Dependence Analysis'"
#else
#define MYANALYSIS_LEVEL unsigned Level
#define MYANALYSIS_PRINTER_TITLE "'Dependence Analysis'"
#endif

#define MYANALYSIS_HAS_NORMALIZE (LLVM_VERSION_MAJOR >= 16)
#define MYANALYSIS_HAS_FULL_LTO_HOOK (LLVM_VERSION_MAJOR >= 15)

// Our vtables and LLVM's inline code name these, which not every major has.
// Were they not weak, the loader would refuse a plugin for another major before
// it could say why.
asm(".weak _ZN4llvm4Pass26getAdjustedAnalysisPointerEPKv\n"
    ".weak _ZN4llvm9DbgMarker14EmptyDbgMarkerE\n"
    ".weak _ZN4llvm21TargetLibraryInfoImpl13StandardNamesE\n"
    ".weak _ZN4llvm21TargetLibraryInfoImpl20StandardNamesOffsetsE\n"
    ".weak _ZN4llvm21TargetLibraryInfoImpl21StandardNamesStrTableE\n"
    ".weak _ZN4llvm21TargetLibraryInfoImpl22StandardNamesSizeTableE\n"
    ".weak _ZN4llvm2cl18TopLevelSubCommandE\n"
    ".weak _ZNK4llvm10Dependence8isScalarEj\n"
    ".weak _ZNK4llvm10Dependence8isScalarEjb\n"
    ".weak _ZTVN4llvm17SimpleCaptureInfoE\n"
    ".weak _ZTVN4llvm21SimpleCaptureAnalysisE");

namespace myanalysis::compat {

inline bool isDisjoint([[maybe_unused]] const llvm::Value &V) {
#if LLVM_VERSION_MAJOR >= 18
  if (const auto *Or = llvm::dyn_cast<llvm::PossiblyDisjointInst>(&V))
    return Or->isDisjoint();
#endif
  return false;
}

inline bool isNonNegative([[maybe_unused]] const llvm::Value &V) {
#if LLVM_VERSION_MAJOR >= 18
  if (const auto *Extension = llvm::dyn_cast<llvm::ZExtInst>(&V))
    return Extension->hasNonNeg();
#endif
  return false;
}

/// Calls Visit(At, Record, Slot) for each debug intrinsic or record of a
/// variable. Slot is the variable's stack slot, if the record tracks an
/// assignment.
template <typename Visitor>
void forEachDebugVariable(llvm::Function &F, Visitor Visit) {
  for (llvm::Instruction &I : llvm::instructions(F)) {
#if LLVM_VERSION_MAJOR >= 19
    for (llvm::DbgVariableRecord &Record :
         llvm::filterDbgVars(I.getDbgRecordRange()))
      Visit(I, Record, Record.isDbgAssign() ? Record.getAddress() : nullptr);
#endif
#if LLVM_VERSION_MAJOR >= 16
    if (auto *Assignment = llvm::dyn_cast<llvm::DbgAssignIntrinsic>(&I)) {
      Visit(I, *Assignment, Assignment->getAddress());
      continue;
    }
#endif
    if (auto *Record = llvm::dyn_cast<llvm::DbgVariableIntrinsic>(&I))
      Visit(I, *Record, nullptr);
  }
}

inline llvm::SROAPass makeSROA() {
#if LLVM_VERSION_MAJOR >= 16
  return llvm::SROAPass(llvm::SROAOptions::ModifyCFG);
#else
  return {};
#endif
}

/// Drops what makes a poison operand or result undefined behaviour.
inline void dropUndefinedBehaviour(llvm::Instruction &I) {
#if LLVM_VERSION_MAJOR >= 17
  I.dropUBImplyingAttrsAndUnknownMetadata();
#else
  I.dropUndefImplyingAttrsAndUnknownMetadata();
#endif
}

inline void enqueue(llvm::CGSCCUpdateResult &Updates,
                    llvm::LazyCallGraph::SCC &New) {
  Updates.CWorklist.insert(&New);
#if LLVM_VERSION_MAJOR < 15
  // There the inliner skips what lies outside the component that it is in.
  Updates.RCWorklist.insert(&New.getOuterRefSCC());
#endif
}

/// Builds a Dependence, whose later majors also take run-time assumptions.
template <typename Base, typename Assumptions>
struct WithoutAssumptions : Base {
  template <typename Evolution>
  WithoutAssumptions(llvm::Instruction *Src, llvm::Instruction *Dst,
                     [[maybe_unused]] Evolution &SE)
#if LLVM_VERSION_MAJOR >= 21
      : Base(Src, Dst, Assumptions({}, SE)){}
#else
      : Base(Src, Dst) {
  }
#endif
};

} // namespace myanalysis::compat

#endif
