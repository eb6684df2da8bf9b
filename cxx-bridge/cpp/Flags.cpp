// The options on LLVM's command line.

#include "Registration.h"

#include "llvm/Support/CommandLine.h"

using namespace llvm;

namespace myanalysis {
namespace {

/// Hands a flag's value to Rust, which checks it and keeps it.
class FlagParser : public cl::parser<std::string> {
public:
  using cl::parser<std::string>::parser;

  // NOLINTNEXTLINE(*-shadowing-base-method): cl::opt picks it by name.
  bool parse(cl::Option &Flag, StringRef, StringRef Value, std::string &) {
    StringRef Key = Flag.ArgStr.split('-').second;
    rust::String Error = bridge::set_flag(
        toBytes(Key.empty() ? Value.str() : (Key + "=" + Value).str()));
    return !Error.empty() && Flag.error(toLLVM(Error));
  }
};

using Flag = cl::opt<std::string, false, FlagParser>;

cl::Option *enableFlag() {
  return cl::getRegisteredOptions().lookup("myanalysis-enable");
}

} // namespace

void registerFlags() {
  // LLVM keeps pointers to the flags and their texts for as long as it runs.
  static auto &Definitions = *new auto(bridge::option_definitions());
  for (const bridge::OptionDefinition &Option : Definitions)
    new Flag(toLLVM(Option.flag), cl::value_desc(toLLVM(Option.values)),
             cl::desc(toLLVM(Option.help)), cl::ZeroOrMore);
  // Catches misspelt flags, so that their error can list the real ones.
  new Flag("myanalysis-", cl::AlwaysPrefix, cl::ReallyHidden, cl::ZeroOrMore);
}

bool hostHasFlags() { return enableFlag(); }

void enableAtEveryLevel() {
  if (cl::Option *Enable = enableFlag(); !Enable->getNumOccurrences())
    Enable->addOccurrence(0, Enable->ArgStr, "on");
}

} // namespace myanalysis
