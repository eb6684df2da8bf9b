// Strings between LLVM, whose names may be any bytes, and Rust.

#ifndef MYANALYSIS_TEXT_H
#define MYANALYSIS_TEXT_H

#include "cxx-bridge/src/ffi.rs.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/IR/DiagnosticInfo.h"

namespace myanalysis {

inline constexpr const char *PassName = "myAnalysis";

inline llvm::StringRef toLLVM(rust::Str Text) {
  return {Text.data(), Text.size()};
}

inline rust::String toRust(llvm::StringRef Text) {
  return Text.empty() ? rust::String()
                      : rust::String::lossy(Text.data(), Text.size());
}

inline rust::Slice<const uint8_t> toBytes(llvm::StringRef Text) {
  return {Text.bytes_begin(), Text.size()};
}

/// The pieces of the message come first, and then those for the record alone.
inline void addArguments(llvm::DiagnosticInfoOptimizationBase &Remark,
                         rust::Slice<const bridge::Argument> Arguments) {
  using Base = llvm::DiagnosticInfoOptimizationBase;
  for (bool IsExtra : {false, true}) {
    if (IsExtra)
      Remark.insert(Base::setExtraArgs());
    for (const bridge::Argument &Piece : Arguments)
      if (Piece.is_extra == IsExtra)
        Remark.insert(Base::Argument(toLLVM(Piece.key), toLLVM(Piece.text)));
  }
}

} // namespace myanalysis

#endif
