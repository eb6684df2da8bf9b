// The public analysis: our answers as llvm::Dependence objects.

#include "myAnalysis/Analysis.h"

#include "Compat.h"
#include "Passes.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Dominators.h"

#include <optional>

using namespace llvm;

namespace myanalysis {
namespace {

using Confused = compat::WithoutAssumptions<Dependence, SCEVUnionPredicate>;

class Vector final : public Confused {
public:
  Vector(Instruction *Src, Instruction *Dst, ScalarEvolution &SE,
         bridge::Reply Reply, rust::Slice<const bridge::LevelFacts> Facts)
      : Confused(Src, Dst, SE), SameIteration(Reply.same_iteration),
        Consistent(Reply.kind == bridge::ReplyKind::Exact) {
    Type *Wide = Type::getInt64Ty(Src->getContext());
    for (const auto &Level : ArrayRef(Facts.data(), Facts.size())) {
      Consistent &= Level.has_distance;
      Levels.push_back(
          {Level.directions, Level.has_distance
                                 ? SE.getConstant(Wide, Level.distance, true)
                                 : nullptr});
    }
  }

  bool isConfused() const override { return false; }
  bool isConsistent() const override { return Consistent; }
  bool isLoopIndependent() const override { return SameIteration; }
  unsigned getLevels() const override { return Levels.size(); }

  unsigned getDirection(MYANALYSIS_LEVEL) const override {
    return Levels[Level - 1].Directions;
  }

  const SCEV *getDistance(MYANALYSIS_LEVEL) const override {
    return Levels[Level - 1].Distance;
  }

#if MYANALYSIS_HAS_NORMALIZE
  bool isDirectionNegative() const override {
    for (const Entry &Level : Levels)
      if (Level.Directions != DVEntry::EQ)
        return !(Level.Directions & DVEntry::LT);
    return false;
  }

  bool normalize(ScalarEvolution *SE) override {
    if (!isDirectionNegative())
      return false;
    std::swap(Src, Dst);
    for (Entry &Level : Levels) {
      unsigned Old = Level.Directions;
      Level.Directions = (Old & DVEntry::EQ) | (Old & 1) << 2 | Old >> 2;
      if (Level.Distance)
        Level.Distance = SE->getNegativeSCEV(Level.Distance);
    }
    return true;
  }
#endif

private:
  struct Entry {
    unsigned Directions;
    const SCEV *Distance;
  };

  SmallVector<Entry, 4> Levels;
  bool SameIteration;
  bool Consistent;
};

} // namespace

struct Result::State {
  Inputs In;
  uint64_t Budget;
  std::optional<bridge::Host> Host;
  std::optional<rust::Box<bridge::Session>> Session;
};

Result::Result(const Inputs &In, uint64_t Budget)
    : Self(new State{In, Budget, {}, {}}) {}
Result::Result(Result &&) noexcept = default;
Result::~Result() = default;

std::unique_ptr<Dependence> Result::depends(Instruction *Src,
                                            Instruction *Dst) {
  if (!Self->Session)
    Self->Session.emplace(
        bridge::open_session(Self->Host.emplace(Self->In), Self->Budget));
  bridge::Session &Session = **Self->Session;
  bridge::Reply Reply = Session.depends(*Src, *Dst);
  switch (Reply.kind) {
  case bridge::ReplyKind::Independent:
    return nullptr;
  case bridge::ReplyKind::Exact:
  case bridge::ReplyKind::Covering:
    return std::make_unique<Vector>(Src, Dst, Self->In.SE, Reply,
                                    Session.levels());
  case bridge::ReplyKind::NotModelled:
    if (!Src->mayReadOrWriteMemory() || !Dst->mayReadOrWriteMemory())
      return nullptr;
    break;
  case bridge::ReplyKind::Confused:
    break;
  }
  return std::make_unique<Confused>(Src, Dst, Self->In.SE);
}

void Result::forget() {
  Self->Session.reset();
  Self->Host.reset();
}

bool Result::invalidate(Function &F, const PreservedAnalyses &PA,
                        FunctionAnalysisManager::Invalidator &Inv) {
  auto Checker = PA.getChecker<Analysis>();
  return !(Checker.preserved() ||
           Checker.preservedSet<AllAnalysesOn<Function>>()) ||
         Inv.invalidate<DominatorTreeAnalysis>(F, PA) ||
         Inv.invalidate<LoopAnalysis>(F, PA) ||
         Inv.invalidate<ScalarEvolutionAnalysis>(F, PA) ||
         Inv.invalidate<AAManager>(F, PA);
}

Inputs inputsOf(Function &F, FunctionAnalysisManager &AM) {
  return {F, AM.getResult<DominatorTreeAnalysis>(F),
          AM.getResult<LoopAnalysis>(F),
          AM.getResult<ScalarEvolutionAnalysis>(F), AM.getResult<AAManager>(F)};
}

AnalysisKey Analysis::Key;

Result Analysis::run(Function &F, FunctionAnalysisManager &AM) {
  return {inputsOf(F, AM), bridge::flag_options()->budget()};
}

} // namespace myanalysis
