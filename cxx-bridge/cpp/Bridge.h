// What Rust may ask of LLVM that the C API does not offer. It includes no LLVM
// header, so that the generated half of the bridge compiles quickly.

#ifndef MYANALYSIS_BRIDGE_H
#define MYANALYSIS_BRIDGE_H

#include "rust/cxx.h"

#include <cstdint>
#include <memory>

namespace llvm {
class AAResults;
class BasicBlock;
class DominatorTree;
class Function;
class LoopInfo;
class Module;
class ScalarEvolution;
class TargetLibraryInfo;
class TargetTransformInfo;
class Value;
} // namespace llvm

namespace myanalysis {

/// A function and the analyses that we depend on, from either pass manager.
struct Inputs {
  llvm::Function &F;
  llvm::DominatorTree &DT;
  llvm::LoopInfo &LI;
  llvm::ScalarEvolution &SE;
  llvm::AAResults &AA;
  /// The pipeline is not that of -O0.
  bool Optimised = true;
  /// The loops that SE knows, where those are not LI. They may be out of date.
  const llvm::LoopInfo *LoopsOfSE = nullptr;
  /// Only the passes that change loops need it.
  const llvm::TargetLibraryInfo *Library = nullptr;
  /// Only the optimiser needs it.
  const llvm::TargetTransformInfo *Target = nullptr;
};

namespace bridge {

struct AliasScope;
struct AliasTags;
struct Argument;
struct BlockFacts;
struct CallFacts;
struct FloatFacts;
struct LoopFacts;
enum class NoticeKind : uint8_t;
struct Place;
struct TargetFacts;
struct TypeFacts;
struct ValueFacts;
struct VariableFacts;
enum class Whence : uint8_t;

/// Facts about one function, valid while it is unchanged.
class Host {
public:
  explicit Host(const Inputs &In);
  ~Host();

  const llvm::Value &function() const;
  bool isOptimised() const;
  /// Each loop comes right before the loops inside it.
  rust::Vec<LoopFacts> loops() const;
  BlockFacts blockFacts(const llvm::BasicBlock &BB) const;
  ValueFacts valueFacts(const llvm::Value &V) const;
  /// All ones if the size is not fixed.
  uint64_t storeSize(const llvm::Value &V) const;
  /// With padding, as in an array.
  uint64_t allocationSize(const llvm::Value &V) const;
  /// Gives each index of a GEP its scale, or adds it to Constant and gives it
  /// 0. False if a scale is not fixed.
  bool offsetScales(const llvm::Value &GEP, rust::Slice<int64_t> Scales,
                    int64_t &Constant) const;
  bool mayOverlap(const llvm::Value &A, const llvm::Value &B) const;
  bool typesMayAlias(size_t A, size_t B) const;
  bool mayReturnTwice() const;
  /// All ones if ScalarEvolution knows no bound.
  uint64_t mostRepeats(const llvm::BasicBlock &Header) const;
  /// Whether a load's address is valid wherever it is known.
  bool canAlwaysLoad(const llvm::Value &Load) const;
  bool canAllocate() const;
  /// Whether the vectoriser may call another function in this call's place.
  bool hasVectorVariant(const llvm::Value &Call) const;
  TargetFacts targetFacts() const;
  void remarkOnNest(const llvm::BasicBlock &Header, NoticeKind Kind,
                    rust::Slice<const Argument> Arguments) const;

private:
  struct State;
  std::unique_ptr<State> Self;
};

bool isObject(const llvm::Value &Pointer);
/// Null unless the call is known to return one of its arguments.
const llvm::Value *returnedArgument(const llvm::Value &Call);
bool isNeverPoison(const llvm::Value &V);
CallFacts callFacts(const llvm::Value &I);
/// Whether a call is convergent, or may not be copied for another reason.
bool isTiedToItsPlace(const llvm::Value &Call);
FloatFacts floatFacts(const llvm::Value &V);
/// Whether two instructions differ only in their operands.
bool isSameOperation(const llvm::Value &A, const llvm::Value &B);
rust::String attributeName(size_t Attribute);
rust::Vec<int64_t> switchCases(const llvm::Value &Switch);
AliasTags aliasTags(const llvm::Value &I);
rust::Vec<AliasScope> aliasScopes(size_t List);
size_t declaredScopes(const llvm::Value &Declaration);

/// Finds source names for one function, and delivers its verdicts.
class Reporter {
public:
  Reporter(const Inputs &In, bool Prints);
  ~Reporter();

  Place loopPlace(const llvm::BasicBlock &Header, bool MayGuess) const;
  VariableFacts variable(const llvm::Value &V) const;
  rust::String operandText(const llvm::Value &V) const;
  void remark(const llvm::BasicBlock &Header, rust::Str Name,
              rust::Slice<const Argument> Arguments) const;
  /// Whether anyone has asked for verdicts as remarks.
  bool hasListener() const;
  void print(rust::Str Line) const;
  /// Whether no pass can have moved a store or merged iterations.
  bool isAsWritten() const;
  /// Where the source had a store that now stands outside a loop.
  Whence whence(const llvm::Value &Store, const llvm::BasicBlock &Header) const;

private:
  struct State;
  std::unique_ptr<State> Self;
};

/// A function as it was before the pipeline optimised it.
class AsWritten {
public:
  struct State;
  explicit AsWritten(std::unique_ptr<State> Self);
  ~AsWritten();

  const Host &host() const;
  const Reporter &reporter() const;

private:
  std::unique_ptr<State> Self;
};

/// Null if the pipeline kept no copy of the function.
std::unique_ptr<AsWritten> asWritten(const llvm::Value &Optimised);

Place place(const llvm::Value &I);
TypeFacts typeFacts(size_t Node);
rust::String demangled(rust::Slice<const uint8_t> Name);

/// A node with the parts of Like that is the same as no other.
const llvm::Value &distinctNode(const llvm::Value &Like, bool NamesItself);
bool isTuple(const llvm::Value &V);
void eraseList(llvm::Module *M, rust::Str Name);
const llvm::Value &withoutCasts(const llvm::Value &Pointer);
/// Puts an empty block on an edge.
const llvm::BasicBlock &splitEdge(const llvm::BasicBlock &Source,
                                  const llvm::BasicBlock &Target);
/// The C API would put it after the block's debug records.
const llvm::Value &insertPhi(const llvm::BasicBlock &BB,
                             const llvm::Value &Like);
/// Drops what held only in an instruction's old place, or for its old operands.
void copyFlags(const llvm::Value &To, const llvm::Value &From);
void dropPromises(const llvm::Value &V, bool IsMoved);
void promiseNoAccess(const llvm::Value &Call);
/// Gives a new function debug information, in which the code that it has from
/// another function looks inlined.
void describeAsPartOf(const llvm::Value &Part, const llvm::Value &Whole);
/// On Windows, a call in a catch block or a cleanup must name that funclet.
/// It is then replaced.
void joinFunclet(const llvm::Value &Call);
const llvm::Value &cloneFunction(const llvm::Value &F);
void setPrologue(const llvm::Value &F, rust::Slice<const uint8_t> Code);
/// The verifier's complaint about a function, or nothing.
rust::String verify(const llvm::Value &F);
void eraseUnreachable(const llvm::Value &F);
void notify(const llvm::Value &Owner, NoticeKind Kind, const Place &At,
            rust::Slice<const Argument> Arguments);

} // namespace bridge
} // namespace myanalysis

#endif
