// What the plugin's two halves share.

#ifndef MYANALYSIS_HOSTS_PLUGIN_H
#define MYANALYSIS_HOSTS_PLUGIN_H

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace myanalysis {

void registerPlugin(llvm::PassBuilder &PB);
/// Null if the plugin was built without clang's headers.
[[gnu::weak, gnu::visibility("hidden")]] void registerPragma();

} // namespace myanalysis

#endif
