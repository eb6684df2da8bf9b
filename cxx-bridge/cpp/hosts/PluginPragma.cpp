// #pragma xTool in the plugin. The build makes clang's symbols weak here, as
// opt and lld lack them.

#include "Plugin.h"
#include "myAnalysis/Pragma.h"

#include <dlfcn.h>

namespace myanalysis {
namespace {

/// With -fplugin alone, the pragma would be read and never acted on.
class Setup : public PragmaSetup {
  void addPasses(clang::CodeGenOptions &Options) override {
#if LLVM_VERSION_MAJOR >= 18
    Options.PassBuilderCallbacks.emplace_back(registerPlugin);
#else
    Dl_info Self;
    if (dladdr(reinterpret_cast<void *>(registerPlugin), &Self))
      Options.PassPlugins.emplace_back(Self.dli_fname);
#endif
  }
};

} // namespace

void registerPragma() {
  if (dlsym(RTLD_DEFAULT, "_ZN5clang13PragmaHandlerD2Ev") &&
      llvm::none_of(
          clang::PragmaHandlerRegistry::entries(),
          [](const auto &Known) { return Known.getName() == "xTool"; }))
    static PragmaRegistration<Setup> Registered;
}

} // namespace myanalysis
