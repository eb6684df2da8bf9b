// Strings between LLVM, whose names may be any bytes, and Rust.

#ifndef MYANALYSIS_TEXT_H
#define MYANALYSIS_TEXT_H

#include "rust/cxx.h"

#include "llvm/ADT/StringRef.h"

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

} // namespace myanalysis

#endif
